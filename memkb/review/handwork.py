"""With review by pull request, a file that is edited by hand counts for nothing until `pr` carries it."""

import hashlib
from dataclasses import dataclass

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.review import checkout, decide, revisions
from memkb.review.checkout import Difference
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.git import Commit
from memkb.util.text import one_line


@dataclass(frozen=True)
class Edit:
    """One edit by hand, as the proposal that it would become."""

    entry: Entry
    commit: Commit
    source: Difference
    revises: Lesson | None = None


def _memo(base: Base) -> str:
    """It lists the edits that were carried, as their files stay as they are whatever reviewers say."""
    return base.shared_path("carried-" + paths.file_name(base.prefix))


def _digest(found: Difference) -> str:
    return hashlib.sha256(f"{found.change} {found.lesson.text}".encode()).hexdigest()[:16]


def waiting(base: Base) -> list[Difference]:
    if base.settings.review != "pr":
        return []
    carried = paths.read_text(_memo(base)).split()
    return [each for each in checkout.unpushed(base) if _digest(each) not in carried]


def _on_top_of(base: Base, found: Difference, current: Lesson, own: Lesson | None) -> str:
    """The edit, with what the default branch and this clone's `own` proposal have changed since."""
    was = found.was.text if found.was else ""
    text, has_clash = revisions.united(base.git, was, found.lesson.text, current.text)
    if has_clash:
        raise MemkbError(
            "the default branch has other text in the same place; pull it, and edit again"
        )
    if own and found.was:
        return revisions.united(base.git, was, found.lesson.text, own.text).text
    return text


def _edit(landed: Catalog, found: Difference) -> Edit:
    base, current = landed.base, landed.approved.find(found.lesson.id)
    own = landed.pending.find(found.lesson.id) if landed.pending else None
    if found.change == "retire":
        commit = decide.retirement(base, current or found.lesson, found.reason)
        [(path, data)] = [(path, data) for path, data in commit.changes.items() if data]
        assert isinstance(data, bytes)
        return Edit(
            Entry(base, formats.read_lesson(data, path), "proposed", "retire"), commit, found
        )
    if current:
        path, verb, change = current.path, "Revise", "revise"
        text = _on_top_of(base, found, current, own)
        lesson = decide.revised(Entry(base, current, "approved"), text)
    else:
        path, verb, change = found.lesson.path, "Propose", "new"
        lesson = decide.revised(Entry(base, found.lesson, "proposed"), found.lesson.text)
    message = f"{verb}: {one_line(lesson.title, 100)}\n\nLesson: {lesson.id}"
    entry = Entry(base, formats.parse_lesson(lesson.text, path), "proposed", change)
    return Edit(entry, Commit(message, {path: lesson.text.encode()}), found, current)


def edits(landed: Catalog) -> tuple[list[Edit], list[tuple[str, str]]]:
    """Those that can be carried, and the path of each other with the reason."""
    made, left = [], []
    if landed.base.settings.review == "pr":
        left += [(path, str(error)) for path, error in checkout.unreadable(landed.base).items()]
    for found in waiting(landed.base):
        try:
            made.append(_edit(landed, found))
        except MemkbError as error:
            left.append((found.lesson.path, str(error)))
    return made, left


def carry(base: Base, chosen: list[Edit]) -> None:
    """Make them proposals."""
    if not chosen:
        return
    for lesson in filter(None, (each.revises for each in chosen)):
        revisions.note_edit(base, lesson.id, lesson.text)
    base.proposals.rewrite((), [each.commit for each in chosen])
    digests = [*paths.read_text(_memo(base)).split(), *(_digest(each.source) for each in chosen)]
    paths.write_atomic(_memo(base), "\n".join(digests).encode())
