"""The journal's files and rows, as both its writers and its compaction know them. Hooks import this."""

from __future__ import annotations

import json
import time

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from memkb.util.types import Json

_DAY_SECONDS = 24 * 60 * 60


def now(days_ago: float = 0) -> str:
    """The time in UTC as rows state it, which sorts as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * _DAY_SECONDS))


def path(stream: str) -> str:
    return paths.user_dir("state", "journal", stream + ".jsonl")


def folded_size_file(stream: str) -> str:
    """The file that has a stream's size when it was last compacted."""
    return paths.user_dir("state", "journal", ".folded", paths.file_name(stream))


def parsed(lines: Iterable[str | bytes]) -> Iterator[Json]:
    """The rows of some lines. Damaged lines are passed over."""
    for line in lines:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and isinstance(row.get("at"), str):
            yield row


def times(row: Json) -> int:
    """How many rows a row stands for."""
    count = row.get("times")
    if type(count) is int:
        return count
    return 1
