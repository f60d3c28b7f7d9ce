"""Talking to a model. Nothing that it says is trusted until it has been checked."""

import json
import os
from importlib import resources

from memkb.env import journal, variables

_TRACE_CHARS = 8000


def prompt(name: str) -> str:
    return resources.files(__package__).joinpath("prompts", name).read_text("utf-8")


def trace(system: str, user: str, reply: str, decision: str, reason: str = "") -> None:
    """Only if MEMKB_TRACE names a file. A failure to write it changes nothing."""
    if path := variables.get("trace"):
        texts = {"system": system, "prompt": user, "reply": reply}
        row = {"at": journal.now(), **{name: text[:_TRACE_CHARS] for name, text in texts.items()}}
        try:
            with open(
                path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)
            ) as file:
                file.write(
                    json.dumps(row | {"decision": decision, "reason": reason}).encode() + b"\n"
                )
        except OSError:
            return
