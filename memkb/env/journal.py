"""The user's private, append-only record: one JSONL file per stream. It holds no prompt text."""

from __future__ import annotations

import json
import os
import time

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memkb.util.types import Json


def now(days_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * 86400))


def path(stream: str) -> str:
    return paths.user_dir("state", "journal", stream + ".jsonl")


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


def read(stream: str, *mentioning: str) -> list[Json]:
    """A stream's rows, or those that hold one of some values. Damaged lines are passed over."""
    text = paths.read_text(path(stream))
    needles = [needle for value in mentioning if (needle := json.dumps(value)) in text]
    rows = []
    for line in text.split("\n") if needles or not mentioning else ():
        if not mentioning or any(needle in line for needle in needles):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(row, dict) and isinstance(row.get("at"), str):
                rows.append(row)
    return rows
