"""Drop from the proposals branch what has been decided.

That is judged by content and never by commits, so that a merge, a squash and a rebase count alike.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from memkb.env import paths
from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.evidence import MAX_EVIDENCE
from memkb.review import layout, revisions
from memkb.store.base import Base
from memkb.store.catalog import owners
from memkb.store.proposals import Files
from memkb.store.table import refresh


class _Branch:
    """A commit of a deciding branch, beside the files that wait.

    Its texts do not decide the `edited` lessons, as `sync` has yet to join them with our edits.
    """

    def __init__(self, base: Base, commit: str, pending: Files, edited: Collection[str]) -> None:
        self._git = base.git
        self._pending = pending
        self._edited = edited
        self._files = base.files_in(commit)
        self._ids = owners(base, self._files) | owners(base, pending)
        self._approved = layout.lesson_paths(self._files, self._ids)
        self._excerpts: Counter[str] = Counter()
        self._refused: set[str] = set()
        for path in self._files:
            lesson_id = self._ids[path]
            if layout.is_evidence(path):
                self._excerpts[lesson_id] += 1
            # Evidence without its lesson is what a reviewer leaves who rejects by deleting.
            is_a_trace = layout.is_evidence(path) or layout.is_rejection(path)
            if is_a_trace and lesson_id not in self._approved:
                self._refused.add(lesson_id)

    def decided(self) -> set[str]:
        """The paths that wait in vain."""
        return {path for path, blob in self._pending.items() if self._has_decided(path, blob)}

    def _has_decided(self, path: str, blob: str | None) -> bool:
        lesson_id = self._ids[path]
        if layout.is_reference(path):
            return self._files.get(path) == blob
        if layout.is_rejection(path) and self._overrules_rejection(lesson_id):
            return True
        if blob is None:
            return path not in self._files
        if layout.is_rejection(path):
            return path in self._files
        if layout.is_evidence(path):
            is_full = self._excerpts[lesson_id] >= MAX_EVIDENCE
            return path in self._files or lesson_id in self._refused or is_full
        return self._has_decided_lesson(path, blob)

    def _overrules_rejection(self, lesson_id: str) -> bool:
        """Has the team approved a lesson that was rejected here?"""
        if lesson_id not in self._approved:
            return False
        # A retirement is of an approved lesson too, but it comes with the deletion of that file.
        path = self._approved[lesson_id]
        is_retirement = path in self._pending and self._pending[path] is None
        return not is_retirement

    def _has_decided_lesson(self, path: str, blob: str) -> bool:
        lesson_id = self._ids[path]
        if lesson_id not in self._approved:
            return lesson_id in self._refused
        their_blob = self._files[self._approved[lesson_id]]
        if their_blob == blob:
            return True
        if lesson_id in self._edited:
            return False
        texts = self._git.read([blob, their_blob])
        try:
            ours = formats.read_lesson(texts[blob], path)
            theirs = formats.read_lesson(texts[their_blob], path)
        except FormatError:
            return False
        return ours.version <= theirs.version


def _adopted(base: Base) -> set[str]:
    return set(paths.read_text(base.adopted_path).splitlines())


def _save_adopted(base: Base, adopted: set[str]) -> None:
    paths.write_atomic(base.adopted_path, "\n".join(sorted(adopted)).encode())


def adopt(base: Base, files: Iterable[str]) -> None:
    """Let this clone's agents use some waiting files until their request is merged."""
    _save_adopted(base, _adopted(base).union(files))


def follow_move(base: Base, old_path: str, new_path: str) -> None:
    """Keep a waiting file in use under its new name, if it was in use under the old one."""
    if old_path in _adopted(base):
        adopt(base, [new_path])


def _deciding_commits(base: Base) -> set[str]:
    commits = {base.proposals.default_commit()}
    # With local review this clone's own branch counts too. An approval that is amended away
    # before it is pushed would otherwise come back as a proposal.
    if base.remote and base.settings.review == "local":
        commits.add(base.git.resolve(base.local_default))
    return commits


def settle(base: Base, earlier: Collection[str] = ()) -> None:
    """Drop what the default branch has decided, or had decided at some `earlier` commits."""
    pending = base.proposals.pending()
    origins = revisions.origins(base)
    decided: set[str] = set()
    for commit in _deciding_commits(base).difference(earlier):
        decided |= _Branch(base, commit, pending, edited=origins).decided()
    for commit in earlier:
        decided |= _Branch(base, commit, pending, edited=()).decided()
    if decided:
        base.proposals.rewrite(decided)

    for path in decided:
        del pending[path]
    if origins:
        revisions.keep_only(base, layout.lesson_ids(base, layout.lessons_among(pending)))
    if adopted := _adopted(base):
        _save_adopted(base, adopted.intersection(pending))

    # Hooks read these tables, and have no time to build them.
    refresh(base)
    refresh(base, proposed=True)
