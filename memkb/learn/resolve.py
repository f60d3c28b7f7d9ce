"""Put captured commands through the gate: when asked to, and after each `memkb run`."""

import json
from typing import TYPE_CHECKING

from memkb.env import paths
from memkb.learn import capture
from memkb.learn.runs import Options, Report
from memkb.store.workspace import Workspace

if TYPE_CHECKING:
    from memkb.results.learning import IngestResult, NewLesson

_RECENT = 10  # commands, of which one must have failed for the last to teach anything


def _ingest(space: Workspace, options: Options) -> "IngestResult":
    # Most commands succeed, and `memkb run` then has no need of this.
    from memkb.learn.ingest import ingest

    # The captures are this project's, whichever folder each of them ran in.
    pinned = Workspace(space.cwd, space.named, space.project)
    return ingest(pinned, [capture.path(space.project)], options)


def _unreported_path(space: Workspace) -> str:
    return str(capture.path(space.project).with_suffix(".proposed"))


def _unreported(space: Workspace) -> list["NewLesson"]:
    """The lessons that were proposed unasked since the last `resolve`."""
    return list(json.loads(paths.read_text(_unreported_path(space)) or "[]"))


def _set_unreported(space: Workspace, lessons: list["NewLesson"]) -> None:
    paths.write_atomic(_unreported_path(space), json.dumps(lessons).encode(), paths.PRIVATE_FILE)


def _still_live(space: Workspace, lessons: list["NewLesson"]) -> list["NewLesson"]:
    """Those that no reviewer has turned down since, each with the status that it has today."""
    from memkb.review import lookup

    statuses = {entry.lesson.id: entry.status for entry in lookup.entries(space)}
    live: list[NewLesson] = []
    for lesson in lessons:
        status = statuses.get(lesson["id"], "")
        if status in ("proposed", "approved"):
            live.append({**lesson, "status": status})
    return live


def is_due(space: Workspace) -> bool:
    """Has one of the latest commands failed?"""
    return any(capture.statuses(space.project)[-_RECENT:])


def unasked(space: Workspace) -> list["NewLesson"]:
    """Learn from the captures after a `memkb run`, and return the new lessons."""
    # With bookmarks of its own, this leaves `resolve` all of it to read, explain and approve.
    lessons = _ingest(space, Options(reader="run"))["lessons"]
    if lessons:
        _set_unreported(space, _unreported(space) + lessons)
    return lessons


def resolve(space: Workspace, options: Options) -> "IngestResult":
    """Learn from the captures. What `memkb run` has proposed meanwhile is reported as new too."""
    if not capture.path(space.project).exists():
        return Report().json(options.explain)
    result = _ingest(space, options)
    if earlier := _unreported(space):
        result["lessons"] = _still_live(space, earlier) + result["lessons"]
        if not options.dry_run:
            _set_unreported(space, [])
    return result
