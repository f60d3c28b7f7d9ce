"""Take a secret or a lesson out of all that memkb alone controls, and say where else it is."""

import contextlib
import gzip
import json
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from memkb import index
from memkb.env import forgotten, paths
from memkb.errors import MemkbError
from memkb.history.archive import History
from memkb.history.backtest import Backtest
from memkb.lesson import worth
from memkb.lesson.model import Lesson
from memkb.review import decide, scrub, upkeep
from memkb.store.base import Base
from memkb.store.catalog import Entry, owners
from memkb.store.proposals import FOLDERS
from memkb.util.text import slug
from memkb.util.types import Json

_SHORTEST = 6  # characters; a shorter text is in too much else
_MASK = "[REDACTED:secret]"


def _edit_state(edit: Callable[[Path, bytes], bytes]) -> list[str]:
    """The journal, the history and all else of the state folder. Returns the files that changed."""
    changed = []
    for path in filter(Path.is_file, sorted(Path(paths.user_dir("state")).rglob("*"))):
        with contextlib.suppress(FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
            status, is_packed = path.stat(), path.suffix == ".gz"
            data = gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()
            if (new := edit(path, data)) != data:
                packed = gzip.compress(new, 4, mtime=0) if is_packed else new
                paths.write_atomic(path, packed, 0o600, status.st_mtime_ns)
                changed.append(str(path))
    return changed


def _drop_unreachable(base: Base, needles: list[bytes]) -> None:
    """Git keeps what a branch has dropped for weeks. The user's own lost commits must stay."""
    git = base.git
    if base.is_personal:
        git.ask("gc", "--quiet", "--prune=now")
    names = [
        line.partition(" ")[0]
        for line in git.ask("prune", "--dry-run", "--expire=now").splitlines()
    ]
    for name, data in git.read(filter(str.isalnum, names)).items():
        if any(needle in data for needle in needles):
            Path(git.repo.common_dir, "objects", name[:2], name[2:]).unlink(missing_ok=True)


def _commits_with(base: Base, *searches: list[str]) -> list[Json]:
    """Those of any branch that one of some searches of `git log` finds."""
    shared = set(base.git.ask("rev-list", "--remotes").split())
    logs = (base.git.log("--all", "--full-history", *each, changes=False) for each in searches)
    subjects = {commit.sha: commit.message.partition("\n")[0] for log in logs for commit in log}
    return [
        {
            "base": base.root,
            "commit": sha[:10],
            "subject": scrub.clean(subject),
            "pushed": sha in shared,
        }
        for sha, subject in subjects.items()
    ]


def _finish(base: Base, needles: list[bytes]) -> None:
    upkeep.clear_pruned(base)
    decide.settle(base)
    _drop_unreachable(base, needles)
    for cache in Path(base.git.repo.common_dir).glob("worktrees/*/memkb/cache"):
        shutil.rmtree(cache, ignore_errors=True)
    shutil.rmtree(Path(base.git.repo.common_dir, "memkb", "cache"), ignore_errors=True)
    index.rebuild(base)


def secret(bases: list[Base], value: str) -> Json:
    if len(value) < _SHORTEST:
        raise MemkbError(
            f"That is shorter than {_SHORTEST} characters, and would match too much. Give all of it."
        )
    forgotten.add(value)
    spellings = list({json.dumps(value, ensure_ascii=way)[1:-1].encode() for way in (True, False)})
    stem = slug(value, len(value))[:16]  # as an id has it, which is made from a title
    result: Json = {"removed": [], "files": [], "commits": []}

    def masked(path: Path, data: bytes) -> bytes:
        for spelling in spellings:
            data = data.replace(spelling, _MASK.encode())
        return data

    result["removed"] += _edit_state(masked)
    for base in (base for base in bases if base.repo):
        with base.writing():
            ids = owners(base, base.proposals.pending()).values()
            quoting = {name for name in ids if len(stem) >= _SHORTEST and stem in name}
            base.proposals.rewrite(decide.own_paths(base, quoting), clean=scrub.clean)
            result["removed"] += [os.path.join(base.root, path) for path in scrub.cleanse(base)]
            _finish(base, [value.encode()])
        texts = base.work_tree.read(base.work_tree.stamps(*FOLDERS)).items()
        holding = (
            path for path, data in texts if isinstance(data, bytes) and value.encode() in data
        )
        result["files"] += [os.path.join(base.root, path) for path in sorted(holding)]
        result["commits"] += _commits_with(base, [f"-S{value}"], ["-F", f"--grep={value}"])
    return result


def _erase_sightings(lesson: Lesson, project: str) -> list[str]:
    """Without its failed calls, the history cannot give the lesson again."""
    history = History(lesson.project or project)
    Path(worth.path(history.project)).unlink(missing_ok=True)
    return history.remove(lambda calls: Backtest(calls).sightings_of(lesson))


def lesson(entry: Entry, project: str) -> Json:
    """What is committed on the user's own branches stays, and is named."""
    base, name = entry.base, entry.lesson.id
    with base.writing():
        own = decide.own_paths(base, {name})
        texts = base.git.read(filter(None, map(base.proposals.pending().get, own)))
        base.proposals.rewrite(own)
        _finish(base, [name.encode(), *texts.values()])
    removed = [os.path.join(base.root, path) for path in own] + _erase_sightings(
        entry.lesson, project
    )
    needle = json.dumps(name).encode()

    def without_rows(path: Path, data: bytes) -> bytes:
        if path.suffix != ".jsonl":
            return data
        return b"".join(row for row in data.splitlines(keepends=True) if needle not in row)

    there = (
        path
        for path in base.work_tree.stamps(*FOLDERS)
        if name in path or path == entry.lesson.path
    )
    own = [entry.lesson.path, f"lessons/{name}.md", f"rejected/{name}.md", f"evidence/{name}"]
    places = [base.prefix + path for path in own]
    return {
        "removed": removed + _edit_state(without_rows),
        "files": [os.path.join(base.root, path) for path in sorted(there)],
        "commits": _commits_with(base, ["-F", f"--grep={name}"], ["--", *places]),
    }
