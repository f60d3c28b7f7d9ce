"""Put captured commands through the gate: when asked to, and after each `memkb run`."""

import json

from memkb.env import paths
from memkb.learn import capture
from memkb.learn.runs import Options, Report
from memkb.store.workspace import Workspace
from memkb.util.types import Json

_RECENT = 10  # commands, of which one must have failed for the last to teach anything


def _ingest(space: Workspace, options: Options) -> Json:
    from memkb.learn.ingest import ingest

    return ingest(
        Workspace(space.cwd, space.named, space.project), [capture.path(space.project)], options
    )


def _memo(space: Workspace) -> str:
    """It lists the lessons that were proposed unasked since the last `resolve`."""
    return str(capture.path(space.project).with_suffix(".proposed"))


def _unreported(space: Workspace) -> list[Json]:
    return list(json.loads(paths.read_text(_memo(space)) or "[]"))


def is_due(space: Workspace) -> bool:
    return any(capture.statuses(space.project)[-_RECENT:])


def unasked(space: Workspace) -> list[Json]:
    """The new lessons. `resolve` still has all of it to read, and so to explain or approve."""
    lessons: list[Json] = _ingest(space, Options(reader="run"))["lessons"]
    if lessons:
        paths.write_atomic(_memo(space), json.dumps(_unreported(space) + lessons).encode(), 0o600)
    return lessons


def resolve(space: Workspace, options: Options) -> Json:
    from memkb.review import lookup

    if not capture.path(space.project).exists():
        return Report().json(options.explain)
    report, earlier = _ingest(space, options), _unreported(space)
    statuses = {e.lesson.id: e.status for e in lookup.entries(space)} if earlier else {}
    lessons = [each | {"status": statuses.get(each["id"])} for each in earlier]
    report["lessons"][:0] = [each for each in lessons if each["status"] in ("proposed", "approved")]
    if earlier and not options.dry_run:
        paths.write_atomic(_memo(space), b"[]", 0o600)
    return report
