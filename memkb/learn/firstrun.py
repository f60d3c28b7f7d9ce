"""The first five minutes: what do this user's past sessions teach?"""

from memkb.learn import ingest
from memkb.learn.filing import Options, Progress
from memkb.review import lookup, replay
from memkb.store.workspace import Workspace, personal
from memkb.util.types import Json


def workspace(space: Workspace) -> Workspace:
    """The personal base alone, unless the user has named another."""
    return Workspace(space.cwd, space.named or personal().root)


def survey(space: Workspace, progress: Progress) -> Json:
    report = ingest.ingest(space, [], Options(all_projects=True, progress=progress))
    waiting = [entry for entry in lookup.entries(space, "proposed") if entry.change == "new"]
    counts = replay.last_counts(*(entry.lesson.id for entry in waiting[:10]))
    unknown = {"stopped": None, "blocked": None}
    return {
        "files": sum(report["files"].values()),
        "proposed": len(waiting),
        "lessons": [
            lookup.summary(e) | (counts.get(e.lesson.id, unknown) if e.lesson.trigger else unknown)
            for e in waiting[:10]
        ],
        "skipped": report["skipped"],
    }
