"""The proposals branch: everything that waits to reach the default branch, and nothing else.

It shares no commit with another branch, so it keeps nothing alive that was amended or purged there.
New proposals are commits on it. To drop or change a file, all that is left becomes one new first
commit: no trace of the old text stays, and the cost does not depend on how many commits came since.

An outdated branch is one of format 1, which lay on top of the default branch.
"""

import contextlib
import glob
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.store import notes
from memkb.store.fast_import import Content
from memkb.store.git import Commit, Git
from memkb.store.notes import ProposalNote

BRANCH = "memkb/proposals"
REF = f"refs/heads/{BRANCH}"
SPARE = "refs/memkb/spare"  # the same commit, from which a deleted branch is restored
FOLDERS = ("lessons", "evidence", "rejected", "reference", "team")
_ABOUT = "memkb-proposals.txt"  # a branch without this file is outdated
_ABOUT_TEXT = (
    b"These files wait for review. Do not merge this branch; use `memkb review` or `memkb pr`.\n"
)
_REMOVED = ".removed/"  # an empty file under this stands for the deletion of that path
_FIRST_SUBJECT = "Keep what waits for review"
_REFLOG_ENTRIES = 200
_STALE_LOCK_SECONDS = 2.0

Files = dict[str, str | None]  # each path's blob; None for one that is to be deleted


class _Contents(NamedTuple):
    """What the branch holds for all bases, by paths from the repository's root."""

    files: Files
    is_outdated: bool


def _as_stored(changes: Mapping[str, Content]) -> dict[str, Content]:
    """Changes as the branch holds them."""
    stored: dict[str, Content] = {_ABOUT: _ABOUT_TEXT, **changes}
    for path, content in changes.items():
        # A file that is written again must lose the marker of an earlier deletion.
        stored[_REMOVED + path] = b"" if content is None else None
    return stored


def _lesson_ids_in(file_paths: Iterable[str]) -> set[str]:
    """Every id that some paths may stand for: a lesson's names its file, or its evidence's folder."""
    ids = set()
    for path in file_paths:
        for name in path.split("/")[-2:]:
            ids.add(name.removesuffix(".md"))
    return ids


