"""Bring the proposals in step with what others did: reviewers to the request, and the default branch."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.review import decide, layout, messages, revisions, scrub
from memkb.review.drop_decided import follow_move
from memkb.review.who_did_what import REMOVED_IN_REVIEW
from memkb.store.base import Base, written
from memkb.store.catalog import Entry, owners
from memkb.store.git import Commit, Logged
from memkb.store.proposals import Files
from memkb.store.table import Table
from memkb.util import markdown
from memkb.util.text import one_line


@dataclass
class Taken:
    """The ids of the lessons to which something has happened."""

    rejected: list[str] = field(default_factory=list)  # removed by a reviewer
    edited: list[str] = field(default_factory=list)  # by a reviewer
    clashed: list[str] = field(default_factory=list)  # our own edit has had to give way


def _joined(base: Base, ours: Lesson, old_blob: str, new_blob: str, taken: Taken) -> str:
    """The new text, with our edit of the old one. In a clash, our edit becomes a draft instead."""
    old = revisions.text_of(base.git, old_blob)
    new = revisions.text_of(base.git, new_blob)
    united = revisions.united(base.git, old, ours.text, new)
    if not united.has_clash:
        return united.text
    revisions.KeptEdit(base, ours.id).keep(united.text, new)
    taken.clashed.append(ours.id)
    return new


class _Review:
    """What reviewers did to the files of a request, and what that asks of the proposals."""

    def __init__(self, base: Base, sent: Files, tip: str, taken: Taken) -> None:
        self._base = base
        self._tip = tip
        self._taken = taken
        self._on_default = base.on_default_branch()
        # Where the request's branch is gone, the default branch has the reviewers' verdict.
        self._verdict = base.files_in(tip) if tip else self._on_default
        self._pending = base.proposals.pending()
        self._table = Table(base, proposed=True)
        self._origins = revisions.origins(base)
        self._ids = (
            owners(base, self._on_default) | owners(base, self._verdict) | owners(base, sent)
        )
        self._lesson_paths = layout.lesson_paths([*self._on_default, *self._verdict], self._ids)

        self.dropped: set[str] = set()
        self.edited: dict[str, str] = {}  # the reviewers' blob, by the path that they gave it
        self._joined: dict[str, bytes] = {}  # those among them that also have an edit of ours
        self._moved: dict[str, str] = {}  # the new path of each old one
        self._removed: list[Lesson] = []
        for path, blob in sent.items():
            if blob:
                self._follow(path, blob)
            elif path in self._verdict:
                # The file that we deleted is back, so a retirement was undone.
                self.dropped |= {path, layout.rejection_path(self._ids[path])}

    def _present_path(self, path: str) -> str:
        """Where a file lies after the review. A lesson is known by its id wherever it was moved."""
        if layout.is_lesson(path) and path not in self._verdict:
            return self._lesson_paths.get(self._ids[path], path)
        return path

    def _proposal_at(self, path: str) -> Lesson | None:
        if layout.is_lesson(path):
            return self._table.at(path)
        return None

    def _follow(self, path: str, blob: str) -> None:
        """See what has become of one file that was sent."""
        now = self._present_path(path)
        if now in self._verdict:
            is_untouched = now == path and self._verdict[now] == blob
            if not is_untouched and path in self._pending:
                self._take_edit(path, blob, now)
        elif now not in self._on_default:
            self.dropped.add(path)
            if lesson := self._proposal_at(path):
                self._removed.append(lesson)

    def _take_edit(self, path: str, blob: str, now: str) -> None:
        if now != path:
            self.dropped.add(path)
            self._moved[path] = now
        self.edited[now] = self._verdict[now]
        # An edit that we have made since the push is not in the reviewers' text.
        origin = self._origins.get(self._ids[path])
        if origin and not origin.is_sent and (ours := self._proposal_at(path)):
            text = _joined(self._base, ours, blob, self._verdict[now], self._taken)
            self._joined[now] = text.encode()

    def _revised_ids(self, commit: Logged) -> Iterator[str]:
        # A text that another path had before has only been moved.
        old_blobs = {change.old for change in commit.changes.values()}
        for in_repository, (_, new) in commit.changes.items():
            path = in_repository.removeprefix(self._base.prefix)
            if new and new not in old_blobs and layout.is_lesson(path) and path in self._ids:
                yield self._ids[path]

    def _credits(self, pushed: str) -> list[Commit]:
        """An empty commit in each reviewer's name, so that the audit trail outlasts a squash."""
        git = self._base.git
        # If the branch is gone or rewritten, git cannot tell which commits are the reviewers'.
        if not git.is_ancestor(pushed, self._tip):
            return []
        default = self._base.proposals.default_commit()
        found = []
        for commit in git.log("--no-merges", self._tip, "--not", pushed, default, "--"):
            subject = commit.message.partition("\n")[0]
            why = scrub.clean(one_line(subject, messages.TITLE_CHARS))
            for lesson_id in self._revised_ids(commit):
                message = messages.about(lesson_id, f"Revise: {lesson_id}", why)
                found.append(Commit(message, {}, commit.author))
        return found

    def apply(self, pushed: str) -> None:
        """Do the same to the proposals. `pushed` is the commit that the reviewers were sent."""
        base = self._base
        for lesson in self._removed:
            decide.reject(Entry(base, lesson, "proposed", "new"), REMOVED_IN_REVIEW)
            self._taken.rejected.append(lesson.id)
        # If only its evidence stayed in use, a lesson would look as if a reviewer had deleted it.
        for old_path, new_path in self._moved.items():
            follow_move(base, old_path, new_path)
        if self.edited:
            commit = Commit("Take in the edits made in review", self.edited | self._joined)
            base.proposals.rewrite(self.dropped, [commit, *self._credits(pushed)])
            self._taken.edited += layout.lesson_paths(self.edited, self._ids)
        elif self.dropped:
            base.proposals.rewrite(self.dropped)


