"""The proposals branch: everything that waits to reach the default branch, and nothing else.

It shares no commit with another branch, so it keeps nothing alive that was amended or purged there.
New proposals are commits on it. To drop or change a file, all that is left becomes one new first
commit: no trace of the old text stays, and the cost does not depend on how many commits came since.
"""

import contextlib
import glob
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.store import notes
from memkb.store.git import Commit, Git
from memkb.store.notes import Note

BRANCH = "memkb/proposals"
REF = f"refs/heads/{BRANCH}"
SPARE = "refs/memkb/spare"  # the same commit, from which a deleted branch is restored
FOLDERS = ("lessons", "evidence", "rejected", "reference", "team")
_ABOUT = "memkb-proposals.txt"  # a branch without it is an earlier release's, on the default branch
_ABOUT_TEXT = (
    b"These files wait for review. Do not merge this branch; use `memkb review` or `memkb pr`.\n"
)
_REMOVED = ".removed/"  # an empty file under this stands for the deletion of that path
_FIRST = "Keep what waits for review"

Files = dict[str, str | None]  # each path's blob; None for one that is to be deleted


class Proposals:
    """Paths are relative to the base. `defaults` are the refs that may be the default branch."""

    def __init__(self, git: Git, prefix: str, defaults: list[str]) -> None:
        self._git, self._prefix, self._defaults = git, prefix, defaults

    def default_commit(self) -> str:
        return next(filter(None, map(self._git.resolve, self._defaults)), "")

    def tip(self) -> str:
        return self._git.resolve(REF) or self._git.resolve(SPARE)

    def _is_outdated(self, tip: str) -> bool:
        return bool(tip) and not self._git.tree(tip, _ABOUT)

    def _others(self) -> list[str]:
        """For `git log`: leave out all that the default branch has, or has had."""
        refs = list(filter(self._git.resolve, self._defaults))
        earlier = (self._git.ask("rev-list", "--walk-reflogs", "-n200", ref, "--") for ref in refs)
        return [f"^{name}" for name in {*refs, *" ".join(earlier).split()}]

    def _files(self, tip: str) -> tuple[Files, bool]:
        """Of all bases, by their paths in the repository; and whether the branch is outdated."""
        tree = self._git.tree(tip)
        if tip and tree.pop(_ABOUT, None) is None:
            commits = self._git.log(tip, *self._others(), "--")
            changed = {path for commit in commits for path in commit.changes}
            return {
                p: tree.get(p) for p in changed if not set(FOLDERS).isdisjoint(p.split("/")[:-1])
            }, True
        return {
            path.removeprefix(_REMOVED): None if path.startswith(_REMOVED) else blob
            for path, blob in tree.items()
        }, False

    def pending(self) -> Files:
        """The blob of each file that the branch adds or changes; None for one that it deletes."""
        ours = tuple(f"{self._prefix}{folder}/" for folder in FOLDERS)
        files = self._files(self.tip())[0].items()
        return {
            path.removeprefix(self._prefix): blob for path, blob in files if path.startswith(ours)
        }

    def _notes(self, tip: str, is_outdated: bool) -> list[Note]:
        others = self._others() if is_outdated else []
        return notes.read(self._git.log(tip, *others, "--", changes=False)) if tip else []

    def notes(self) -> list[Note]:
        """Who proposed, revised and rejected what waits, oldest first."""
        tip = self.tip()
        return self._notes(tip, self._is_outdated(tip))

    def add(self, commits: Sequence[Commit]) -> None:
        if not commits:
            return
        tip = self.tip()
        if self._is_outdated(tip):
            self.rewrite((), commits)
        else:
            self.move(self._git.build(tip, self._placed(commits)))

    def rewrite(
        self, drop: Collection[str], add: Sequence[Commit] = (), clean: Callable[[str], str] = str
    ) -> None:
        """Leave no trace of some paths, nor of the texts that `add` replaces. `clean` is for reasons."""
        tip = self.tip()
        files, is_outdated = self._files(tip)
        added = {self._prefix + path for commit in add for path in commit.changes}
        gone = added | {self._prefix + path for path in drop}
        left = {path: blob for path, blob in files.items() if path not in gone}
        names = {
            name.removesuffix(".md") for path in {*left, *added} for name in path.split("/")[-2:]
        }
        kept = (
            note._replace(why=clean(note.why))
            for note in self._notes(tip, is_outdated)
            if note.id in names
        )
        message = "\n".join([_FIRST, "", *map(str, kept)])
        if is_outdated or not tip:
            first = Commit(message, _stored(left))
        else:
            first = Commit(
                message, dict.fromkeys({*gone, *(_REMOVED + path for path in gone)}), tree=tip
            )
        self.move(self._git.build("", [first, *self._placed(add)]) if left or add else "")

    def repair(self) -> bool:
        """Restore a branch that was deleted, and bring an earlier release's up to date."""
        if self._is_outdated(tip := self.tip()):
            self.rewrite(())
        elif tip and not self._git.resolve(REF):
            self.move(tip)
            return True
        return False

    def _placed(self, commits: Sequence[Commit]) -> list[Commit]:
        return [
            c._replace(
                changes=_stored({self._prefix + path: new for path, new in c.changes.items()})
            )
            for c in commits
        ]

    def ensure_movable(self) -> None:
        common = self._git.repo.common_dir
        for head in (
            os.path.join(common, "HEAD"),
            *glob.glob(os.path.join(glob.escape(common), "worktrees", "*", "HEAD")),
        ):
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
        """memkb's own lock is held, so it is no other memkb's."""
        stale = os.path.join(self._git.repo.common_dir, ref + ".lock")
        if os.path.exists(stale):
            time.sleep(max(0.0, min(2.0, os.stat(stale).st_mtime + 2 - time.time())))
            if os.path.exists(stale):
                os.unlink(stale)

    def move(self, new: str) -> None:
        """With no reflog, which would keep what was dropped. An empty `new` deletes the branch."""
        self.ensure_movable()
        for ref in (REF, SPARE):
            self._clear_stale_lock(ref)
        updates = (f"update {ref} {new}\n" if new else f"delete {ref}\n" for ref in (SPARE, REF))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(self._git.repo.common_dir, "logs", REF))
        self._git.locking(
            "-c",
            "core.logAllRefUpdates=false",
            "update-ref",
            "--stdin",
            stdin="".join(updates).encode(),
        )


def _stored(changes: Mapping[str, bytes | str | None]) -> dict[str, bytes | str | None]:
    """As the branch holds them."""
    markers = {_REMOVED + path: b"" if new is None else None for path, new in changes.items()}
    return {_ABOUT: _ABOUT_TEXT, **changes, **markers}
