"""What the history keeps of a tool's arguments: their shape, and no body or secret."""

import re
from typing import Any

from memkb.history.excerpt import head
from memkb.lesson.action import PATH_KEYS, kind_of, named_paths
from memkb.util.types import Json

LEFT_OUT = "…"
_VALUE_CHARS = 200
_BODY_KEY = re.compile(
    r"(?i)content|body|prompt|plan|patch|diff|edits|source|file_?text|^(?:old|new)|^(?:raw|data)$"
)
_WRITES = re.compile(r"(?i)edit|write|replace|insert|append|patch|save|create_?(?:text_?)?file")
_NAMES_A_PLACE = re.compile(r"(?i)(?:path|file|dir|name|id|mode|type)s?$")
_SECRET = re.compile(
    r"(?i)pass(?:word|wd|phrase|code)|secret|token(?!s)|credential|cookie|authoriz|api.?key|\b(?:pin|otp)\b"
)
_LABELS = ("name", "key", "element", "label", "field", "selector", "target")


def _is_left_out(key: str, siblings: Json, writes: bool) -> bool:
    """A text is a secret if its key says so, or a label beside it: a form's field, or a variable."""
    if _SECRET.search(key) or _BODY_KEY.search(key) or (writes and not _NAMES_A_PLACE.search(key)):
        return True
    labels = (siblings.get(label) for label in _LABELS if key not in _LABELS)
    return any(isinstance(label, str) and _SECRET.search(label) for label in labels)


def _shape(value: Any, writes: bool, depth: int = 3) -> Any:
    if isinstance(value, str):
        return LEFT_OUT if "\n" in value else head(value, _VALUE_CHARS)
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return LEFT_OUT
    if isinstance(value, list):
        return [_shape(each, writes, depth - 1) for each in value[:5]]
    return {
        key: LEFT_OUT
        if isinstance(each, str | list) and _is_left_out(key, value, writes)
        else _shape(each, writes, depth - 1)
        for key, each in list(value.items())[:20]
    }


def kept(tool: str, arguments: Any) -> Json:
    """Of an edit, only where it was made. A read or a search has no body to leave out."""
    if not isinstance(arguments, dict):
        return {}
    kind = kind_of(tool)
    if kind == "edit":
        named = {key: arguments[key] for key in PATH_KEYS if key in arguments}
        return named or {"paths": named_paths(tool, arguments)[:20]}
    return arguments if kind else dict(_shape(arguments, bool(_WRITES.search(tool))))


def without_quotations(output: str, tool: str, arguments: Any) -> str:
    """An error without the lines in which it quotes the edit that it refuses."""
    if not (kind_of(tool) == "edit" or _WRITES.search(tool)):
        return output
    body = repr(arguments)
    first, *rest = output.split("\n")
    texts = ((line, re.sub(r"^[\s\d|:>→+-]*", "", line).strip()) for line in rest)
    return "\n".join([first, *(line for line, text in texts if repr(text)[1:-1] not in body)])