def from_review(base: Base, pushed: str, sent: Files, tip: str, taken: Taken) -> Files:
    """Do to the proposals what reviewers did to the files sent. Returns those as they left them.

    `pushed` is the commit that sent them, and `tip` that of the request's branch, if it still exists.
    """
    review = _Review(base, sent, tip, taken)
    review.apply(pushed)
    kept = {path: blob for path, blob in sent.items() if path not in review.dropped}
    return kept | review.edited


def note_landed(base: Base, landed: Files) -> None:
    """Bring the origins of our edits up to date with a request that was merged."""
    origins = revisions.origins(base)
    blobs = written(landed)
    for lesson_id, path in layout.lesson_paths(blobs, owners(base, landed)).items():
        origin = origins.pop(lesson_id, None)
        # An edit that the request held is done. A later one was made from what it held.
        if origin and not origin.is_sent:
            origins[lesson_id] = origin._replace(blob=blobs[path])
    revisions.save(base, origins)


def _version(text: str) -> int:
    """A lesson's version, or 0 for a file that is no lesson."""
    try:
        return formats.parse_lesson(text, layout.lesson_path("any")).version
    except FormatError:
        return 0


def _edited_lessons(base: Base, on_default: dict[str, str]) -> Iterator[tuple[str, Lesson]]:
    """Each path of the default branch whose lesson we have edited, with our waiting text."""
    origins = revisions.origins(base)
    table = Table(base, proposed=True)
    for path, lesson_id in owners(base, on_default).items():
        if layout.is_lesson(path) and lesson_id in origins and (ours := table.find(lesson_id)):
            yield path, ours


def from_default(base: Base, taken: Taken) -> None:
    """Make each waiting edit a new version of the lesson that the default branch has."""
    origins = revisions.origins(base)
    if not origins:
        return
    on_default = base.on_default_branch()
    outdated = set()
    changes = {}
    for path, ours in _edited_lessons(base, on_default):
        origin = origins[ours.id]
        theirs = revisions.text_of(base.git, on_default[path])
        their_version = _version(theirs)
        if on_default[path] == origin.blob and ours.version > their_version:
            continue
        outdated.add(ours.path)
        text = _joined(base, ours, origin.blob, on_default[path], taken)
        # If the team's text has our edit already, or ours gave way, nothing is left to propose.
        if text != theirs:
            changes[path] = markdown.with_keys(text, version=their_version + 1).encode()
        origins[ours.id] = revisions.Origin(on_default[path], is_sent=False)
    if not outdated:
        return
    commits = []
    if changes:
        commits.append(Commit("Put the waiting edits on the team's latest text", changes))
    base.proposals.rewrite(outdated, commits)
    revisions.save(base, origins)
