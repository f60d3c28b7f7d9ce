"""The proposals branch: everything that waits to reach the default branch."""

import glob
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.store.git import Commit, Git, Logged

BRANCH = "memkb/proposals"
REF = f"refs/heads/{BRANCH}"
FOLDERS = ("lessons", "evidence", "rejected", "reference")


class Proposals:
    """Paths are relative to the base. `defaults` are the refs that may be the default branch."""

    def __init__(self, git: Git, prefix: str, defaults: list[str]) -> None:
        self._git, self._prefix, self._defaults = git, prefix, defaults

    def default_commit(self) -> str:
        return next(filter(None, map(self._git.resolve, self._defaults)), "")

    def _span(self) -> tuple[str, str]:
        """Where the branch left the default branch, and its tip."""
        tip = self._git.resolve(REF)
        default = self.default_commit() if tip else ""
        return self._git.ask("merge-base", default, tip) if default else "", tip

    def pending(self) -> dict[str, str | None]:
        """The blob of each file that the branch adds or changes; None for one that it deletes."""
        fork, tip = self._span()
        changes = (
            self._git.diff(fork, tip, *(self._prefix + folder for folder in FOLDERS)) if tip else {}
        )
        return {path.removeprefix(self._prefix): new for path, (_, new) in changes.items()}

    def history(self) -> list[Logged]:
        fork, tip = self._span()
        return self._git.log(tip, *([f"^{fork}"] if fork else []), "--") if tip else []

    def add(self, commits: Sequence[Commit]) -> None:
        if commits:
            tip = self._git.resolve(REF)
            self._move(self._git.build(tip or self.default_commit(), self._placed(commits)), tip)

    def rewrite(self, drop: Collection[str], add: Sequence[Commit] = ()) -> None:
        """Set the branch on the default branch again, with no trace of some paths."""
        fork, tip = self._span()
        dropped = {self._prefix + path for path in drop}
        left = {
            path: new
            for path, (_, new) in (self._git.diff(fork, tip) if tip else {}).items()
            if path not in dropped
        }
        default = self.default_commit()
        if fork != default and left:  # what the default branch has in the same words is done
            there = self._git.tree(default, *{path.partition("/")[0] for path in left})
            left = {path: blob for path, blob in left.items() if there.get(path) != blob}
        commits, state = [], {}
        for old in self.history():
            if changes := {path: new for path, (_, new) in old.changes.items() if path in left}:
                commits.append(Commit(old.message, changes, old.author))
                state.update(changes)
        if merged := {path: blob for path, blob in left.items() if state.get(path, "") != blob}:
            commits.append(Commit("Keep changes made in a merge", merged))
        commits += self._placed(add)
        self._move(self._git.build(default, commits) if commits else "", tip)

    def _placed(self, commits: Sequence[Commit]) -> list[Commit]:
        return [
            replace(c, changes={self._prefix + path: new for path, new in c.changes.items()})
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

    def _move(self, new: str, old: str) -> None:
        if new != old:
            self.ensure_movable()
            stale = os.path.join(self._git.repo.common_dir, REF + ".lock")
            if os.path.exists(stale):  # memkb's own lock is held, so it is no other memkb's
                time.sleep(max(0.0, min(2.0, os.stat(stale).st_mtime + 2 - time.time())))
                if os.path.exists(stale):
                    os.unlink(stale)
            self._git.move(REF, new, old)
