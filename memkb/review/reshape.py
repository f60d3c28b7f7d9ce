"""A reviewer's choices beyond yes and no: merge into another lesson, widen, or make personal."""

from memkb.errors import MemkbError
from memkb.lesson.evidence import MAX_EVIDENCE, evidence_path, write_evidence
from memkb.lesson.front_matter import parse_scope
from memkb.lesson.model import Lesson
from memkb.review import decide, layout, messages
from memkb.review.drop_decided import settle
from memkb.store import workspace
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.git import Commit
from memkb.util import markdown


def _propose(base: Base, lesson_id: str, subject: str, files: dict[str, bytes]) -> None:
    with base.writing():
        base.proposals.add([Commit(messages.about(lesson_id, subject), files)])


def _evidence_for(proposal: Entry, target: Entry) -> dict[str, bytes]:
    """The proposal's evidence as files of the target, as far as the target has room."""
    room = MAX_EVIDENCE - len(Catalog(target.base).evidence_paths(target.lesson.id))
    excerpts = list(Catalog(proposal.base).evidence(proposal.lesson.id).values())
    files = {}
    for excerpt in excerpts[: max(0, room)]:
        files[evidence_path(target.lesson.id, excerpt)] = write_evidence(excerpt)
    return files


def merge(proposal: Entry, target: Entry, text: str | None = None) -> None:
    """Give a proposal's evidence to another lesson. `text` is that one's next, broader version."""
    if proposal.change != "new" or proposal.lesson.id == target.lesson.id:
        raise MemkbError("Only a new proposal can be merged, and only into another lesson.")
    kept = target.lesson
    evidence = _evidence_for(proposal, target)
    revised_ids = []
    if text is not None:
        decide.revise(target, text, f"Generalised to cover {proposal.lesson.id}.", evidence)
        revised_ids.append(kept.id)
    elif evidence:
        _propose(target.base, kept.id, f"Seen again: {kept.title}", evidence)
    decide.reject(proposal, f"merged into {kept.id}", merged_into=kept.id)
    # Even with no revision to approve, this lands the new evidence.
    if target.status == "approved":
        decide.approve(target.base, revised_ids)


def widen(entry: Entry, scope: str) -> Lesson:
    keys = parse_scope(scope, entry.lesson.key)
    return decide.revise(entry, markdown.with_keys(entry.lesson.text, **keys), f"Scope: {scope}.")


def _move_to(home: Base, entry: Entry) -> None:
    """Make a proposal one of another base, for all projects."""
    lesson = entry.lesson
    files = {}
    for path, excerpt in Catalog(entry.base).evidence(lesson.id).items():
        files[path] = write_evidence(excerpt)
    text = markdown.with_keys(lesson.text, scope="global", key="")
    files[layout.lesson_path(lesson.id)] = text.encode()
    _propose(home, lesson.id, f"Propose: {lesson.title}", files)
    # No rejection is left to keep it from coming back, as the write path finds it in its new base.
    with entry.base.writing():
        entry.base.proposals.rewrite(layout.proposed_paths(entry.base, {lesson.id}))
        settle(entry.base)


def make_personal(entry: Entry) -> None:
    """Approve a lesson about one machine for all of this user's projects, and keep it from the team."""
    home = workspace.personal()
    if entry.change != "new":
        raise MemkbError("Only a new proposal can go to the personal base.")
    if entry.base.root == home.root:
        widen(entry, "global")
    else:
        _move_to(home, entry)
    decide.approve(home, [entry.lesson.id])


def _is_same_failure(one: Lesson, other: Lesson) -> bool:
    if one.error and (one.tool, one.error) == (other.tool, other.error):
        return True
    return bool(one.trigger) and one.trigger == other.trigger


def elsewhere(entry: Entry, others: list[Entry]) -> list[str]:
    """The other projects that have the same failure: a sign that the scope is too narrow."""
    lesson = entry.lesson
    if lesson.scope != "repo":
        return []
    projects = set()
    for other in others:
        if other.lesson.scope == "repo" and _is_same_failure(lesson, other.lesson):
            projects.add(other.lesson.key)
    return sorted(projects - {lesson.key})
