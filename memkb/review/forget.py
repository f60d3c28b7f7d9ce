"""Take a secret or a lesson out of all that memkb alone controls, and say where else it is."""

import contextlib
import gzip
import json
import shutil
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from memkb import index
from memkb.env import forgotten, paths
from memkb.errors import MemkbError
from memkb.history.archive import History
from memkb.history.backtest import Backtest
from memkb.lesson import worth
from memkb.lesson.model import Lesson
from memkb.results.review import ForgetResult, HoldingCommit
from memkb.review import layout, lookup, scrub, upkeep
from memkb.review.drop_decided import settle
from memkb.store.base import Base, written
from memkb.store.catalog import Entry, owners
from memkb.store.proposals import FOLDERS
from memkb.store.workspace import Workspace
from memkb.util.text import slug

_SHORTEST = 6  # characters; a shorter text is in too much else
_STEM_CHARS = 16  # of a secret, by which an id is known to quote it
_MASK = b"[REDACTED:secret]"
_GZIP_LEVEL = 4

_Edit = Callable[[Path, bytes], bytes]


def _edit_file(path: Path, edit: _Edit) -> bool:
    """Put a file's content through `edit`, and say whether that changed it."""
    modified = path.stat().st_mtime_ns
    is_packed = path.suffix == ".gz"
    old = path.read_bytes()
    if is_packed:
        old = gzip.decompress(old)
    new = edit(path, old)
    if new == old:
        return False
    if is_packed:
        new = gzip.compress(new, _GZIP_LEVEL, mtime=0)
    # The history is ordered by its files' times, so they must stay.
    paths.write_atomic(path, new, paths.PRIVATE_FILE, modified)
    return True