class Proposals:
    """The proposals of the base in the folder `prefix`, to which all paths are relative.

    `defaults` are the refs that may be the default branch.
    """

    def __init__(self, git: Git, prefix: str, defaults: list[str]) -> None:
        self._git = git
        self._prefix = prefix
        self._defaults = defaults

    def default_commit(self) -> str:
        """The tip of the default branch, or nothing."""
        for ref in self._defaults:
            if commit := self._git.resolve(ref):
                return commit
        return ""

    def tip(self) -> str:
        """The tip of the proposals branch, even if that was deleted, or nothing."""
        return self._git.resolve(REF) or self._git.resolve(SPARE)

    def _is_outdated(self, tip: str) -> bool:
        return bool(tip) and not self._git.tree(tip, _ABOUT)

    def _without_default_branch(self) -> list[str]:
        """Arguments for `git log` that leave out all that the default branch has, or has had."""
        tips = set()
        for ref in self._defaults:
            if self._git.resolve(ref):
                tips.update([ref, *self._git.reflog(ref, _REFLOG_ENTRIES)])
        return [f"^{tip}" for tip in tips]

    def _outdated_files(self, tip: str, tree: dict[str, str]) -> Files:
        """Its tree has the whole project, so only its own commits tell what was proposed."""
        files = {}
        for commit in self._git.log(tip, *self._without_default_branch(), "--"):
            for path in commit.changes:
                *folders, _name = path.split("/")
                if set(folders).intersection(FOLDERS):
                    files[path] = tree.get(path)
        return files

    def _contents(self, tip: str) -> _Contents:
        tree = self._git.tree(tip)
        if tip and _ABOUT not in tree:
            return _Contents(self._outdated_files(tip, tree), is_outdated=True)
        files: Files = {}
        for path, blob in tree.items():
            if path.startswith(_REMOVED):
                files[path.removeprefix(_REMOVED)] = None
            elif path != _ABOUT:
                files[path] = blob
        return _Contents(files, is_outdated=False)

    def pending(self) -> Files:
        """The blob of each file that the branch adds or changes; None for one that it deletes."""
        own_folders = tuple(f"{self._prefix}{folder}/" for folder in FOLDERS)
        pending = {}
        for path, blob in self._contents(self.tip()).files.items():
            if path.startswith(own_folders):
                pending[path.removeprefix(self._prefix)] = blob
        return pending

    def _notes(self, tip: str, is_outdated: bool) -> list[ProposalNote]:
        if not tip:
            return []
        revisions = [tip]
        if is_outdated:
            revisions += self._without_default_branch()
        return notes.read(self._git.log(*revisions, "--", changes=False))

    def notes(self) -> list[ProposalNote]:
        """Who proposed, revised and rejected what waits, oldest first."""
        tip = self.tip()
        return self._notes(tip, self._is_outdated(tip))

    def _stored(self, commits: Sequence[Commit]) -> list[Commit]:
        stored = []
        for commit in commits:
            changes = commit.under(self._prefix).changes
            stored.append(commit._replace(changes=_as_stored(changes)))
        return stored

    def add(self, commits: Sequence[Commit]) -> None:
        """Put commits on the branch."""
        if not commits:
            return
        tip = self.tip()
        if self._is_outdated(tip):
            self.rewrite((), commits)
        else:
            self.move(self._git.build(tip, self._stored(commits)))

    def rewrite(
        self, drop: Collection[str], add: Sequence[Commit] = (), clean: Callable[[str], str] = str
    ) -> None:
        """Leave no trace of some paths, nor of the texts that `add` replaces.

        The reasons in the notes that are kept pass through `clean`.
        """
        tip = self.tip()
        files, is_outdated = self._contents(tip)
        added: set[str] = set()
        for commit in add:
            added.update(commit.under(self._prefix).changes)
        gone = added | {self._prefix + path for path in drop}
        left = {path: blob for path, blob in files.items() if path not in gone}
        if not left and not add:
            self.move("")
            return

        still_waiting = _lesson_ids_in([*left, *added])
        lines = [_FIRST_SUBJECT, ""]
        for note in self._notes(tip, is_outdated):
            if note.id in still_waiting:
                lines.append(str(note._replace(why=clean(note.why))))
        message = "\n".join(lines)
        if is_outdated or not tip:
            first = Commit(message, _as_stored(left))
        else:
            # Starting from the old tree saves naming each file that stays.
            markers = {_REMOVED + path for path in gone}
            first = Commit(message, dict.fromkeys(gone | markers), tree=tip)
        self.move(self._git.build("", [first, *self._stored(add)]))

    def repair(self) -> bool:
        """Bring an outdated branch up to date, or restore a deleted one. True if it restored one."""
        tip = self.tip()
        if self._is_outdated(tip):
            self.rewrite(())
            return False
        was_deleted = bool(tip) and not self._git.resolve(REF)
        if was_deleted:
            self.move(tip)
        return was_deleted

    def ensure_movable(self) -> None:
        """Raise MemkbError if the branch is checked out, or another is in the way of its name."""
        common = self._git.repo.common_dir
        linked_heads = glob.glob(os.path.join(glob.escape(common), "worktrees", "*", "HEAD"))
        for head in (os.path.join(common, "HEAD"), *linked_heads):
            # Git would move it all the same, and that work tree would show the difference as staged.
            if paths.read_text(head) == f"ref: {REF}":
                raise MemkbError(
                    f"{BRANCH} is checked out, so memkb will not move it. "
                    "Switch that work tree to another branch and try again."
                )
        if os.path.isfile(os.path.join(common, "refs", "heads", "memkb")):
            raise MemkbError(
                f"A branch named memkb leaves no room for {BRANCH}. Rename it with `git branch -m`."
            )

    def _clear_stale_lock(self, ref: str) -> None:
        lock = os.path.join(self._git.repo.common_dir, f"{ref}.lock")
        if not os.path.exists(lock):
            return
        # memkb's own lock is held, so this is no other memkb's. A living git soon gives it up.
        age = max(0.0, time.time() - os.stat(lock).st_mtime)
        time.sleep(max(0.0, _STALE_LOCK_SECONDS - age))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(lock)

    def move(self, new: str) -> None:
        """Point the branch and its spare at a commit, or delete them if `new` is empty."""
        self.ensure_movable()
        updates = ""
        for ref in (SPARE, REF):
            self._clear_stale_lock(ref)
            updates += f"update {ref} {new}\n" if new else f"delete {ref}\n"
        # The branch has no reflog, as that would keep what was dropped.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self._git.repo.common_dir, "logs", REF))
        no_reflog = ("-c", "core.logAllRefUpdates=false")
        self._git.locking(*no_reflog, "update-ref", "--stdin", stdin=updates.encode())
