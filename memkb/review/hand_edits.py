"""Make proposals of edits by hand. With review by pull request, those count for nothing until then."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.review import checkout, decide, layout, messages, revisions
from memkb.review.checkout import CheckoutChange
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.git import Commit

_DIGEST_CHARS = 16


@dataclass(frozen=True)
class Edit:
    """One edit by hand, as the proposal that it would become."""

    entry: Entry
    commit: Commit
    source: CheckoutChange
    revises: Lesson | None = None


class LeftOut(NamedTuple):
    """An edited file that cannot become a proposal."""

    path: str
    reason: str


def _carried_path(base: Base) -> str:
    return base.shared_path("carried-" + paths.file_name(base.prefix))


def _carried(base: Base) -> list[str]:
    """The digests of the edits that have become proposals.

    Their files stay as they are whatever reviewers say, and would otherwise be offered for ever.
    """
    return paths.read_text(_carried_path(base)).split()


def _digest(difference: CheckoutChange) -> str:
    content = f"{difference.change} {difference.lesson.text}"
    return hashlib.sha256(content.encode()).hexdigest()[:_DIGEST_CHARS]


def waiting(base: Base) -> list[CheckoutChange]:
    """The edits by hand that `pr` has not carried yet."""
    if base.settings.review != "pr":
        return []
    carried = _carried(base)
    return [each for each in checkout.unpushed(base) if _digest(each) not in carried]


def _joined_text(landed: Catalog, difference: CheckoutChange, current: Lesson) -> str:
    """The edit, with what the default branch and this clone's own proposal have changed since."""
    git = landed.base.git
    edited = difference.lesson.text
    was = difference.was.text if difference.was else ""
    with_theirs = revisions.united(git, was, edited, current.text)
    if with_theirs.has_clash:
        raise MemkbError(
            "the default branch has other text in the same place; pull it, and edit again"
        )
    # The edit replaces a waiting revision of the same lesson, so it must include that.
    if difference.was and landed.pending and (own := landed.pending.find(current.id)):
        return revisions.united(git, was, edited, own.text).text
    return with_theirs.text


def _retirement(base: Base, difference: CheckoutChange, lesson: Lesson) -> Edit:
    commit = decide.retirement(base, lesson, difference.reason)
    path = layout.rejection_path(lesson.id)
    text = commit.changes[path]
    assert isinstance(text, bytes)
    entry = Entry(base, formats.read_lesson(text, path), "proposed", "retire")
    return Edit(entry, commit, difference)


def _commit(verb: messages.Verb, lesson: Lesson) -> Commit:
    message = messages.about(lesson.id, messages.subject(verb, lesson.title))
    return Commit(message, {lesson.path: lesson.text.encode()})


def _as_stored(entry: Entry, text: str) -> Lesson:
    """A lesson with a new text, in the file where its author has it."""
    return formats.parse_lesson(decide.revised(entry, text).text, entry.lesson.path)


def _edit(landed: Catalog, difference: CheckoutChange) -> Edit:
    base = landed.base
    edited = difference.lesson
    # The checkout may be behind, so the default branch says whether the lesson is new.
    current = landed.approved.find(edited.id)
    if difference.change == "retire":
        return _retirement(base, difference, current or edited)
    if current is None:
        lesson = _as_stored(Entry(base, edited, "proposed"), edited.text)
        return Edit(Entry(base, lesson, "proposed", "new"), _commit("Propose", lesson), difference)
    text = _joined_text(landed, difference, current)
    lesson = _as_stored(Entry(base, current, "approved"), text)
    entry = Entry(base, lesson, "proposed", "revise")
    return Edit(entry, _commit("Revise", lesson), difference, revises=current)


def edits(landed: Catalog) -> tuple[list[Edit], list[LeftOut]]:
    """The waiting edits that can be carried, and those that cannot."""
    base = landed.base
    if base.settings.review != "pr":
        return [], []
    made = []
    left_out = [LeftOut(path, str(error)) for path, error in checkout.unreadable(base).items()]
    for difference in waiting(base):
        try:
            made.append(_edit(landed, difference))
        except MemkbError as error:
            left_out.append(LeftOut(difference.lesson.path, str(error)))
    return made, left_out


def carry(base: Base, chosen: list[Edit]) -> None:
    """Put some edits on the proposals branch."""
    if not chosen:
        return
    commits = []
    digests = _carried(base)
    for edit in chosen:
        if edit.revises:
            revisions.note_edit(base, edit.revises.id, edit.revises.text)
        commits.append(edit.commit)
        digests.append(_digest(edit.source))
    base.proposals.rewrite((), commits)
    paths.write_atomic(_carried_path(base), "\n".join(digests).encode())
