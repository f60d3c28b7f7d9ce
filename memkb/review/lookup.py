"""Find lessons by their id or status, in all the bases in reach."""

import os

from memkb.errors import MemkbError
from memkb.lesson.candidate import Evidence
from memkb.results.review import LessonSummary
from memkb.review import checkout, layout
from memkb.store.base import Base
from memkb.store.catalog import STATUSES, Catalog, Entry
from memkb.store.workspace import Workspace

_MOST_NAMED = 5  # ids, in the error for one that could mean several
_NEXT_STEPS = {
    "approved": "`memkb retire` withdraws it",
    "proposed": "`memkb reject` turns it down",
    "rejected": "`memkb log` says why",
    "retired": "`memkb log` says why",
}


def _in_base(base: Base, statuses: tuple[str, ...]) -> list[Entry]:
    catalog = Catalog(base)
    # The proposals can be listed without loading every approved lesson.
    if statuses == ("proposed",):
        return catalog.waiting()
    return [entry for entry in catalog.entries() if entry.status in statuses]


def entries(space: Workspace, *statuses: str) -> list[Entry]:
    """The lessons that have one of some statuses, or all. Each base's proposals come first."""
    if not set(statuses) <= set(STATUSES):
        raise MemkbError(f"A status is one of {', '.join(STATUSES)}.")
    found: list[Entry] = []
    for base in space.bases:
        # A lesson that is in both bases counts once, as the project's.
        taken = {entry.lesson.id for entry in found}
        for entry in _in_base(base, statuses or STATUSES):
            if entry.lesson.id not in taken:
                found.append(entry)
    return found


def with_checkout(space: Workspace, *statuses: str) -> list[Entry]:
    """`entries`, for reading and editing: on a request's branch, its lessons are proposals too."""
    found: list[Entry] = []
    if "proposed" in (statuses or STATUSES):
        for base in space.bases:
            found += checkout.in_review(base)
    # The checkout's text stands in for this clone's own proposal of the same lesson.
    in_review = {entry.lesson.id for entry in found}
    for entry in entries(space, *statuses):
        if entry.status != "proposed" or entry.lesson.id not in in_review:
            found.append(entry)
    return found


def evidence_of(catalog: Catalog, entry: Entry) -> dict[str, Evidence]:
    if isinstance(entry, checkout.InReview):
        return checkout.evidence(entry.base, entry.lesson.id)
    return catalog.evidence(entry.lesson.id)


def is_projects_own(space: Workspace, base: Base) -> bool:
    """Is all of a base the current project's? The personal base holds many projects."""
    return bool(base.settings.project) and not space.chosen


def is_local(space: Workspace, entry: Entry) -> bool:
    """Does a lesson belong here? Inside one project, the lessons of others stay out."""
    if not space.focus:
        return True
    return entry.lesson.serves(space.focus) or is_projects_own(space, entry.base)


def local_entries(space: Workspace, *statuses: str) -> list[Entry]:
    return [entry for entry in entries(space, *statuses) if is_local(space, entry)]


def local_ids(space: Workspace) -> set[str]:
    return {entry.lesson.id for entry in local_entries(space)}


def _matching(candidates: list[Entry], lesson_id: str) -> list[Entry]:
    """Those with an id, or else those whose id starts or ends so."""
    wanted = lesson_id.strip().lower().removesuffix(".md")
    if not wanted:
        return []
    whole = []
    partial = []
    for entry in candidates:
        name = entry.lesson.id.lower()
        if name == wanted:
            whole.append(entry)
        elif name.startswith(wanted) or name.endswith(wanted):
            partial.append(entry)
    return whole or partial


def _the_one(matches: list[Entry], lesson_id: str) -> Entry:
    """The first of some entries, if all are of one lesson, as a revision and its original are."""
    ids = sorted({entry.lesson.id for entry in matches})
    if len(ids) == 1:
        return matches[0]
    choices = ", ".join(ids[:_MOST_NAMED])
    if len(ids) > _MOST_NAMED:
        choices += " or more"
    raise MemkbError(f"{lesson_id} could be {choices}. Give more of the id.")


def among(proposals: list[Entry], lesson_id: str) -> Entry:
    """The one of a request's proposals that an id, or its start or end, names."""
    matches = _matching(proposals, lesson_id)
    if not matches:
        raise MemkbError(
            f"No proposal of this base has the id {lesson_id}. `memkb pr --dry-run` shows the ids."
        )
    return _the_one(matches, lesson_id)


def _why_unknown(space: Workspace, lesson_id: str) -> str:
    # A file that cannot be read has no id, so only its name can tell that it is the one meant.
    for base in space.bases:
        for warning in Catalog(base).approved.warnings():
            path = warning["source"]
            if lesson_id.strip() and lesson_id.lower() in os.path.basename(path).lower():
                return f"{path} cannot be read: {warning['reason']}. Correct that file by hand."
    return f"No lesson has the id {lesson_id}. `memkb list` shows the ids."


def pick(space: Workspace, known: list[Entry], lesson_id: str, *statuses: str) -> Entry:
    """The one of the `known` entries, in one of some statuses, that an id or its start or end names."""
    matches = _matching(known, lesson_id)
    if not matches:
        raise MemkbError(_why_unknown(space, lesson_id))
    fitting = [entry for entry in matches if entry.status in (statuses or STATUSES)]
    if not fitting:
        other = matches[0]
        wanted = " or ".join(statuses)
        raise MemkbError(
            f"{other.lesson.id} is {other.status}, not {wanted}. {_NEXT_STEPS[other.status]}."
        )
    # Another project's lesson can be named, but does not make the id of one of ours ambiguous.
    local = [entry for entry in fitting if is_local(space, entry)]
    return _the_one(local or fitting, lesson_id)


def find(space: Workspace, lesson_id: str, *statuses: str) -> Entry:
    return pick(space, entries(space), lesson_id, *statuses)


def summary(entry: Entry, seen: int | None = None) -> LessonSummary:
    """A lesson as `list` shows it. `seen` replaces the count in its file."""
    lesson = entry.lesson
    found: LessonSummary = {
        "id": lesson.id,
        "title": lesson.title,
        "status": entry.status,
        "path": layout.full_path(entry.base, lesson.path),
        "seen": seen or lesson.seen,
        "scope": lesson.scope,
        "key": lesson.key,
        "risk": lesson.risk,
    }
    if isinstance(entry, checkout.InReview):
        found["checked_out"] = True
    if entry.change:
        found["change"] = entry.change
    return found
