"""The routes under /memory. No route takes a path on the server, or a project from its environment."""

import hashlib
import os
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from memkb.errors import FormatError, MemkbError
from memkb.importers import artifacts
from memkb.lesson.model import Lesson
from memkb.lesson.scope import Situation
from memkb.recall import export
from memkb.recall.search import Filters, search
from memkb.reports import stats
from memkb.review import upkeep
from memkb.server import memory, schema
from memkb.server.access import Grant
from memkb.server.jobs import Queue
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.util import markdown
from memkb.util.types import Json


async def _grant(request: Request) -> Grant:
    grant: Grant = request.state.grant
    return grant


Caller = Annotated[Grant, Depends(_grant)]
_REFUSALS: dict[int | str, Json] = {
    code: {"model": schema.Refusal} for code in (400, 401, 403, 404, 413, 422, 429, 503)
}
_ANY_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def _add_recall(router: APIRouter, held: memory.Memory) -> None:
    @router.post("/context", response_model=schema.Context)
    def context(grant: Caller, asked: schema.Question) -> Json:
        """What `memkb context --json` gives, with each item's provenance."""
        keys: dict[str, list[str]] = {}
        for scope, _, key in (each.lower().partition(":") for each in asked.scope):
            keys.setdefault(scope, []).extend(
                [key] * (scope != "repo")
            )  # that would be another project
        situation = Situation(grant.admit(asked.project), keys, asked.platform)
        with held.recall() as recall:
            answer = recall.context(asked.task, situation, asked.budget, asked.limit, asked.explain)
            for item in answer["items"]:
                item["path"] = Path(os.path.relpath(item["path"], held.root)).as_posix()
                item["provenance"] = (
                    memory.provenance(recall.tables[0], item["id"])
                    if item["kind"] == "lesson"
                    else []
                )
        return answer | {"warnings": []}

    @router.get("/context", response_model=schema.Context)
    def context_by_get(grant: Caller, asked: Annotated[schema.Question, Query()]) -> Json:
        return context(grant, asked)

    @router.post("/query", response_model=schema.Hits)
    def query(grant: Caller, asked: schema.Search) -> Json:
        """Ranked hits, with no floor, as `memkb search` lists them."""
        filters = Filters(tuple(asked.tag), asked.category, asked.tool, grant.admit(asked.project))
        with held.recall() as recall:
            hits = search(recall, asked.text, filters, asked.limit)
            return {
                "hits": [
                    hit | {"provenance": memory.provenance(recall.tables[0], hit["id"])}
                    for hit in hits
                ]
            }

    @router.get("/query", response_model=schema.Hits)
    def query_by_get(grant: Caller, asked: Annotated[schema.Search, Query()]) -> Json:
        return query(grant, asked)


def _add_lessons(router: APIRouter, held: memory.Memory) -> None:
    def lessons(grant: Grant, project: str) -> list[Lesson]:
        key = grant.admit(project)
        with held.recall() as recall:
            found = [each for each in recall.tables[0].lessons() if each.serves(key)]
        return sorted(found, key=lambda each: (-each.seen, each.id))

    def lesson(grant: Grant, lesson_id: str) -> Lesson:
        with held.recall() as recall:
            found = recall.tables[0].find(lesson_id.encode("utf-8", "replace").decode())
        if found is None or (found.scope == "repo" and not grant.covers(found.key)):
            raise HTTPException(404, "No approved lesson has this id.")
        return found

    @router.get("/evidence/{lesson_id}/{name}")
    def evidence(grant: Caller, lesson_id: str, name: str) -> Json:
        """The excerpt that a provenance `url` points to."""
        owner = lesson(grant, lesson_id)
        with held.recall() as recall:
            found = memory.evidence(recall.tables[0], owner.id)
        if name not in found:
            raise HTTPException(404, "The lesson has no evidence of this name.")
        return asdict(found[name])

    @router.get("/triggers")
    def triggers(grant: Caller, project: schema.Project = "") -> Json:
        """The lessons that hooks need at hand: the 500 most repeated that have a trigger or an error."""
        guarded = [each for each in lessons(grant, project) if each.trigger or each.failed][:500]
        texts = [
            {"id": each.id, "text": markdown.with_keys(each.text, id=each.id, key=each.key)}
            for each in guarded
        ]
        return {"guard": Base(held.root).settings.guard, "lessons": texts}

    @router.get("/skills")
    def skills(grant: Caller, project: schema.Project = "") -> Json:
        """An Agent Skill for each tool that has approved lessons."""
        return {
            "skills": [
                {k: v for k, v in each.items() if k != "text"}
                for each in export.skills(lessons(grant, project)).values()
            ]
        }

    @router.get("/skills/{name}")
    def skill(grant: Caller, name: str, project: schema.Project = "") -> Json:
        """One skill; `text` is its SKILL.md."""
        if (found := export.skills(lessons(grant, project)).get(name)) is None:
            raise HTTPException(
                404, "There is no such skill for this project. /memory/skills lists them."
            )
        return found

    @router.post("/feedback")
    def feedback(grant: Caller, said: schema.Feedback) -> Json:
        """Say that a lesson was useful, a false positive, or missed."""
        project = grant.admit(said.project, writes=True)
        try:
            lesson_id = said.id and lesson(grant, said.id).id
            return upkeep.feedback(project, said.verdict, lesson_id, said.note)
        except MemkbError as error:
            raise HTTPException(422, str(error)) from None


