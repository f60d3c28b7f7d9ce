"""One local row for each step of the task bank. No row holds task, command or reminder text.

Hooks import this.
"""

from __future__ import annotations

import json
import os
import re
import time

from memkb.env import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.session.rows import StepRow, Tier, WriteCounts
    from memkb.util.types import Json

VERSION = 1
# Why a step may be due.
TRIGGERS = (
    "repeated_failure",
    "tool_error_streak",
    "loop_signal",
    "interval",
    "turn_end",
    "post_compaction",
    "manual",
)
MAX_TRIGGERS = 3  # of one step
CLASSES = ("status", "knowledge", "procedural")  # of the bank's entries
# Each reason for which a step may end as it does, and the decision that it stands for.
DECISIONS = {
    "intervened": "injected",
    "model_silent": "silent",
    "no_repeated_failure": "silent",
    "bank_empty": "silent",
    "duplicate_reminder": "gated",
    "suppressed": "gated",
    "uncited": "gated",
    "over_budget": "gated",
    "deadline": "timeout",
    "unparseable": "malformed",
    "all_operations_invalid": "malformed",
    "client_error": "dropped",
    "no_client": "dropped",
    "no_consumer": "dropped",
    "step_in_flight": "dropped",
}
_COUNTS = ("accepted", "dropped", "cited", "tokens", "latency_ms")
_WRITES = ("added", "updated", "deleted")
_KEYS = {"at", "version", "triggers", "tier", "bank", "decision", "reason", *_COUNTS}
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"

_STREAM = "steps"
_OLDER_STREAM = "steps.1"
_ROTATE_BYTES = 1 << 20
_STAMP_BYTES = 40  # room for the time, which the journal adds to a row


def no_writes() -> WriteCounts:
    return {name: dict.fromkeys(_WRITES, 0) for name in CLASSES}


def milliseconds_since(started: float) -> int:
    """A step's latency, from the `time.monotonic()` of its start."""
    return round(1000 * (time.monotonic() - started))


def record(
    triggers: list[str],
    tier: Tier,
    reason: str,
    writes: WriteCounts | None = None,
    *,
    accepted: int = 0,
    dropped: int = 0,
    cited: int = 0,
    tokens: int = 0,
    latency_ms: int = 0,
) -> StepRow:
    """Write a step's row if the disk allows it, and return the row."""
    row: StepRow = {
        "version": VERSION,
        "triggers": triggers[:MAX_TRIGGERS],
        "tier": tier,
        "bank": writes or no_writes(),
        "accepted": accepted,
        "dropped": dropped,
        "cited": cited,
        "tokens": tokens,
        "latency_ms": latency_ms,
        "decision": DECISIONS[reason],
        "reason": reason,
    }
    _make_room(len(json.dumps(row)) + _STAMP_BYTES)
    journal.note(_STREAM, **row)
    return row


def _make_room(size: int) -> None:
    """Start a new file if some more bytes would take the present one past its limit."""
    try:
        if os.path.getsize(journal.path(_STREAM)) + size > _ROTATE_BYTES:
            os.replace(journal.path(_STREAM), journal.path(_OLDER_STREAM))
    except OSError:
        # There is no file yet, or it cannot be written. Neither changes the step.
        return


def read() -> list[StepRow]:
    """The rows of this version and shape, oldest first."""
    rows: list[Any] = journal.read(_OLDER_STREAM) + journal.read(_STREAM)
    return [row for row in rows if _is_valid(row)]


def _is_valid(row: Json) -> bool:
    reason = str(row.get("reason"))
    return (
        row.keys() == _KEYS
        and _is_count(row["version"])
        and row["version"] == VERSION
        and re.fullmatch(_TIME, row["at"]) is not None
        and _are_triggers(row["triggers"])
        and row["tier"] in ("rules", "llm")
        and (reason, row["decision"]) in DECISIONS.items()
        and all(_is_count(row[name]) for name in _COUNTS)
        and _are_write_counts(row["bank"])
    )


def _is_count(value: object) -> bool:
    # To `isinstance`, True would be a number too.
    return type(value) is int and value >= 0


def _are_triggers(value: object) -> bool:
    if not isinstance(value, list) or not 1 <= len(value) <= MAX_TRIGGERS:
        return False
    return all(name in TRIGGERS for name in value)


def _are_write_counts(value: object) -> bool:
    if not isinstance(value, dict) or value.keys() != set(CLASSES):
        return False
    for counts in value.values():
        if not isinstance(counts, dict) or counts.keys() != set(_WRITES):
            return False
        if not all(_is_count(count) for count in counts.values()):
            return False
    return True
