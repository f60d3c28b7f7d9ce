"""The first five minutes: what do this user's past sessions teach?"""

from memkb.history import archive
from memkb.learn import backlog, ingest
from memkb.learn.runs import Options, Progress
from memkb.review import lookup, replay
from memkb.store.workspace import Workspace, personal
from memkb.util.types import Json


def workspace(space: Workspace) -> Workspace:
    """The personal base alone, unless the user has named another."""
    return Workspace(space.cwd, space.named or personal().root)


def survey(space: Workspace, progress: Progress) -> Json:
    report = ingest.ingest(space, [], Options(all_projects=True, progress=progress))
    waiting = [entry for entry in lookup.entries(space, "proposed") if entry.change == "new"]
    past = replay.Past()
    unknown = {"stopped": None, "blocked": None}
    return {
        "files": sum(report["files"].values()),
        "proposed": len(waiting),
        "lessons": [
            lookup.summary(e) | (past.counts(e.lesson) or unknown) | {"by_model": e.lesson.by_model}
            for e in waiting[:10]
        ],
        "skipped": report["skipped"],
    }


def costliest_backlog(home: Workspace, here: str) -> Json | None:
    """The first page of this project's backlog, or else of the project with the most failures."""
    summaries = sorted(
        (each.summary() for each in archive.everyone()), key=lambda each: -each["failures"]
    )
    for project in dict.fromkeys([here, *(each["project"] for each in summaries)]):
        page = backlog.backlog(Workspace(home.cwd, home.named, project))
        if page["families"]:
            return page
    return None
