"""The audit trail: who proposed, approved, changed and retired each lesson.

It has two sources: the commits of the default branch, and the notes that memkb keeps of proposals.
"""

from collections.abc import Iterable

from memkb.results.review import LogAction, LogEvent
from memkb.review import layout
from memkb.review.who_did_what import Deed, Mainline
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.notes import ProposalNote

_NOTED_ACTIONS: dict[str, LogAction] = {
    "Proposed": "proposed",
    "Revised": "changed",
    "Rejected": "rejected",
}


def _waiting_notes(base: Base) -> list[ProposalNote]:
    """The notes of the proposals and rejections that have not landed yet."""
    ids = set()
    for path, lesson_id in owners(base, base.proposals.pending()).items():
        if not layout.is_evidence(path):
            ids.add(lesson_id)
    return [note for note in base.proposals.notes() if note.id in ids]


def _noted_deeds(notes: Iterable[ProposalNote]) -> list[Deed]:
    # Each commit that carries a lesson repeats its notes.
    distinct = {}
    for note in notes:
        deed = Deed(note.id, _NOTED_ACTIONS[note.action], note.who, note.at, note.why)
        distinct[note.id, note.action, note.at] = deed
    return list(distinct.values())


def _identity(deed: Deed) -> tuple[str, ...]:
    """What a note and a commit have in common if they tell of the same thing."""
    # Several people can change a lesson, while the rest happens to it once.
    if deed.action == "changed":
        return (deed.id, deed.action, deed.who)
    return (deed.id, deed.action)


def _each_once(noted: list[Deed], committed: list[Deed]) -> list[Deed]:
    """The deeds of both sources. Of an edit the commit's account is kept, of the rest the note's."""
    edits = {_identity(deed) for deed in committed if deed.action == "changed"}
    found = [deed for deed in noted if _identity(deed) not in edits]
    told = {_identity(deed) for deed in found}
    return found + [deed for deed in committed if _identity(deed) not in told]


def _as_event(deed: Deed) -> LogEvent:
    return {
        "id": deed.id,
        "action": deed.action,
        "who": deed.who,
        "at": deed.at,
        "why": deed.why,
        "commit": deed.commit,
    }


def in_order(event: LogEvent) -> tuple[bool, str]:
    """The key that sorts events by time. An approval of unknown date still follows its proposal."""
    return not event["at"], event["at"]


def _deciding_tip(base: Base) -> str:
    if base.settings.review == "local":
        return base.git.resolve("HEAD")
    return base.default_or_merged_into()


def trail(base: Base, pending: bool = True) -> list[LogEvent]:
    """Every event, oldest first. `pending` adds those of what still waits."""
    if base.repo is None:
        return []
    notes = []
    committed = []
    if tip := _deciding_tip(base):
        mainline = Mainline(base, tip)
        notes += mainline.notes
        committed = mainline.deeds()
    if pending:
        notes += _waiting_notes(base)
    events = [_as_event(deed) for deed in _each_once(_noted_deeds(notes), committed)]
    return sorted(events, key=in_order)


def approvals(base: Base) -> dict[str, str]:
    """When each lesson was first approved."""
    first: dict[str, str] = {}
    for event in trail(base, pending=False):
        if event["action"] == "approved":
            first.setdefault(event["id"], event["at"])
    return first
