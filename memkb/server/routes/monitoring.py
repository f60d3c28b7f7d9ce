"""The routes by which an operator watches the service."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from memkb.server.jobs import count_by_status
from memkb.server.routes.common import ThisService
from memkb.util.types import Json

router = APIRouter()


# It is async, so that it answers even while every thread is busy.
@router.get("/health")
async def health() -> Json:
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: ThisService) -> Response:
    jobs = count_by_status(service.queue.jobs())
    with service.memory.table() as table:
        lessons = len(table.ids())
    return service.metrics.reply(jobs, lessons)
