"""The user's private record: one JSONL file per stream. It holds no prompt text. Hooks import this.

Rows are only ever appended, until a stream has doubled and `compaction` folds it. A row may then
stand for several, and says how many in `times`.
"""

from __future__ import annotations

import json
import os

from memkb.env import paths
from memkb.env.streams import folded_size_file, now, parsed, path, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memkb.util.types import Json

__all__ = ["append", "note", "now", "parsed", "path", "read", "times", "touch"]

_SMALL_BYTES = 256 * 1024  # a stream below this is not worth folding
_NEVER_FOLDED = ("sessions/", "recorded/", "steps")  # these are deleted whole
_FEW_VALUES = 30  # up to this, a search for each is quicker than parsing every row
is_hurried = False  # a hook sets this, and leaves compaction to the worker


def _is_due_for_compaction(stream: str) -> bool:
    file = path(stream)
    if stream.startswith(_NEVER_FOLDED) or not os.path.isfile(file):
        return False
    size = os.path.getsize(file)
    if size < _SMALL_BYTES:
        return False
    folded_size = paths.read_text(folded_size_file(stream))
    return not folded_size.isdecimal() or size >= 2 * int(folded_size)


def _compact_if_due(stream: str) -> None:
    if not _is_due_for_compaction(stream):
        return
    if is_hurried:
        from memkb.env import jobs

        jobs.submit("compact", stream=stream)
    else:
        from memkb.env import compaction

        compaction.compact(stream)


def _open_privately(file: str, flags: int) -> int:
    return os.open(file, flags, paths.PRIVATE_FILE)


def append(stream: str, rows: Iterable[Json]) -> None:
    """Add rows in one write, so that concurrent writers never interleave."""
    data = "".join(json.dumps({"at": now(), **row}) + "\n" for row in rows).encode()
    if not data:
        return
    os.makedirs(os.path.dirname(path(stream)), mode=paths.PRIVATE_FOLDER, exist_ok=True)
    with open(path(stream), "a+b", buffering=0, opener=_open_privately) as file:
        size = file.seek(0, os.SEEK_END)
        if size:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                # A writer died in mid-line, and its rest must not spoil the first new row.
                data = b"\n" + data
        file.write(data)
    _compact_if_due(stream)


def note(stream: str, **row: object) -> bool:
    """Add a row that nothing depends on. Returns False on a full or read-only disk."""
    try:
        append(stream, [row])
    except OSError:
        return False
    return True


def touch(name: str) -> None:
    """Record that something has just happened, as the time of an empty file."""
    file = paths.user_dir("state", name)
    try:
        if os.path.exists(file):
            os.utime(file)
        else:
            paths.write_atomic(file, b"")
    except OSError:
        return


def _lines_mentioning(text: str, values: Iterable[str]) -> list[str]:
    """The lines that hold one of some values, in order. The text must end in a newline."""
    spans = set()
    for value in set(values):
        needle = json.dumps(value)
        at = text.find(needle)
        while at >= 0:
            start = text.rfind("\n", 0, at) + 1
            end = text.find("\n", at)
            spans.add((start, end))
            at = text.find(needle, end)
    return [text[start:end] for start, end in sorted(spans)]


def read(stream: str, *mentioning: str) -> list[Json]:
    """A stream's rows. With some values, those that hold none of them may be left out."""
    _compact_if_due(stream)
    text = paths.read_text(path(stream)) + "\n"
    if 0 < len(mentioning) <= _FEW_VALUES:
        return list(parsed(_lines_mentioning(text, mentioning)))
    return list(parsed(text.split("\n")))
