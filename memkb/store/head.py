"""Move the user's HEAD by one commit of memkb's paths, leaving all their other work as it is."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.store.fast_import import FILE_MODE
from memkb.store.git import BlobChange, Commit, Git, LockedError

# The file or folder by which git marks each operation that is under way.
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_INDEX_TRIES = 10
_INDEX_WAIT_SECONDS = 0.2


class _Intent(NamedTuple):
    """A move of HEAD. It is on disk while it is under way, so that it can be finished after a crash."""

    old: str
    new: str
    replaces: frozenset[str]  # paths whose uncommitted edits may be lost

    def __str__(self) -> str:
        return "\n".join([f"{self.old}:{self.new}", *self.replaces])

    @classmethod
    def parse(cls, text: str) -> "_Intent":
        commits, *replaces = text.split("\n")
        old, _, new = commits.partition(":")
        return cls(old, new, frozenset(replaces))


def _intent_file(git: Git) -> Path:
    return Path(git.repo.git_dir, "memkb", "intent")


def _operation_under_way(git: Git) -> str:
    for marker, operation in _OPERATIONS.items():
        if os.path.exists(os.path.join(git.repo.git_dir, marker)):
            return operation
    return ""


def ensure_idle(git: Git) -> None:
    """Raise MemkbError in the middle of a merge, a rebase or the like."""
    operation = _operation_under_way(git)
    if not operation:
        return
    way_out = "reset" if operation == "bisect" else "--abort"
    raise MemkbError(
        f"{git.repo.root} is in the middle of a {operation}, so memkb will not commit there. "
        f"Finish it, or run `git {operation} {way_out}`, and try again."
    )


def _await_index(git: Git) -> None:
    lock = os.path.join(git.repo.git_dir, "index.lock")
    for _ in range(_INDEX_TRIES):
        if not os.path.exists(lock):
            return
        time.sleep(_INDEX_WAIT_SECONDS)
    raise LockedError(
        f"Another git command is running, or left {lock} behind. "
        "Wait for it, or delete that file, and try again."
    )


def _ensure_no_link(file: str) -> None:
    if os.path.realpath(file) != os.path.normpath(file):
        raise MemkbError(
            f"{file} is reached through a link. Replace the link with a real folder or file."
        )


def _ensure_unedited(file: str, committed: list[bytes]) -> None:
    """The file may be as it was, or as it will be, if a killed writer has got that far."""
    if not os.path.lexists(file):
        return
    # Git may have checked it out with other line endings.
    content = Path(file).read_bytes().replace(b"\r\n", b"\n")
    if all(version.replace(b"\r\n", b"\n") != content for version in committed):
        raise MemkbError(
            f"{file} has changes that are not committed. Commit or move it, and try again."
        )


def _write_files(git: Git, files: Mapping[str, bytes | None]) -> None:
    for path, data in files.items():
        file = Path(git.repo.root, path)
        if data is None:
            file.unlink(missing_ok=True)
        else:
            paths.write_atomic(file, data)


def _stage(git: Git, changes: Mapping[str, BlobChange]) -> None:
    entries = []
    for path, change in changes.items():
        if change.new:
            entries.append(f"{FILE_MODE} {change.new}\t{path}\0")
        else:
            # Mode 0 takes a path out of the index.
            entries.append(f"0 {change.old}\t{path}\0")
    git.locking("update-index", "-z", "--index-info", stdin="".join(entries).encode())


class _Files(NamedTuple):
    """The work tree's files before and after a move. None stands for no file."""

    before: dict[str, bytes | None]
    after: dict[str, bytes | None]


def _plan(git: Git, intent: _Intent, changes: Mapping[str, BlobChange]) -> _Files:
    """What a move does to the work tree. Raises MemkbError if that would lose the user's work."""
    blobs: list[str] = []
    for change in changes.values():
        blobs += [blob for blob in change if blob]
    contents = git.read(blobs)
    files = _Files({}, {})
    for path, change in changes.items():
        file = os.path.join(git.repo.root, path)
        _ensure_no_link(file)
        if path not in intent.replaces:
            _ensure_unedited(file, [contents[blob] for blob in change if blob])
        files.before[path] = contents.get(change.old or "")
        files.after[path] = contents.get(change.new or "")
    for path in intent.replaces:
        replaced = Path(git.repo.root, path)
        if replaced.is_file():
            files.before[path] = replaced.read_bytes()
        # A file that was never committed shows in no diff, and must go all the same.
        if path not in changes and not git.tree(intent.new, path):
            files.after[path] = None
    return files


def _advance(git: Git, intent: _Intent) -> None:
    changes = git.diff(intent.old, intent.new)
    files = _plan(git, intent, changes)
    _await_index(git)
    # Files come first, the index next and the ref last, so that a crash leaves only more to do.
    paths.write_atomic(_intent_file(git), str(intent).encode())
    _write_files(git, files.after)
    _stage(git, changes)
    try:
        if intent.new != intent.old:
            git.move("HEAD", intent.new, intent.old)
    except MemkbError:
        # If the files stayed, the user's next commit would take them with it.
        _write_files(git, files.before)
        _stage(git, {path: BlobChange(new, old) for path, (old, new) in changes.items()})
        _intent_file(git).unlink()
        raise
    _intent_file(git).unlink()
    git.ask("update-index", "-q", "--refresh")


def commit(git: Git, change: Commit, replaces: frozenset[str] = frozenset()) -> str:
    """Commit on HEAD, unless nothing would change, and return the new HEAD.

    Uncommitted edits of its paths stop it, except in `replaces`, which the caller has read.
    """
    ensure_idle(git)
    old = git.resolve("HEAD")
    new = git.build(old, [change])
    if not change.merges and not git.diff(old, new):
        # HEAD stays, but the files in `replaces` must still go.
        _advance(git, _Intent(old, old, replaces))
        return old
    new = git.signed(new)
    _advance(git, _Intent(old, new, replaces))
    return new


def recover(git: Git) -> None:
    """Finish what a killed writer had begun. If HEAD has moved since, the proposal still waits."""
    text = paths.read_text(str(_intent_file(git)))
    if not text or _operation_under_way(git):
        return
    intent = _Intent.parse(text)
    try:
        if git.resolve("HEAD") == intent.old and git.resolve(intent.new):
            changed = git.diff(intent.old, intent.new)
            paths.sweep([os.path.join(git.repo.root, path) for path in changed])
            _advance(git, intent)
    except LockedError:
        # The lock may pass, so the next writer should try again.
        raise
    except MemkbError:
        # Anything else, such as an edit of the user's, would stop every later write too.
        pass
    _intent_file(git).unlink(missing_ok=True)
