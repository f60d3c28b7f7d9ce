"""Talking to a model. Nothing that it says is trusted until it has been checked."""

import contextlib
import json
import os
from importlib import resources

from memkb.env import journal, variables

_TRACE_CHARS = 8000


def prompt(name: str) -> str:
    """The text of a file in prompts/."""
    return resources.files(__package__).joinpath("prompts", name).read_text("utf-8")


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def trace(system: str, user: str, reply: str, decision: str, reason: str = "") -> None:
    """Add an exchange to the file that MEMKB_TRACE names, if it names one that can be written."""
    path = variables.get("trace")
    if not path:
        return
    row = {
        "at": journal.now(),
        "system": system[:_TRACE_CHARS],
        "prompt": user[:_TRACE_CHARS],
        "reply": reply[:_TRACE_CHARS],
        "decision": decision,
        "reason": reason,
    }
    # Without a buffer a row takes one write, so the rows of two threads do not mix.
    with contextlib.suppress(OSError), open(path, "ab", 0, opener=_open_privately) as file:
        file.write(json.dumps(row).encode() + b"\n")
