"""`approve`, `reject` and `retire`: find the lessons that a person means, and decide on them."""

from collections.abc import Sequence

from memkb.errors import MemkbError
from memkb.results.review import ApproveResult, Decision, LessonSummary, RejectResult
from memkb.review import decide, lookup
from memkb.store.base import Base
from memkb.store.catalog import Entry
from memkb.store.workspace import Workspace


def _ids_in(base: Base, entries: list[Entry]) -> list[str]:
    return [entry.lesson.id for entry in entries if entry.base.root == base.root]


def _after_approval(entry: Entry) -> LessonSummary:
    summary = lookup.summary(entry)
    summary["status"] = "retired" if entry.change == "retire" else "approved"
    return summary


def approve(space: Workspace, lesson_ids: Sequence[str]) -> ApproveResult:
    known = lookup.entries(space)
    # To name a lesson that is approved already is no error, so that a command can be repeated.
    chosen = [lookup.pick(space, known, each, "proposed", "approved") for each in lesson_ids]
    done = []
    for base in space.bases:
        if ids := _ids_in(base, chosen):
            done += decide.approve(base, ids)
    return {"lessons": [_after_approval(entry) for entry in done], "held": []}


def approve_all(space: Workspace, risky: bool) -> ApproveResult:
    """Approve this project's proposals: those with a risk only if `risky`."""
    chosen = []
    held = []
    for entry in lookup.local_entries(space, "proposed"):
        # Retiring a risky lesson takes its advice away, so that is never held.
        if entry.lesson.risk and entry.change != "retire" and not risky:
            held.append(lookup.summary(entry))
        else:
            chosen.append(entry)
    done = []
    for base in space.bases:
        ids = _ids_in(base, chosen)
        # Evidence, rejections and counts may wait in the nearest base though no proposal does.
        if ids or base.root == space.roots[0]:
            done += decide.approve(base, ids, with_counts=True)
    return {"lessons": [_after_approval(entry) for entry in done], "held": held}


def reject(space: Workspace, lesson_ids: Sequence[str], reason: str) -> RejectResult:
    # All are looked up first, so that one wrong id rejects nothing.
    known = lookup.entries(space)
    chosen = {}
    for lesson_id in lesson_ids:
        entry = lookup.pick(space, known, lesson_id, "proposed")
        chosen[entry.lesson.id] = entry
    if not chosen:
        raise MemkbError("Say which proposals to reject: give their ids.")

    done: list[Decision] = []
    for entry in chosen.values():
        decide.reject(entry, reason)
        # Turning down a revision or a retirement leaves the lesson as it was.
        status = "rejected" if entry.change == "new" else "approved"
        done.append({"id": entry.lesson.id, "title": entry.lesson.title, "status": status})
    return {**done[0], "lessons": done}


def retire(space: Workspace, lesson_id: str, reason: str) -> Decision:
    entry = lookup.find(space, lesson_id, "approved")
    decide.retire(entry, reason)
    return {"id": entry.lesson.id, "title": entry.lesson.title, "status": "retired"}
