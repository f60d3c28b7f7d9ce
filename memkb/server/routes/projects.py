"""The routes that say how each project stands."""

from collections import Counter, defaultdict
from typing import TypedDict

from fastapi import HTTPException

from memkb.reports import stats
from memkb.results.reports import UpdateRate
from memkb.server.access import Grant
from memkb.server.jobs import Job, count_by_status
from memkb.server.routes.common import Caller, Service, ThisService, memory_router
from memkb.server.schema import JobStatus
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.util.types import Json

router = memory_router()


class ProjectStatus(TypedDict):
    id: str
    lessons: int
    proposals: int
    jobs: dict[JobStatus, int]
    queries: list[UpdateRate]


class ProjectList(TypedDict):
    projects: list[ProjectStatus]


@router.get("/projects", response_model=Json)
def projects(service: ThisService, grant: Caller) -> ProjectList:
    return {"projects": list(_statuses(service, grant).values())}


@router.get("/projects/{project:path}/status", response_model=Json)
def status(service: ThisService, grant: Caller, project: str) -> ProjectStatus:
    key = grant.admit(project).lower()
    statuses = _statuses(service, grant)
    if key not in statuses:
        raise HTTPException(404, "This project has no lessons and no jobs.")
    return statuses[key]


def _statuses(service: Service, grant: Grant) -> dict[str, ProjectStatus]:
    """Those of the projects that a token covers, by their keys in lower case."""
    lessons: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in Catalog(Base(service.memory.root, alone=True)).entries():
        if entry.lesson.scope == "repo":
            lessons[entry.lesson.key.lower()][entry.status] += 1
    jobs: dict[str, list[Job]] = defaultdict(list)
    for job in service.queue.jobs():
        jobs[job.project.lower()].append(job)

    statuses = {}
    for key in sorted(lessons.keys() | jobs.keys()):
        if grant.covers(key):
            statuses[key] = ProjectStatus(
                id=key,
                lessons=lessons[key]["approved"],
                proposals=lessons[key]["proposed"],
                jobs=count_by_status(jobs[key]),
                queries=_update_rates(jobs[key]),
            )
    return statuses


def _update_rates(jobs: list[Job]) -> list[UpdateRate]:
    rows = []
    for job in jobs:
        if job.report:
            # `update_rates` reads rows of the journal, which call a query's id `query`.
            rows += [{"query": rate["id"], **rate} for rate in job.report["queries"]]
    return stats.update_rates(rows)
