"""The application: the routes, MCP, metrics, and every failure as a reply that names its cause."""

import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

import prometheus_client as prometheus
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memkb import __version__, mcp
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.server import access, routes
from memkb.server.jobs import Full, Queue
from memkb.server.memory import Memory
from memkb.util.types import Json


class _Timed:
    def __init__(self, app: ASGIApp, seconds: prometheus.Histogram) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, observed)


class _OneProject(KnowledgeBase):
    """A token for one project neither touches nor hears of another's lessons."""

    def feedback(self, verdict: str, lesson_id: str = "", *, note: str = "") -> Json:
        if lesson_id and all(each["id"] != lesson_id for each in self.lessons()["lessons"]):
            raise MemkbError("No lesson of this project has this id. Give it as `recall` did.")
        return super().feedback(verdict, lesson_id, note=note)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        causes = (
            f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}"
            for each in error.errors()
        )
        return JSONResponse({"detail": "; ".join(causes).encode("utf-8", "replace").decode()}, 422)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": "The body ended early."}, 400)
    detail = (
        str(error)
        if isinstance(error, MemkbError)
        else f"The store cannot be used: {getattr(error, 'strerror', error)}."
    )
    return JSONResponse(
        {"detail": detail}, 429 if isinstance(error, Full) else 503, {"Retry-After": "5"}
    )


def create(
    root: str, queue: Queue, spool: Path, grants: list[access.Grant], loopback: bool
) -> FastAPI:
    held = Memory(root)

    def open_kb(request: Context, project: str, writes: bool) -> KnowledgeBase:
        grant = access.identify(grants, (request.headers or {}).get("authorization", ""))
        try:
            if grant and (key := grant.admit(project, writes)):
                return _OneProject(root, project=key, cwd=spool)
        except HTTPException as refusal:
            raise MemkbError(refusal.detail) from None
        raise MemkbError("Give `project`, the project's key, such as github.com/acme/shop.")

    tools = mcp.server(open_kb, teaches=False)
    unchecked = TransportSecuritySettings(
        enable_dns_rebinding_protection=False
    )  # the Gatekeeper does it
    transport = tools.streamable_http_app(
        stateless_http=True, json_response=True, transport_security=unchecked
    )

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with held.recall() as recall:
            recall.lessons("warm", None)  # builds the index before the first request can wait on it
        async with tools.session_manager.run():
            yield

    app = FastAPI(
        title="memkb", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.include_router(routes.router(held, queue, spool))
    app.router.routes.extend(transport.routes)
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    seconds = prometheus.Histogram(
        "memkb_request_seconds", "Time to answer", ["route", "status"], registry=registry
    )
    jobs = prometheus.Gauge("memkb_jobs", "Ingest jobs", ["status"], registry=registry)
    lessons = prometheus.Gauge("memkb_lessons", "Approved lessons", registry=registry)

    @app.get("/health")
    async def health() -> Json:
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        counts = Counter(job["status"] for job in queue.jobs())
        for status in ("queued", "running", "done", "failed"):
            jobs.labels(status).set(counts[status])
        with held.recall() as recall:
            lessons.set(len(recall.tables[0].ids()))
        return Response(
            prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    for kind in (RequestValidationError, ClientDisconnect, MemkbError, OSError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(access.Gatekeeper, known=grants, loopback=loopback)
    app.add_middleware(_Timed, seconds=seconds)
    return app
