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
from memkb.env.paths import file_name, history_dir, read_text, user_dir, write_atomic
from memkb.errors import MemkbError
from memkb.history.calls import Call, Source
from memkb.util.types import Json

_FORMAT = 1
_SUFFIX = ".json.gz"
_HEADER = ("path", "client", "session", "project", "platform", "constant")
_row = attrgetter(  # in the order of Call's fields; a new one goes last, with a default
    *("outcome", "tool", "text", "cwd", "paths", "at", "first_line", "last_line", "agent"),
    *("errors", "output", "said", "shell", "is_elevated", "tokens"),
)
_EVERY_PROJECT = "all"


def limit() -> int:
    """Bytes for one project. With none, no history is kept."""
    megabytes = user_setting("history", "megabytes", "10")
    try:
        if (size := int(float(megabytes) * 1_000_000)) >= 0:
            return size
    except (ValueError, OverflowError):
        pass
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


def _erase(folder: str, name: str) -> None:
    """The time is noted, so that the same calls do not come back from their transcripts."""
    write_atomic(user_dir("state", "erased", name), journal.now().encode(), 0o600)
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)


class History:
    def __init__(self, project: str) -> None:
        self.project = project
        self.folder = Path(history_dir(project))

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"*{_SUFFIX}"))

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_name(name)}{_SUFFIX}"

    def source(self, name: str) -> Source | None:
        return _load(self._path(name))

    def sources(self, without: Iterable[str] = ()) -> Iterator[Source]:
        left_out = set(map(self._path, without))
        return filter(None, (_load(path) for path in self._files() if path not in left_out))

    def latest_first(self) -> Iterator[Source]:
        return filter(None, map(_load, sorted(self._files(), key=os.path.getmtime, reverse=True)))

    def calls(self) -> list[Call]:
        return in_order(list(self.sources()))

    def save(self, name: str, source: Source) -> None:
        self._write(self._path(name), source)

    def remove(self, choose: Callable[[list[Call]], set[Call]]) -> list[str]:
        """Drop some of all the calls. Returns the files that changed."""
        sources = {path: source for path in self._files() if (source := _load(path))}
        gone = choose([call for source in sources.values() for call in source.calls])
        changed = {
            path: source for path, source in sources.items() if not gone.isdisjoint(source.calls)
        }
        for path, source in changed.items():
            source.calls = [call for call in source.calls if call not in gone]
            self._write(path, source)
        return list(map(str, changed))

    def _write(self, path: Path, source: Source) -> None:
        stored = {key: getattr(source, key) for key in (*_HEADER, "secrets")}
        rows = [_row(call) for call in source.calls]
        data = orjson.dumps({"format": _FORMAT, **stored, "calls": rows})
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, gzip.compress(data, 4, mtime=0), 0o600)
        with contextlib.suppress(
            ValueError, OSError, IndexError
        ):  # by this time the oldest is known
            last = datetime.fromisoformat(source.calls[-1].at).timestamp()
            os.utime(path, (last, last))

    def trim(self) -> None:
        """Drop the oldest sessions that are past the limit. The newest always stays."""
        room = limit()
        with contextlib.suppress(FileNotFoundError):  # another memkb is doing the same
            files = [(path.stat(), path) for path in self._files()]
            for number, (status, path) in enumerate(sorted(files, key=lambda f: -f[0].st_mtime)):
                room -= status.st_size
                if room < 0 and number:
                    path.unlink()

    @property
    def erased_at(self) -> str:
        names = (self.folder.name[-8:], _EVERY_PROJECT)
        return max(read_text(user_dir("state", "erased", name)) for name in names)

    def erase(self) -> None:
        _erase(str(self.folder), self.folder.name[-8:])

    def summary(self) -> Json:
        calls = self.calls()
        days = [call.at[:10] for call in calls if call.at]
        return {
            "project": self.project,
            "path": str(self.folder),
            "sessions": len({call.session for call in calls}),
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
        write_atomic(self.folder / "dismissed.json", data, 0o600)


def in_order(sources: list[Source]) -> list[Call]:
    """The calls of some transcripts, oldest first. What a forked session copied counts once."""
    sources = [source for source in sources if source.calls]
    sources.sort(key=lambda s: (s.calls[0].at, s.calls[-1].at, s.session, len(s.calls), s.path))
    owners: dict[tuple[str, str], Source] = {}
    calls = [
        call
        for source in sources
        for call in source.calls
        if not call.at or owners.setdefault((call.at, call.text), source) is source
    ]
    return sorted(calls, key=attrgetter("at"))


def everyone() -> list[History]:
    """The history of each project that has one."""
    folders = sorted(Path(user_dir("state", "history")).glob("*"))
    firsts = (next(filter(None, map(_load, each.glob(f"*{_SUFFIX}"))), None) for each in folders)
    return [History(source.project) for source in firsts if source]


def survey(project: str, erase: bool) -> Json:
    """Of one project, or with none of all."""
    summaries = [each.summary() for each in ([History(project)] if project else everyone())]
    if erase and project:
        History(project).erase()
    elif erase:
        _erase(user_dir("state", "history"), _EVERY_PROJECT)
    return {"projects": [each for each in summaries if each["calls"]], "erased": erase}
