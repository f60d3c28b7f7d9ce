"""What the routes have in common: the service that they are part of, and their caller."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.security import HTTPBearer

from memkb.server import schema
from memkb.server.access import Grant
from memkb.server.jobs import Queue
from memkb.server.memory import Memory
from memkb.server.metrics import Metrics

_REFUSAL_CODES = (400, 401, 403, 404, 413, 422, 429, 503)


@dataclass(frozen=True)
class Service:
    memory: Memory
    queue: Queue
    spool: Path  # a private folder for bodies on their way into the queue
    metrics: Metrics


# These two are async, as FastAPI would hand a plain function to a thread.
async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


ThisService = Annotated[Service, Depends(_service)]
Caller = Annotated[Grant, Depends(_grant)]


def memory_router() -> APIRouter:
    """A router for paths under /memory."""
    return APIRouter(
        prefix="/memory",
        responses={code: {"model": schema.Refusal} for code in _REFUSAL_CODES},
        # The Gatekeeper has checked the token. This says in the document that one is needed.
        dependencies=[Depends(HTTPBearer())],
    )
