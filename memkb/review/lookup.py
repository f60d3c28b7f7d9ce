"""Find lessons by id or status, and show one with its evidence."""

import os
from dataclasses import asdict
from pathlib import Path

from memkb.errors import MemkbError
from memkb.lesson import trust
from memkb.lesson.candidate import Evidence
from memkb.recall.export import card
from memkb.store.catalog import STATUSES, Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util.types import Json


def entries(space: Workspace, *statuses: str) -> list[Entry]:
    if not set(statuses) <= set(STATUSES):
        raise MemkbError(f"A status is one of {', '.join(STATUSES)}.")
    catalogs = [Catalog(base) for base in space.bases]
    found = (
        entry
        for each in catalogs
        for entry in (each.waiting() if statuses == ("proposed",) else each.entries())
    )
    homes: dict[str, str] = {}  # a lesson in both bases counts once, as the project's
    wanted = (entry for entry in found if entry.status in (statuses or STATUSES))
    return [e for e in wanted if homes.setdefault(e.lesson.id, e.base.root) == e.base.root]


def is_local(space: Workspace, entry: Entry) -> bool:
    """The personal base holds many projects. Inside one of them, the others' lessons stay out."""
    lesson, project = entry.lesson, space.focus
    return (
        not project
        or lesson.scope != "repo"
        or lesson.key.lower() == project.lower()
        or bool(entry.base.settings.project and not space.chosen)
    )


def pick(space: Workspace, among: list[Entry], lesson_id: str, *statuses: str) -> Entry:
    """The entry with an id, or with the only id that starts or ends so, in one of some statuses."""
    wanted = lesson_id.strip().lower().removesuffix(".md")
    matches = [entry for entry in among if entry.lesson.id.lower() == wanted] or [
        entry
        for entry in among
        if wanted
        and (entry.lesson.id.lower().startswith(wanted) or entry.lesson.id.lower().endswith(wanted))
    ]
    fitting = [entry for entry in matches if entry.status in (statuses or STATUSES)]
    fitting = [entry for entry in fitting if is_local(space, entry)] or fitting
    ids = sorted({entry.lesson.id for entry in fitting})
    if len(ids) > 1:
        raise MemkbError(
            f"{lesson_id} could be {', '.join(ids[:5])}{' or more' * (len(ids) > 5)}. Give more of the id."
        )
    if not matches:
        raise MemkbError(f"No lesson has the id {lesson_id}. `memkb list` shows the ids.")
    if not fitting:
        hint = {
            "approved": "`memkb retire` withdraws it",
            "proposed": "`memkb reject` turns it down",
        }.get(matches[0].status, "`memkb log` says why")
        raise MemkbError(
            f"{matches[0].lesson.id} is {matches[0].status}, not {' or '.join(statuses)}. {hint}."
        )
    return fitting[0]


def find(space: Workspace, lesson_id: str, *statuses: str) -> Entry:
    return pick(space, entries(space), lesson_id, *statuses)


def summary(entry: Entry, seen: int | None = None) -> Json:
    lesson = entry.lesson
    facts = {
        "id": lesson.id,
        "title": lesson.title,
        "status": entry.status,
        "path": os.path.join(entry.base.root, *lesson.path.split("/")),
    }
    about = {
        "seen": seen or lesson.seen,
        "scope": lesson.scope,
        "key": lesson.key,
        "risk": lesson.risk,
    }
    return facts | about | ({"change": entry.change} if entry.change else {})


def _original(evidence: Evidence, near: list[Path]) -> Json:
    """The source span, if a file of that name can still be found, and whether it is unchanged."""
    from memkb.transcripts import discover
    from memkb.transcripts.reader import source_lines, span_hash

    files = (
        *discover.walk(near, (os.path.splitext(evidence.source)[1].lower(),)),
        *discover.usual_files(),
    )
    found: Json = {"file": None, "matches": None, "lines": []}
    for path in (path for path in files if path.name == evidence.source and path.is_file()):
        lines = list(source_lines(path, evidence.lines))
        found = {"file": str(path), "matches": span_hash(lines) == evidence.sha256, "lines": lines}
        if found["matches"]:
            break
    return found


def show(entry: Entry, source: list[Path] | None = None) -> Json:
    """With `source`, the places in which to look for the originals beside each client's own."""
    catalog, lesson = Catalog(entry.base), entry.lesson
    evidence = [
        {"path": path, **asdict(each)}
        | ({} if source is None else {"original": _original(each, source)})
        for path, each in catalog.evidence(lesson.id).items()
    ]
    known = trust.of(lesson.id)[lesson.id]
    state = {"verified": max(lesson.verified, known.verified), "doubt": known.doubt}
    return (
        card(lesson)
        | summary(entry, catalog.seen(lesson))
        | state
        | {"text": lesson.text, "evidence": evidence}
    )
