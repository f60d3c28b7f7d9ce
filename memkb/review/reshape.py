"""A reviewer's choices beyond yes and no: merge into another lesson, widen, or make personal."""

from memkb.errors import MemkbError
from memkb.lesson import formats
from memkb.lesson.formats import MAX_EVIDENCE, parse_scope
from memkb.lesson.model import Lesson
from memkb.review import decide
from memkb.store import workspace
from memkb.store.catalog import Catalog, Entry
from memkb.store.git import Commit
from memkb.util import markdown


def _evidence_for(proposal: Entry, target: Entry) -> dict[str, bytes]:
    """The proposal's evidence as files of the target, as far as the target has room."""
    room = MAX_EVIDENCE - len(Catalog(target.base).evidence_paths(target.lesson.id))
    found = list(Catalog(proposal.base).evidence(proposal.lesson.id).values())[: max(0, room)]
    return {
        formats.evidence_path(target.lesson.id, each): formats.write_evidence(each)
        for each in found
    }


def merge(proposal: Entry, target: Entry, text: str | None = None) -> None:
    """Reuse the target, adding the proposal's evidence; with `text`, as its next, broader version."""
    if proposal.change != "new" or proposal.lesson.id == target.lesson.id:
        raise MemkbError("Only a new proposal can be merged, and only into another lesson.")
    evidence, why = _evidence_for(proposal, target), f"merged into {target.lesson.id}"
    if text is not None:
        decide.revise(target, text, f"Generalised to cover {proposal.lesson.id}.", evidence)
    elif evidence:
        with target.base.writing():
            target.base.proposals.add(
                [
                    Commit(
                        f"Seen again: {target.lesson.title}\n\nLesson: {target.lesson.id}", evidence
                    )
                ]
            )
    decide.reject(proposal, why, merged_into=target.lesson.id)
    if target.status == "approved":
        decide.approve(target.base, [target.lesson.id] if text is not None else [])


def widen(entry: Entry, scope: str) -> Lesson:
    keys = parse_scope(scope, entry.lesson.key)
    return decide.revise(entry, markdown.with_keys(entry.lesson.text, **keys), f"Scope: {scope}.")


def make_personal(entry: Entry) -> None:
    """A lesson about one machine: approved for all of this user's projects, and kept from the team."""
    lesson, home = entry.lesson, workspace.personal()
    if entry.change != "new":
        raise MemkbError("Only a new proposal can go to the personal base.")
    if entry.base.root == home.root:
        widen(entry, "global")
    else:
        files = {
            path: formats.write_evidence(each)
            for path, each in Catalog(entry.base).evidence(lesson.id).items()
        }
        files[f"lessons/{lesson.id}.md"] = markdown.with_keys(
            lesson.text, scope="global", key=""
        ).encode()
        with home.writing():
            home.proposals.add([Commit(f"Propose: {lesson.title}\n\nLesson: {lesson.id}", files)])
        with entry.base.writing():  # no trace stays: the write path finds it in the personal base
            entry.base.proposals.rewrite(decide.own_paths(entry.base, {lesson.id}))
            decide.settle(entry.base)
    decide.approve(home, [lesson.id])


def elsewhere(entry: Entry, others: list[Entry]) -> list[str]:
    """The other projects that have the same failure: a sign that the scope is too narrow."""
    lesson = entry.lesson

    def is_twin(other: Lesson) -> bool:
        same_error = bool(lesson.error) and (other.tool, other.error) == (lesson.tool, lesson.error)
        return same_error or (bool(lesson.trigger) and other.trigger == lesson.trigger)

    twins = (other.lesson for other in others if other.lesson.scope == lesson.scope == "repo")
    return sorted({other.key for other in twins if other.key != lesson.key and is_twin(other)})
