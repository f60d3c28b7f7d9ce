"""Where a project's history lies: one compressed file for each transcript, in the state folder."""

import contextlib
import gzip
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path

import orjson

from memkb.env import journal
from memkb.env.config import user_setting
from memkb.env.paths import (
    PRIVATE_FILE,
    file_name,
    history_dir,
    read_text,
    short_hash,
    user_dir,
    write_atomic,
)
from memkb.errors import MemkbError
from memkb.history.calls import Call, Source, sessions
from memkb.results.history import HistoryResult, ProjectHistory

_FORMAT = 1
_SUFFIX = ".json.gz"
_HEADER = ("path", "client", "session", "project", "platform", "constant")
# A stored call is a list of these, in the order of Call's fields. A new one goes last, with a default.
_row = attrgetter(
    *("outcome", "tool", "text", "cwd", "paths", "at", "first_line", "last_line", "agent"),
    *("errors", "output", "said", "shell", "is_elevated", "tokens"),
)
_COMPRESSION = 4  # gzip's level
_EVERY_PROJECT = "all"


def limit() -> int:
    """The most bytes that one project's history may take. With 0, no history is kept."""
    megabytes = user_setting("history", "megabytes", "10")
    with contextlib.suppress(ValueError, OverflowError):
        size = int(float(megabytes) * 1_000_000)
        if size >= 0:
            return size
    raise MemkbError(
        "MEMKB_HISTORY_MEGABYTES (or `megabytes` under [history]) must be a number, "
        f"not {megabytes!r}. Correct it; 0 keeps no history."
    )


def _load(path: Path) -> Source | None:
    """None for a file that is gone or damaged: the rest of the history is still of use."""
    try:
        stored = orjson.loads(gzip.decompress(path.read_bytes()))
        source = Source(*(stored[key] for key in _HEADER))
        source.secrets = stored.get("secrets", [])
        source.calls = [Call(source, *row) for row in stored["calls"]]
    except FileNotFoundError:
        return None
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        journal.note("problems", where=str(path), problem=f"it is damaged ({error}); delete it")
        return None
    return source


def _load_each(paths: Iterable[Path]) -> Iterator[Source]:
    for path in paths:
        if source := _load(path):
            yield source


def _erase(folder: str, name: str) -> None:
    """The time is noted, so that the same calls do not come back from their transcripts."""
    write_atomic(user_dir("state", "erased", name), journal.now().encode(), PRIVATE_FILE)
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)


class History:
    """The stored calls of one project."""

    def __init__(self, project: str) -> None:
        self.project = project
        self.folder = Path(history_dir(project))
        # The note of an erase outlasts the folder, so its name does not tell the project.
        self._erased_name = short_hash(project.lower())

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"*{_SUFFIX}"))

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_name(name)}{_SUFFIX}"

    def source(self, name: str) -> Source | None:
        return _load(self._path(name))

    def sources(self, without: Iterable[str] = ()) -> Iterator[Source]:
        left_out = set(map(self._path, without))
        return _load_each(path for path in self._files() if path not in left_out)

    def latest_first(self) -> Iterator[Source]:
        return _load_each(sorted(self._files(), key=os.path.getmtime, reverse=True))

    def calls(self) -> list[Call]:
        return in_order(list(self.sources()))

    def save(self, name: str, source: Source) -> None:
        self._write(self._path(name), source)

    def remove(self, choose: Callable[[list[Call]], set[Call]]) -> list[str]:
        """Drop the calls that `choose` picks from all. Returns the files that changed."""
        sources = {}
        calls = []
        for path in self._files():
            if source := _load(path):
                sources[path] = source
                calls += source.calls
        gone = choose(calls)
        changed = []
        for path, source in sources.items():
            if not gone.isdisjoint(source.calls):
                source.calls = [call for call in source.calls if call not in gone]
                self._write(path, source)
                changed.append(str(path))
        return changed

    def _write(self, path: Path, source: Source) -> None:
        stored = {key: getattr(source, key) for key in (*_HEADER, "secrets")}
        rows = [_row(call) for call in source.calls]
        data = orjson.dumps({"format": _FORMAT, **stored, "calls": rows})
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, gzip.compress(data, _COMPRESSION, mtime=0), PRIVATE_FILE)
        # The file gets the time of its last call, so that the oldest is known without reading any.
        with contextlib.suppress(ValueError, OSError, IndexError):
            last = datetime.fromisoformat(source.calls[-1].at).timestamp()
            os.utime(path, (last, last))

    def trim(self) -> None:
        """Drop the oldest sessions that are past the limit. The newest always stays."""
        room = limit()
        # A file may be gone because another memkb is doing the same.
        with contextlib.suppress(FileNotFoundError):
            newest_first = sorted(self._files(), key=os.path.getmtime, reverse=True)
            for number, path in enumerate(newest_first):
                room -= path.stat().st_size
                if room < 0 and number > 0:
                    path.unlink()

    @property
    def erased_at(self) -> str:
        names = (self._erased_name, _EVERY_PROJECT)
        return max(read_text(user_dir("state", "erased", name)) for name in names)

    def erase(self) -> None:
        _erase(str(self.folder), self._erased_name)

    def summary(self) -> ProjectHistory:
        calls = self.calls()
        days = [call.day for call in calls if call.at]
        return {
            "project": self.project,
            "path": str(self.folder),
            "sessions": sessions(calls),
            "calls": len(calls),
            "failures": sum(call.has_failed for call in calls),
            "first": min(days, default=None),
            "last": max(days, default=None),
            "bytes": sum(path.stat().st_size for path in self._files()),
        }

    @property
    def dismissed(self) -> dict[str, list[int | str]]:
        """The number of sightings that each dismissed family had, and the time of the last."""
        try:
            return dict(orjson.loads(read_text(str(self.folder / "dismissed.json"))))
        except (ValueError, TypeError):
            return {}

    def dismiss(self, families: dict[str, list[int | str]]) -> None:
        data = orjson.dumps(self.dismissed | families)
        write_atomic(self.folder / "dismissed.json", data, PRIVATE_FILE)


def _age(source: Source) -> tuple[str, str, str, int, str]:
    """A session sorts before its fork, which starts with the same calls and ends later."""
    calls = source.calls
    return calls[0].at, calls[-1].at, source.session, len(calls), source.path


def in_order(sources: list[Source]) -> list[Call]:
    """The calls of some transcripts, oldest first. What a forked session copied counts once."""
    owners: dict[tuple[str, str], Source] = {}
    calls = []
    for source in sorted([each for each in sources if each.calls], key=_age):
        for call in source.calls:
            if not call.at or owners.setdefault((call.at, call.text), source) is source:
                calls.append(call)
    return sorted(calls, key=attrgetter("at"))


def everyone() -> list[History]:
    """The history of each project that has one."""
    found = []
    for folder in sorted(Path(user_dir("state", "history")).glob("*")):
        # A folder's name has only the end of its project's key, and each file has all of it.
        if source := next(_load_each(folder.glob(f"*{_SUFFIX}")), None):
            found.append(History(source.project))
    return found


def survey(project: str, erase: bool) -> HistoryResult:
    """What the history of one project holds, or with none named, what all hold."""
    histories = [History(project)] if project else everyone()
    summaries = [each.summary() for each in histories]
    if erase and project:
        History(project).erase()
    elif erase:
        _erase(user_dir("state", "history"), _EVERY_PROJECT)
    return {"projects": [each for each in summaries if each["calls"]], "erased": erase}