def _edit_state(edit: _Edit) -> list[str]:
    """Edit the journal, the history and all else in the state folder. Returns what has changed."""
    changed = []
    for path in sorted(Path(paths.user_dir("state")).rglob("*")):
        # One file that has just gone, or is damaged, must not keep the others from being cleaned.
        with contextlib.suppress(FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
            if path.is_file() and _edit_file(path, edit):
                changed.append(str(path))
    return changed


def _drop_unreachable(base: Base, needles: list[bytes]) -> None:
    """Delete the objects that no branch reaches and that hold a needle. Git would keep them for weeks."""
    git = base.git
    if base.is_personal:
        git.ask("gc", "--quiet", "--prune=now")
    # In any other repository, the user's own lost commits must stay.
    names = []
    for line in git.ask("prune", "--dry-run", "--expire=now").splitlines():
        name = line.partition(" ")[0]
        if name.isalnum():
            names.append(name)
    for name, data in git.read(names).items():
        if any(needle in data for needle in needles):
            Path(git.repo.common_dir, "objects", name[:2], name[2:]).unlink(missing_ok=True)


def _wipe_traces(base: Base, needles: list[bytes]) -> None:
    """Clear all that still has a copy of what has left the proposals branch."""
    upkeep.clear_pruned(base)
    settle(base)
    _drop_unreachable(base, needles)
    common = Path(base.git.repo.common_dir)
    for cache in (*common.glob("worktrees/*/memkb/cache"), common / "memkb" / "cache"):
        shutil.rmtree(cache, ignore_errors=True)
    index.rebuild(base)


def _commits_found_by(base: Base, *searches: list[str]) -> list[HoldingCommit]:
    """The commits of any branch that one of some searches of `git log` finds."""
    pushed = set(base.git.ask("rev-list", "--remotes").split())
    found: dict[str, HoldingCommit] = {}
    for search in searches:
        for commit in base.git.log("--all", "--full-history", *search, changes=False):
            found[commit.sha] = {
                "base": base.root,
                "commit": commit.sha[: scrub.SHA_CHARS],
                "subject": scrub.clean(commit.message.partition("\n")[0]),
                "pushed": commit.sha in pushed,
            }
    return list(found.values())


def _full_paths(base: Base, within: Iterable[str]) -> list[str]:
    return [layout.full_path(base, path) for path in within]


def _mask_in_state(secret: str) -> list[str]:
    # The state folder holds JSON, which has two ways to write what is not ASCII.
    spellings = set()
    for is_ascii in (True, False):
        quoted = json.dumps(secret, ensure_ascii=is_ascii)
        spellings.add(quoted[1:-1].encode())

    def masked(path: Path, data: bytes) -> bytes:
        for spelling in spellings:
            data = data.replace(spelling, _MASK)
        return data

    return _edit_state(masked)


def _ids_quoting(base: Base, secret: str) -> set[str]:
    """The proposals whose id has the secret in it, as an id is made from a title."""
    stem = slug(secret, len(secret))[:_STEM_CHARS]
    if len(stem) < _SHORTEST:
        return set()
    return {name for name in owners(base, base.proposals.pending()).values() if stem in name}


def _files_holding(base: Base, secret: str) -> list[str]:
    found = []
    for path, data in base.work_tree.read(base.work_tree.stamps(*FOLDERS)).items():
        if isinstance(data, bytes) and secret.encode() in data:
            found.append(path)
    return sorted(found)


def _forget_secret(bases: list[Base], secret: str) -> ForgetResult:
    if len(secret) < _SHORTEST:
        raise MemkbError(
            f"That is shorter than {_SHORTEST} characters, and would match too much. Give all of it."
        )
    # From here on, `scrub` knows it.
    forgotten.add(secret)
    result: ForgetResult = {"removed": _mask_in_state(secret), "files": [], "commits": []}
    for base in bases:
        if base.repo is None:
            continue
        with base.writing():
            # An id cannot be redacted, so a proposal whose id quotes the secret goes altogether.
            quoting = layout.proposed_paths(base, _ids_quoting(base, secret))
            base.proposals.rewrite(quoting, clean=scrub.clean)
            result["removed"] += _full_paths(base, scrub.cleanse(base))
            _wipe_traces(base, [secret.encode()])
        result["files"] += _full_paths(base, _files_holding(base, secret))
        result["commits"] += _commits_found_by(base, [f"-S{secret}"], ["-F", f"--grep={secret}"])
    return result


def _drop_proposed(base: Base, lesson_id: str) -> list[str]:
    with base.writing():
        own = layout.proposed_paths(base, {lesson_id})
        blobs = written(base.proposals.pending())
        texts = base.git.read(blobs[path] for path in own if path in blobs)
        base.proposals.rewrite(own)
        _wipe_traces(base, [lesson_id.encode(), *texts.values()])
    return _full_paths(base, own)


def _erase_sightings(lesson: Lesson, project: str) -> list[str]:
    """Take its failed calls out of the history, which would otherwise give the lesson again."""
    history = History(lesson.project or project)
    Path(worth.path(history.project)).unlink(missing_ok=True)
    return history.remove(lambda calls: Backtest(calls).sightings_of(lesson))


def _erase_rows(lesson_id: str) -> list[str]:
    # With its quotes, the id does not match a longer one.
    needle = json.dumps(lesson_id).encode()

    def without_rows(path: Path, data: bytes) -> bytes:
        if path.suffix != ".jsonl":
            return data
        return b"".join(row for row in data.splitlines(keepends=True) if needle not in row)

    return _edit_state(without_rows)


def _commits_of_lesson(base: Base, lesson: Lesson) -> list[HoldingCommit]:
    # Its commit may have been amended or squashed, so its message need not name it.
    places = (
        lesson.path,
        layout.lesson_path(lesson.id),
        layout.rejection_path(lesson.id),
        f"evidence/{lesson.id}",
    )
    by_path = ["--", *(base.prefix + path for path in places)]
    return _commits_found_by(base, ["-F", f"--grep={lesson.id}"], by_path)


def _forget_lesson(entry: Entry, project: str) -> ForgetResult:
    base = entry.base
    lesson = entry.lesson
    removed = _drop_proposed(base, lesson.id)
    removed += _erase_sightings(lesson, project)
    removed += _erase_rows(lesson.id)
    # What is on the user's own branches is theirs to change, so it is only named.
    present = base.work_tree.stamps(*FOLDERS)
    files = sorted(path for path in present if lesson.id in path or path == lesson.path)
    return {
        "removed": removed,
        "files": _full_paths(base, files),
        "commits": _commits_of_lesson(base, lesson),
    }


def forget(space: Workspace, lesson_id: str, secret: str) -> ForgetResult:
    """Forget either a lesson or a secret."""
    if bool(lesson_id) == bool(secret):
        raise MemkbError("Say what to forget: a lesson's id, or --secret.")
    if secret:
        return _forget_secret(space.bases, secret)
    return _forget_lesson(lookup.find(space, lesson_id), space.project)
