"""How far each transcript has been read. Losing this costs time only: reading twice adds nothing."""

import json
import os
import time
import zlib
from pathlib import Path
from typing import NamedTuple

from memkb import __version__
from memkb.env import paths
from memkb.store.base import Base
from memkb.util.types import Json

FOLDER = "read"  # each of these transcripts is in the history too
_MONTH = 30 * 86400 * 10**9  # nanoseconds


class Bookmark(NamedTuple):
    stamp: str  # size and time when it was read
    line: int = 1  # where to go on: before any failure that may still be fixed
    offset: int = 0
    check: int = 0  # of the bytes before the offset, to tell a grown file from a replaced one
    source: str = ""
    project: str = ""
    session: Json | None = None


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def check(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        head = file.read(min(offset, 4096))
        file.seek(max(0, offset - 4096))
        return zlib.crc32(head + file.read(min(offset, 4096)))


def load(path: str) -> Bookmark | None:
    try:
        return Bookmark(**json.loads(paths.read_text(path)))
    except (ValueError, TypeError):
        return None


class Bookmarks:
    """One small file for each transcript. `settings` is all else that changes what is learned."""

    def __init__(self, base: Base, settings: str) -> None:
        self._folder = base.shared_path(
            FOLDER, paths.file_name(f"{__version__}{settings}{base.prefix}")[-8:]
        )

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, paths.file_name(name))

    def get(self, name: str) -> Bookmark | None:
        return load(self._path(name))

    def put(self, name: str, bookmark: Bookmark) -> None:
        paths.write_atomic(self._path(name), json.dumps(bookmark._asdict()).encode(), 0o600)

    def sweep(self) -> None:
        """Once a month, delete those of other settings, and those whose transcript is gone.

        An exported session has no lasting file, so its bookmark stays.
        """
        swept = f"{self._folder}.swept"
        if time.time_ns() - paths.modified(swept) < _MONTH:
            return
        paths.write_atomic(swept, b"")
        for path in Path(self._folder).parent.glob("*/*"):
            if time.time_ns() - paths.modified(str(path)) > _MONTH:
                bookmark = load(str(path)) if str(path.parent) == self._folder else None
                if not (
                    bookmark
                    and (bookmark.source.endswith(".json") or os.path.exists(bookmark.source))
                ):
                    path.unlink(missing_ok=True)