def _add_jobs(router: APIRouter, held: memory.Memory, queue: Queue, spool: Path) -> None:
    @router.post(
        "/ingest", status_code=202, response_model=schema.Accepted, openapi_extra=_ANY_BODY
    )
    async def ingest(
        request: Request, grant: Caller, project: Annotated[schema.Project, Query(min_length=1)]
    ) -> Json:
        """Queue a transcript or lesson artifacts. The same body and project give the same job."""
        if not (key := grant.admit(project, writes=True)):
            raise HTTPException(422, "project: say which project the body belongs to.")
        digest = hashlib.sha256(key.lower().encode() + b"\0")
        with tempfile.TemporaryDirectory(dir=spool) as scratch:
            with open(body := Path(scratch, "body"), "wb") as file:
                async for part in request.stream():
                    digest.update(part)
                    file.write(part)
                file.flush()
                await run_in_threadpool(os.fsync, file.fileno())
            if not body.stat().st_size:
                raise HTTPException(
                    422, "The body is empty. Send a transcript or lesson artifacts."
                )
            if grant.projects is not None:
                await run_in_threadpool(_require_own_scope, body, key)
            await run_in_threadpool(queue.submit, digest.hexdigest()[:24], key, body)
        return {"job_id": digest.hexdigest()[:24]}

    @router.get("/ingest/{job_id}", response_model=schema.Job)
    def job(grant: Caller, job_id: str) -> Json:
        found = (
            queue.get(job_id)
            if len(job_id) == 24 and job_id.isascii() and job_id.isalnum()
            else None
        )
        if found is None or not grant.covers(found["project"]):
            raise HTTPException(404, "There is no such job.")
        return found

    def statuses(grant: Grant) -> dict[str, Json]:
        entries, jobs = Catalog(Base(held.root, alone=True)).entries(), queue.jobs()
        counts = Counter(
            (entry.lesson.key.lower(), entry.status)
            for entry in entries
            if entry.lesson.scope == "repo"
        )
        found = {}
        for key in sorted(
            filter(
                grant.covers,
                {key for key, _ in counts} | {each["project"].lower() for each in jobs},
            )
        ):
            own = [each for each in jobs if each["project"].lower() == key]
            rates = [
                {"query": query["id"], **query}
                for each in own
                if each["report"]
                for query in each["report"]["queries"]
            ]
            states = {
                name: sum(each["status"] == name for each in own)
                for name in ("queued", "running", "done", "failed")
            }
            found[key] = {
                "id": key,
                "lessons": counts[key, "approved"],
                "proposals": counts[key, "proposed"],
                "jobs": states,
                "queries": stats.update_rates(rates),
            }
        return found

    @router.get("/projects")
    def projects(grant: Caller) -> Json:
        return {"projects": list(statuses(grant).values())}

    @router.get("/projects/{project:path}/status")
    def status(grant: Caller, project: str) -> Json:
        if (found := statuses(grant).get(grant.admit(project).lower())) is None:
            raise HTTPException(404, "This project has no lessons and no jobs.")
        return found


def _require_own_scope(body: Path, project: str) -> None:
    """The records of a memory store name their own scope, whatever the request says."""
    try:
        found = artifacts.read(body, project)
    except FormatError:
        return  # the job will say what is wrong
    for meta in (each.meta for each in found.candidates) if found else ():
        if meta.get("scope") != "repo" or str(meta.get("key")).lower() != project.lower():
            place = f"{meta.get('scope')} {meta.get('key') or ''}".strip()
            raise HTTPException(403, f"A record is for {place}, and this token only for {project}.")


def router(held: memory.Memory, queue: Queue, spool: Path) -> APIRouter:
    """`spool` is a private folder for bodies on their way into the queue."""
    made = APIRouter(prefix="/memory", responses=_REFUSALS, dependencies=[Depends(HTTPBearer())])
    _add_recall(made, held)
    _add_lessons(made, held)
    _add_jobs(made, held, queue, spool)
    return made
