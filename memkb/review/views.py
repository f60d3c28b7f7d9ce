"""`list`, `show` and `log`: what a person sees of the lessons."""

from pathlib import Path
from typing import cast

from memkb.lesson import evidence, trust
from memkb.lesson.candidate import Evidence
from memkb.recall.export import as_json
from memkb.results.review import (
    LessonsResult,
    LogEvent,
    LogResult,
    Original,
    ShownEvidence,
    ShowResult,
)
from memkb.review import audit, lookup
from memkb.review.counts import Counts
from memkb.store.catalog import Catalog
from memkb.store.workspace import Workspace


def _statuses(status: str) -> tuple[str, ...]:
    if not status:
        return ("proposed", "approved")
    if status == "all":
        return ()
    return (status,)


def listing(space: Workspace, status: str, all_projects: bool) -> LessonsResult:
    entries = lookup.with_checkout(space, *_statuses(status))
    result: LessonsResult = {"lessons": [], "elsewhere": 0, "warnings": []}
    for base in space.bases:
        catalog = Catalog(base)
        counts = Counts(catalog.approved.files)
        for entry in entries:
            if entry.base.root != base.root:
                continue
            if all_projects or lookup.is_local(space, entry):
                result["lessons"].append(lookup.summary(entry, counts.seen(catalog, entry.lesson)))
            else:
                result["elsewhere"] += 1
        for table in catalog.tables:
            result["warnings"] += table.warnings()
    return result


def _original(excerpt: Evidence, places: list[Path]) -> Original:
    """The lines that an excerpt was made from, if a file of that name can still be found."""
    # Only `show --source` reads transcripts, so no other lookup pays for their adapters.
    from memkb.importers import files
    from memkb.transcripts import discover
    from memkb.transcripts.reader import source_lines, span_hash

    names = (excerpt.source, excerpt.source + discover.PACKED)
    endings = tuple(name.lower() for name in names)
    found: Original = {"file": None, "matches": None, "lines": []}
    for path in (*discover.walk(places, endings), *discover.usual_files()):
        if path.name not in names or not path.is_file():
            continue
        if excerpt.client == files.NOTES:
            lines = files.source_lines(path, excerpt.lines)
        else:
            lines = list(source_lines(path, excerpt.lines))
        found = {"file": str(path), "matches": span_hash(lines) == excerpt.sha256, "lines": lines}
        # Evidence keeps only the file's name, which several files may have.
        if found["matches"]:
            break
    return found


def _shown_evidence(path: str, excerpt: Evidence, places: list[Path] | None) -> ShownEvidence:
    shown: ShownEvidence = {
        "path": path,
        "body": excerpt.body,
        "source": excerpt.source,
        "lines": excerpt.lines,
        "sha256": excerpt.sha256,
        "client": excerpt.client,
        "at": excerpt.at,
    }
    if places is not None:
        shown["original"] = _original(excerpt, places)
    return shown


def show(space: Workspace, lesson_id: str, places: list[Path] | None) -> ShowResult:
    """One lesson. With `places`, its originals are sought there and where each client keeps them."""
    entry = lookup.pick(space, lookup.with_checkout(space), lesson_id)
    lesson = entry.lesson
    catalog = Catalog(entry.base)
    excerpts = lookup.evidence_of(catalog, entry)
    standing = trust.of(lesson.id)[lesson.id]
    shown = {
        **as_json(lesson),
        **lookup.summary(entry, Counts(catalog.approved.files).seen(catalog, lesson)),
        "verified": max(lesson.verified, standing.verified),
        "doubt": standing.doubt,
        "text": lesson.text,
        "evidence": [_shown_evidence(path, each, places) for path, each in excerpts.items()],
        "edited": evidence.is_edited(lesson, [each.body for each in excerpts.values()]),
    }
    return cast(ShowResult, shown)


def _all_events(space: Workspace) -> list[LogEvent]:
    events = []
    for base in space.bases:
        events += audit.trail(base)
    return events


def _events_of_lesson(space: Workspace, lesson_id: str) -> list[LogEvent]:
    events = _all_events(space)
    # A lesson that has been removed is known to the trail alone, and only by its whole id.
    if not any(event["id"] == lesson_id for event in events):
        lesson_id = lookup.find(space, lesson_id).lesson.id
    return [event for event in events if event["id"] == lesson_id]


def _events_of_project(space: Workspace) -> list[LogEvent]:
    ours = lookup.local_ids(space)
    events = []
    for base in space.bases:
        for event in audit.trail(base):
            # In a base of many projects, nothing tells whose a removed lesson was.
            if event["id"] in ours or lookup.is_projects_own(space, base):
                events.append(event)
    return events


def log(space: Workspace, lesson_id: str, all_projects: bool) -> LogResult:
    if lesson_id:
        events = _events_of_lesson(space, lesson_id)
    elif space.focus and not all_projects:
        events = _events_of_project(space)
    else:
        events = _all_events(space)
    return {"events": sorted(events, key=audit.in_order)}
