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
_CHECKED_BYTES = 4096  # at each end of the part that has been read


class Bookmark(NamedTuple):
    """Where the reading of one transcript stopped. It is stored under these names."""

    stamp: str  # size and time when it was read
    line: int = 1  # where to go on: before any failure that may still be fixed
    offset: int = 0  # of that line, in bytes
    check: int = 0  # of the bytes before the offset, to tell a grown file from a replaced one
    source: str = ""  # the transcript's path
    project: str = ""
    session: Json | None = None  # what the part before the offset said of its session


def stamp(path: Path) -> str:
    """A text that changes whenever the file does."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def check(path: Path, offset: int) -> int:
    """A checksum of the start and the end of what lies before an offset."""
    size = min(offset, _CHECKED_BYTES)
    with path.open("rb") as file:
        head = file.read(size)
        file.seek(offset - size)
        return zlib.crc32(head + file.read(size))


def load(path: str) -> Bookmark | None:
    """The bookmark in a file, or None if that is missing or damaged."""
    try:
        return Bookmark(**json.loads(paths.read_text(path)))
    except (ValueError, TypeError):
        return None


class Bookmarks:
    """One small file for each transcript. `settings` is all else that changes what is learned."""

    def __init__(self, base: Base, settings: str) -> None:
        # Other settings have another folder, so that every transcript is read again under them.
        name = paths.short_hash(f"{__version__}{settings}{base.prefix}")
        self._folder = base.shared_path(FOLDER, name)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, paths.file_name(name))

    def get(self, name: str) -> Bookmark | None:
        return load(self._path(name))

    def put(self, name: str, bookmark: Bookmark) -> None:
        paths.write_atomic(
            self._path(name), json.dumps(bookmark._asdict()).encode(), paths.PRIVATE_FILE
        )

    def _is_of_use(self, path: Path) -> bool:
        if str(path.parent) != self._folder:
            return False
        bookmark = load(str(path))
        if bookmark is None:
            return False
        # An exported session has no lasting file, so its bookmark stays.
        return bookmark.source.endswith(".json") or os.path.exists(bookmark.source)

    def sweep(self) -> None:
        """Once a month, delete old bookmarks of other settings, or of transcripts that are gone."""
        swept = f"{self._folder}.swept"
        if not _is_a_month_old(swept):
            return
        paths.write_atomic(swept, b"")
        for path in Path(self._folder).parent.glob("*/*"):
            if _is_a_month_old(str(path)) and not self._is_of_use(path):
                path.unlink(missing_ok=True)


def _is_a_month_old(path: str) -> bool:
    """Is it that old, or missing?"""
    return time.time_ns() - paths.modified(path) > _MONTH
