"""Find lessons by id or status, and show one with its evidence."""

import os
from dataclasses import asdict
from pathlib import Path

from memkb.errors import MemkbError
from memkb.lesson import evidence, trust
from memkb.lesson.candidate import Evidence
from memkb.recall.export import card
from memkb.review import audit, checkout
from memkb.review.counts import Counts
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


def with_checkout(space: Workspace, *statuses: str) -> list[Entry]:
    """For reading and editing: on a request's branch, its lessons are the proposals of their ids."""
    is_wanted = "proposed" in (statuses or STATUSES)
    reviewed = [entry for base in space.bases if is_wanted for entry in checkout.in_review(base)]
    ids = {entry.lesson.id for entry in reviewed}
    others = entries(space, *statuses)
    return reviewed + [e for e in others if e.status != "proposed" or e.lesson.id not in ids]


def evidence_of(catalog: Catalog, entry: Entry) -> dict[str, Evidence]:
    if isinstance(entry, checkout.InReview):
        return checkout.evidence(entry.base, entry.lesson.id)
    return catalog.evidence(entry.lesson.id)


def is_local(space: Workspace, entry: Entry) -> bool:
    """The personal base holds many projects. Inside one of them, the others' lessons stay out."""
    lesson, project = entry.lesson, space.focus
    return (
        not project
        or lesson.serves(project)
        or bool(entry.base.settings.project and not space.chosen)
    )


def _matching(candidates: list[Entry], lesson_id: str) -> list[Entry]:
    """Those with an id, or else those whose id starts or ends so."""
    wanted = lesson_id.strip().lower().removesuffix(".md")
    ids = [(entry.lesson.id.lower(), entry) for entry in candidates]
    return [entry for name, entry in ids if name == wanted] or [
        entry
        for name, entry in ids
        if wanted and (name.startswith(wanted) or name.endswith(wanted))
    ]


def _require_one(fitting: list[Entry], lesson_id: str) -> None:
    if len(ids := sorted({entry.lesson.id for entry in fitting})) > 1:
        raise MemkbError(
            f"{lesson_id} could be {', '.join(ids[:5])}{' or more' * (len(ids) > 5)}. Give more of the id."
        )


def among(proposals: list[Entry], lesson_id: str) -> Entry:
    _require_one(matches := _matching(proposals, lesson_id), lesson_id)
    if not matches:
        raise MemkbError(
            f"No proposal of this base has the id {lesson_id}. `memkb pr --dry-run` shows the ids."
        )
    return matches[0]


def _why_unknown(space: Workspace, lesson_id: str) -> str:
    warnings = (each for base in space.bases for each in Catalog(base).approved.warnings())
    for each in warnings:
        if lesson_id.strip() and lesson_id.lower() in os.path.basename(each["source"]).lower():
            return f"{each['source']} cannot be read: {each['reason']}. Correct that file by hand."
    return f"No lesson has the id {lesson_id}. `memkb list` shows the ids."


def pick(space: Workspace, known: list[Entry], lesson_id: str, *statuses: str) -> Entry:
    """The entry with an id, or with the only id that starts or ends so, in one of some statuses."""
    matches = _matching(known, lesson_id)
    fitting = [entry for entry in matches if entry.status in (statuses or STATUSES)]
    fitting = [entry for entry in fitting if is_local(space, entry)] or fitting
    _require_one(fitting, lesson_id)
    if not matches:
        raise MemkbError(_why_unknown(space, lesson_id))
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
    about |= {"checked_out": True} if isinstance(entry, checkout.InReview) else {}
    return facts | about | ({"change": entry.change} if entry.change else {})


def listing(space: Workspace, status: str, all_projects: bool) -> Json:
    statuses = () if status == "all" else (status,) if status else ("proposed", "approved")
    found, rows, warnings = with_checkout(space, *statuses), [], []
    for catalog in map(Catalog, space.bases):
        own = [entry for entry in found if entry.base.root == catalog.base.root]
        shown = [entry for entry in own if all_projects or is_local(space, entry)]
        counts = Counts(catalog.approved.files)
        rows += [summary(entry, counts.seen(catalog, entry.lesson)) for entry in shown]
        warnings += [warning for table in catalog.tables for warning in table.warnings()]
    return {"lessons": rows, "elsewhere": len(found) - len(rows), "warnings": warnings}


def local_ids(space: Workspace) -> set[str]:
    return {entry.lesson.id for entry in entries(space) if is_local(space, entry)}


def events(space: Workspace, lesson_id: str, all_projects: bool) -> list[Json]:
    """A lesson that is gone from a base of many projects is of none, as far as can be told."""
    trails = [(base, audit.trail(base)) for base in space.bases]
    found = [event for _, trail in trails for event in trail]
    if lesson_id:
        is_whole = any(event["id"] == lesson_id for event in found)
        wanted = lesson_id if is_whole else find(space, lesson_id).lesson.id
        found = [event for event in found if event["id"] == wanted]
    elif space.focus and not all_projects:
        ours = local_ids(space)
        found = [
            event
            for base, trail in trails
            for event in trail
            if event["id"] in ours or (base.settings.project and not space.chosen)
        ]
    return sorted(found, key=audit.in_order)


def _original(excerpt: Evidence, near: list[Path]) -> Json:
    """The source span, if a file of that name can still be found, and whether it is unchanged."""
    from memkb.transcripts import discover
    from memkb.transcripts.reader import source_lines, span_hash

    names = (excerpt.source, excerpt.source + discover.PACKED)
    files = (*discover.walk(near, tuple(map(str.lower, names))), *discover.usual_files())
    found: Json = {"file": None, "matches": None, "lines": []}
    for path in (path for path in files if path.name in names and path.is_file()):
        lines = list(source_lines(path, excerpt.lines))
        found = {"file": str(path), "matches": span_hash(lines) == excerpt.sha256, "lines": lines}
        if found["matches"]:
            break
    return found


def show(entry: Entry, source: list[Path] | None = None) -> Json:
    """With `source`, the places in which to look for the originals beside each client's own."""
    catalog, lesson = Catalog(entry.base), entry.lesson
    excerpts: list[Json] = [
        {"path": path, **asdict(each)}
        | ({} if source is None else {"original": _original(each, source)})
        for path, each in evidence_of(catalog, entry).items()
    ]
    known = trust.of(lesson.id)[lesson.id]
    state = {"verified": max(lesson.verified, known.verified), "doubt": known.doubt}
    return (
        card(lesson)
        | summary(entry, Counts(catalog.approved.files).seen(catalog, lesson))
        | state
        | {"text": lesson.text, "evidence": excerpts}
        | {"edited": evidence.is_edited(lesson, (each["body"] for each in excerpts))}
    )
