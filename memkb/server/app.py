"""The application: its routes, its middleware, and every failure as a reply that names its cause."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import ClientDisconnect

from memkb import __version__
from memkb.errors import MemkbError
from memkb.server import mcp_tools
from memkb.server.access import Grant
from memkb.server.gatekeeper import Gatekeeper
from memkb.server.jobs import Queue, QueueFull
from memkb.server.memory import Memory
from memkb.server.metrics import Metrics, Stopwatch
from memkb.server.routes import ingest, lessons, monitoring, projects, recall
from memkb.server.routes.common import Service

_RETRY_LATER = {"Retry-After": "5"}  # seconds


def create(root: str, queue: Queue, spool: Path, grants: list[Grant], loopback: bool) -> FastAPI:
    """The service of one base. `loopback` says that it listens only on this machine."""
    service = Service(Memory(root), queue, spool, Metrics())
    tools = mcp_tools.server(root, spool, grants)
    mcp_app = tools.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The Gatekeeper checks Host and Origin, for these routes as for all others.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # A first query builds the index, which no request should have to wait for.
        with service.memory.recall() as opened:
            opened.lessons("warm", None)
        async with tools.session_manager.run():
            yield

    app = FastAPI(
        title="memkb", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.state.service = service
    for routes in (recall, lessons, ingest, projects, monitoring):
        app.include_router(routes.router)
    app.router.routes.extend(mcp_app.routes)
    for kind in (RequestValidationError, ClientDisconnect, MemkbError, OSError):
        app.add_exception_handler(kind, _refusal)
    # What is added last runs first, so the Gatekeeper's refusals are timed too.
    app.add_middleware(Gatekeeper, known=grants, loopback=loopback)
    app.add_middleware(Stopwatch, seconds=service.metrics.request_seconds)
    return app


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": _invalid_fields(error)}, 422)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": "The body ended early."}, 400)
    if isinstance(error, QueueFull):
        return JSONResponse({"detail": str(error)}, 429, _RETRY_LATER)
    if isinstance(error, OSError):
        # The error's whole text would name a path on the server.
        detail = f"The store cannot be used: {error.strerror}."
        return JSONResponse({"detail": detail}, 503, _RETRY_LATER)
    return JSONResponse({"detail": str(error)}, 503, _RETRY_LATER)


def _invalid_fields(error: RequestValidationError) -> str:
    causes = []
    for problem in error.errors():
        # A location starts with the part of the request, such as `query` or `body`.
        _, *names = problem["loc"]
        field = ".".join(str(name) for name in names) or "body"
        causes.append(f"{field}: {problem['msg']}")
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return "; ".join(causes).encode("utf-8", "replace").decode()
