"""One local row for each step of the task bank. No row holds task, command or reminder text."""

from __future__ import annotations

import json
import os

from memkb.env import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.session.rows import StepRow
    from memkb.util.types import Json

VERSION = 1
TRIGGERS = (
    "repeated_failure",
    "tool_error_streak",
    "loop_signal",
    "interval",
    "turn_end",
    "post_compaction",
    "manual",
)
CLASSES = ("status", "knowledge", "procedural")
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
_ROTATE_BYTES = 1 << 20


def no_writes() -> dict[str, dict[str, int]]:
    return {name: {"added": 0, "updated": 0, "deleted": 0} for name in CLASSES}


def record(
    triggers: list[str],
    tier: str,
    reason: str,
    writes: dict[str, dict[str, int]] | None = None,
    **counts: int,
) -> Json:
    row: Json = {
        "version": VERSION,
        "triggers": triggers[:3],
        "tier": tier,
        "bank": writes or no_writes(),
    }
    row |= {name: counts.get(name, 0) for name in _COUNTS} | {
        "decision": DECISIONS[reason],
        "reason": reason,
    }
    try:
        if os.path.getsize(journal.path("steps")) + len(json.dumps(row)) + 40 > _ROTATE_BYTES:
            os.replace(journal.path("steps"), journal.path("steps.1"))
    except OSError:
        pass  # there is no file yet, or it cannot be written: neither changes the step
    journal.note("steps", **row)
    return row


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _is_valid(row: Json) -> bool:
    import re

    shape = no_writes()
    if row.keys() != {"at", "version", "triggers", "tier", "bank", "decision", "reason", *_COUNTS}:
        return False
    bank, triggers = row["bank"], row["triggers"]
    return (
        _is_count(row["version"])
        and row["version"] == VERSION
        and bool(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", row["at"]))
        and isinstance(triggers, list)
        and 1 <= len(triggers) <= 3
        and all(each in TRIGGERS for each in triggers)
        and row["tier"] in ("rules", "llm")
        and DECISIONS.get(str(row["reason"]), 0) == row["decision"]
        and all(_is_count(row[name]) for name in _COUNTS)
        and isinstance(bank, dict)
        and bank.keys() == shape.keys()
        and all(
            isinstance(bank[c], dict)
            and bank[c].keys() == shape[c].keys()
            and all(map(_is_count, bank[c].values()))
            for c in CLASSES
        )
    )


def read() -> list[StepRow]:
    """The rows of this version and shape, oldest first."""
    return [
        row for stream in ("steps.1", "steps") for row in journal.read(stream) if _is_valid(row)
    ]
