"""The first five minutes: what do this user's past sessions teach?"""

from memkb.history import archive
from memkb.learn import backlog, ingest, notes
from memkb.learn.runs import Options, Progress
from memkb.review import cost, lookup, replay
from memkb.store.catalog import Entry
from memkb.store.workspace import Workspace, personal
from memkb.util.types import Json

_SHOWN = 10


def workspace(space: Workspace) -> Workspace:
    """The personal base alone, unless the user has named another."""
    return Workspace(space.cwd, space.named or personal().root)


def survey(space: Workspace, progress: Progress) -> Json:
    report = ingest.ingest(space, [], Options(all_projects=True, progress=progress))
    waiting = [entry for entry in lookup.entries(space, "proposed") if entry.change == "new"]
    past = replay.Past()
    unknown = {"stopped": None, "blocked": None}
    costs = cost.Ledger(past)

    def with_cost(entry: Entry) -> Json:
        return lookup.summary(entry) | {"cost": costs.of(entry.lesson)}

    kept = list(lookup.entries(space, "approved"))
    since = cost.prevented([entry.lesson.id for entry in kept])
    kept.sort(key=lambda entry: (-sum(since[entry.lesson.id].values()), -entry.lesson.seen))
    return {
        "files": sum(report["files"].values()),
        "proposed": len(waiting),
        "lessons": [
            with_cost(e) | (past.counts(e.lesson) or unknown) | {"by_model": e.lesson.by_model}
            for e in waiting[:_SHOWN]
        ],
        "at_work": [with_cost(entry) | since[entry.lesson.id] for entry in kept[:_SHOWN]],
        "notes": notes.survey(space),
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
