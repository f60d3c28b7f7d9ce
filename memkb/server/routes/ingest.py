"""The routes that take a transcript in, and that say what became of it."""

import hashlib
import os
import re
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from memkb.errors import FormatError
from memkb.importers import artifacts
from memkb.server import schema
from memkb.server.jobs import Job
from memkb.server.routes.common import Caller, ThisService, memory_router

_JOB_ID_CHARS = 24
_JOB_ID = re.compile(rf"[0-9A-Za-z]{{{_JOB_ID_CHARS}}}")
# The route streams its body itself, so FastAPI cannot describe it.
_ANY_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

router = memory_router()


@router.post("/ingest", status_code=202, openapi_extra=_ANY_BODY)
async def ingest(
    request: Request,
    service: ThisService,
    grant: Caller,
    project: Annotated[schema.Project, Query(min_length=1)],
) -> schema.Accepted:
    """Queue a transcript or lesson artifacts. The same body and project give the same job."""
    key = grant.admit(project, writes=True)
    if not key:
        raise HTTPException(422, "project: say which project the body belongs to.")
    with tempfile.TemporaryDirectory(dir=service.spool) as scratch:
        body = Path(scratch, "body")
        job_id = await _receive(request, key, body)
        if body.stat().st_size == 0:
            raise HTTPException(422, "The body is empty. Send a transcript or lesson artifacts.")
        if grant.projects is not None:
            await run_in_threadpool(_require_own_scope, body, key)
        await run_in_threadpool(service.queue.submit, job_id, key, body)
    return schema.Accepted(job_id=job_id)


@router.get("/ingest/{job_id}", response_model=schema.Job)
def job(service: ThisService, grant: Caller, job_id: str) -> Job:
    found = None
    # The id becomes part of a path.
    if _JOB_ID.fullmatch(job_id):
        found = service.queue.get(job_id)
    if found is None or not grant.covers(found.project):
        raise HTTPException(404, "There is no such job.")
    return found


async def _receive(request: Request, project: str, body: Path) -> str:
    """Write a request's body to a file, and return the id of its job."""
    digest = hashlib.sha256(project.lower().encode() + b"\0")
    with body.open("wb") as file:
        async for chunk in request.stream():
            digest.update(chunk)
            file.write(chunk)
        # A job that has been accepted must outlive a crash.
        file.flush()
        await run_in_threadpool(os.fsync, file.fileno())
    return digest.hexdigest()[:_JOB_ID_CHARS]


def _require_own_scope(body: Path, project: str) -> None:
    """Refuse a memory store with records of another scope. They name their own, whatever is asked."""
    try:
        store = artifacts.read(body, project)
    except FormatError:
        # The job will say what is wrong with it.
        return
    if not store:
        return
    for candidate in store.candidates:
        scope = candidate.meta.get("scope")
        key = candidate.meta.get("key")
        if scope != "repo" or str(key).lower() != project.lower():
            place = f"{scope} {key or ''}".strip()
            raise HTTPException(403, f"A record is for {place}, and this token only for {project}.")
