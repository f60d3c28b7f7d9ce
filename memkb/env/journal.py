"""The user's private record: one JSONL file per stream. It holds no prompt text.

Rows are only ever appended, until a stream has doubled and `compaction` folds it. A row may then
stand for several, and says how many in `times`.
"""

from __future__ import annotations

import json
import os

from memkb.env import paths
from memkb.env.streams import folded_size, now, parsed, path, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memkb.util.types import Json

__all__ = ["append", "note", "now", "parsed", "path", "read", "times", "touch"]

_SMALL = 256 * 1024  # bytes
_DELETED_WHOLE = ("sessions/", "recorded/", "steps")
_FEW = 30  # values that are quicker to look for one by one than to parse every row
is_hurried = False  # a hook sets this, and leaves compaction to the worker


def _tend(stream: str) -> None:
    size = os.path.getsize(path(stream)) if os.path.isfile(path(stream)) else 0
    if size < _SMALL or stream.startswith(_DELETED_WHOLE):
        return
    if size < 2 * int(last if (last := paths.read_text(folded_size(stream))).isdecimal() else 0):
        return
    if is_hurried:
        from memkb.env import jobs

        jobs.submit("compact", stream=stream)
    else:
        from memkb.env import compaction

        compaction.compact(stream)


def append(stream: str, rows: Iterable[Json]) -> None:
    """Add rows in one write, so that concurrent writers never interleave."""
    data = "".join(json.dumps({"at": now(), **row}) + "\n" for row in rows).encode()
    if not data:
        return
    os.makedirs(os.path.dirname(path(stream)), mode=0o700, exist_ok=True)
    with open(path(stream), "a+b", 0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a writer died in mid-line
                data = b"\n" + data
        file.write(data)
    _tend(stream)


def note(stream: str, **row: object) -> bool:
    """Add a row that nothing depends on: a full or read-only disk changes no answer."""
    try:
        append(stream, [row])
    except OSError:
        return False
    return True


def touch(name: str) -> None:
    """Record that something has just happened, as the time of an empty file."""
    file = paths.user_dir("state", name)
    try:
        os.utime(file) if os.path.exists(file) else paths.write_atomic(file, b"")
    except OSError:
        return


def _holding(text: str, needles: set[str]) -> list[str]:
    spans = set()
    for needle in needles:
        end = 0
        while (at := text.find(needle, end)) >= 0:
            end = text.find("\n", at)
            spans.add((text.rfind("\n", 0, at) + 1, end))
    return [text[start:end] for start, end in sorted(spans)]


def read(stream: str, *mentioning: str) -> list[Json]:
    """A stream's rows. With some values, those that hold none of them may be left out."""
    _tend(stream)
    text = paths.read_text(path(stream)) + "\n"
    is_picky = 0 < len(mentioning) <= _FEW
    return list(
        parsed(_holding(text, set(map(json.dumps, mentioning))) if is_picky else text.split("\n"))
    )
