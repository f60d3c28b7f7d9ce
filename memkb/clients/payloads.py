"""Take values out of a client's payload, whose shape nothing guarantees. Hooks import this."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_END_CHARS = 20_000  # of a longer text, the head and the tail are used
_CLOSING_NOTE_CHARS = 400
_STREAMS = ("output", "stdout", "stderr")


def first(payload: Any, *names: str) -> Any:
    """The value of the first of some keys that has one. None if none has, or it is no object."""
    if isinstance(payload, dict):
        for name in names:
            if payload.get(name) is not None:
                return payload[name]
    return None


def text_of(value: Any) -> str:
    """A string that is safe to store and to search. Any other value gives an empty one."""
    if not isinstance(value, str):
        return ""
    # JSON can hold a lone surrogate, which UTF-8 cannot.
    text = value.encode("utf-8", "replace").decode()
    if len(text) <= 2 * _END_CHARS:
        return text
    return f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"


def decoded(value: Any) -> Any:
    """The object that a client has sent as JSON text, or else the value as it is."""
    if not (isinstance(value, str) and value.startswith("{")):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value


def code_after(text: str, label: str) -> int | None:
    """The exit code that follows a label near the end of an output."""
    if label not in text[-_CLOSING_NOTE_CHARS:]:
        return None
    rest = text.rpartition(label)[2]
    digits = rest.partition(">")[0].partition("\n")[0].strip()
    if not digits.lstrip("-").isdecimal():
        return None
    return int(digits)


def reply_text(response: Any) -> str:
    """What a tool answered: a text, its streams, MCP content blocks, or an object."""
    blocks = first(response, "content") or response
    if isinstance(blocks, list):
        return text_of("\n".join(text_of(first(block, "text")) for block in blocks))
    if not isinstance(response, dict):
        return text_of(response)
    if response.keys().isdisjoint(_STREAMS):
        return text_of(json.dumps(response, ensure_ascii=False))
    texts = []
    for stream in _STREAMS:
        if text := text_of(response.get(stream)):
            texts.append(text)
    return "\n".join(texts)


def is_elevated(arguments: object) -> bool:
    """Do a shell call's arguments ask to run it outside the client's sandbox?"""
    if not isinstance(arguments, dict):
        return False
    if arguments.get("dangerouslyDisableSandbox") or arguments.get("with_escalated_permissions"):
        return True
    return arguments.get("sandbox_permissions") == "require_escalated"
