"""The journal's files and rows, as both its writers and its compaction know them. Hooks import this."""

from __future__ import annotations

import json
import time

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from memkb.util.types import Json


def now(days_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * 86400))


def path(stream: str) -> str:
    return paths.user_dir("state", "journal", stream + ".jsonl")


def folded_size(stream: str) -> str:
    """The file that has a stream's size when it was last compacted."""
    return paths.user_dir("state", "journal", ".folded", paths.file_name(stream))


def parsed(lines: Iterable[str | bytes]) -> Iterator[Json]:
    """Damaged lines are passed over."""
    for line in lines:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and isinstance(row.get("at"), str):
            yield row


def times(row: Json) -> int:
    return count if type(count := row.get("times")) is int else 1
