"""Move the user's HEAD by one commit of memkb's paths, leaving all their other work as it is."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.store.git import Commit, Git

_BUSY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


def _intent(git: Git) -> str:
    return os.path.join(git.repo.git_dir, "memkb", "intent")


def _busy(git: Git) -> str:
    return next(
        (
            what
            for name, what in _BUSY.items()
            if os.path.exists(os.path.join(git.repo.git_dir, name))
        ),
        "",
    )


def ensure_idle(git: Git) -> None:
    if what := _busy(git):
        raise MemkbError(
            f"{git.repo.root} is in the middle of a {what}, so memkb will not commit there. "
            f"Finish it, or run `git {what} {'reset' if what == 'bisect' else '--abort'}`, and try again."
        )


def _await_index(git: Git) -> None:
    lock = os.path.join(git.repo.git_dir, "index.lock")
    for _ in range(10):
        if not os.path.exists(lock):
            return
        time.sleep(0.2)
    raise MemkbError(
        f"Another git command is running, or left {lock} behind. Wait for it, or delete that file, and try again."
    )


def commit(git: Git, change: Commit, replaces: frozenset[str] = frozenset()) -> str:
    """Commit on HEAD. Uncommitted edits stop it, except in `replaces`, which the caller has read."""
    ensure_idle(git)
    old = git.resolve("HEAD")
    new = git.build(old, [change])
    if not change.merges and not git.diff(old, new):
        new = old
    advance(git, old, git.signed(new) if new != old else new, replaces)
    return new


def _put(
    git: Git, files: Mapping[str, bytes | None], staged: Mapping[str, tuple[str | None, str | None]]
) -> None:
    """Write or delete files, then take each staged path from its first blob to its second."""
    for path, data in files.items():
        if data is None:
            Path(git.repo.root, path).unlink(missing_ok=True)
        else:
            paths.write_atomic(os.path.join(git.repo.root, path), data)
    entries = "".join(
        f"{'100644' if now else '0'} {now or was}\t{path}\0" for path, (was, now) in staged.items()
    )
    git.locking("update-index", "-z", "--index-info", stdin=entries.encode())


def advance(git: Git, old: str, new: str, replaces: frozenset[str] = frozenset()) -> None:
    """Files first, the index next and the ref last, so that a crash leaves only more to do."""
    changes = git.diff(old, new)
    contents = git.read(blob for pair in changes.values() for blob in pair if blob)
    for path, pair in changes.items():
        full = os.path.join(git.repo.root, path)
        if os.path.realpath(full) != os.path.normpath(full):
            raise MemkbError(
                f"{full} is reached through a link. Replace the link with a real folder or file."
            )
        if path not in replaces and os.path.lexists(full):
            with open(full, "rb") as file:
                now = file.read().replace(b"\r\n", b"\n")
            if all(contents[blob].replace(b"\r\n", b"\n") != now for blob in pair if blob):
                raise MemkbError(
                    f"{full} has changes that are not committed. Commit or move it, and try again."
                )
    _await_index(git)
    gone = {path: None for path in replaces if path not in changes and not git.tree(new, path)}
    earlier = {path: contents.get(was or "") for path, (was, _) in changes.items()}
    files = {path: Path(git.repo.root, path) for path in replaces}
    earlier |= {path: file.read_bytes() for path, file in files.items() if file.is_file()}
    paths.write_atomic(_intent(git), "\n".join([f"{old}:{new}", *replaces]).encode())
    _put(git, gone | {path: contents.get(now or "") for path, (_, now) in changes.items()}, changes)
    try:
        if new != old:
            git.move("HEAD", new, old)
    except MemkbError:  # or the user's next commit would take memkb's files with it
        _put(git, earlier, {path: (now, was) for path, (was, now) in changes.items()})
        os.unlink(_intent(git))
        raise
    os.unlink(_intent(git))
    git.ask("update-index", "-q", "--refresh")


def recover(git: Git) -> None:
    """Finish what a killed writer had begun. If HEAD has moved since, the proposal still waits."""
    intent = paths.read_text(_intent(git))
    if intent and not _busy(git):
        commits, *replaces = intent.split("\n")
        old, _, new = commits.partition(":")
        try:
            if git.resolve("HEAD") == old and git.resolve(new):
                paths.sweep([os.path.join(git.repo.root, path) for path in git.diff(old, new)])
                advance(git, old, new, frozenset(replaces))
        except MemkbError as error:
            if ".lock" in str(error):
                raise
        if os.path.exists(_intent(git)):
            os.unlink(_intent(git))
