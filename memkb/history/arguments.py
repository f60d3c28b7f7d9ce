"""What the history keeps of a tool's arguments: their shape, and no body or secret."""

import itertools
import re
from typing import Any

from memkb.history.excerpt import head
from memkb.lesson.action import PATH_KEYS, kind_of, named_paths
from memkb.util.types import Json

LEFT_OUT = "…"
_VALUE_CHARS = 200
_MAX_DEPTH = 3
_MAX_ITEMS = 5  # of a list
_MAX_KEYS = 20
_MAX_PATHS = 20
# The number or the sign with which a tool marks a quoted line.
_LINE_MARK = re.compile(r"^[\s\d|:>→+-]*")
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
    """Is the text under a key a body or a secret?"""
    if _SECRET.search(key) or _BODY_KEY.search(key):
        return True
    # Any argument of a tool that writes may be a file's text, unless it plainly says where.
    if writes and not _NAMES_A_PLACE.search(key):
        return True
    if key in _LABELS:
        return False
    # A form's field or a variable has its name beside its value.
    labels = [siblings.get(label) for label in _LABELS]
    return any(isinstance(label, str) and _SECRET.search(label) for label in labels)


def _object_shape(value: Json, writes: bool, depth: int) -> Json:
    shape = {}
    for key, each in itertools.islice(value.items(), _MAX_KEYS):
        if isinstance(each, str | list) and _is_left_out(key, value, writes):
            shape[key] = LEFT_OUT
        else:
            shape[key] = _shape(each, writes, depth - 1)
    return shape


def _shape(value: Any, writes: bool, depth: int) -> Any:
    if isinstance(value, str):
        return LEFT_OUT if "\n" in value else head(value, _VALUE_CHARS)
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return LEFT_OUT
    if isinstance(value, list):
        return [_shape(each, writes, depth - 1) for each in value[:_MAX_ITEMS]]
    return _object_shape(value, writes, depth)


def kept(tool: str, arguments: Any) -> Json:
    """The arguments as the history keeps them. Of an edit, that is only where it was made."""
    if not isinstance(arguments, dict):
        return {}
    kind = kind_of(tool)
    if kind == "edit":
        named = {key: arguments[key] for key in PATH_KEYS if key in arguments}
        return named or {"paths": named_paths(tool, arguments)[:_MAX_PATHS]}
    # A read or a search has no body to leave out.
    if kind:
        return arguments
    return _object_shape(arguments, bool(_WRITES.search(tool)), _MAX_DEPTH)


def without_quotations(output: str, tool: str, arguments: Any) -> str:
    """An error without the lines in which it quotes the edit that it refuses."""
    if not (kind_of(tool) == "edit" or _WRITES.search(tool)):
        return output
    body = repr(arguments)
    first, *rest = output.split("\n")
    own_lines = [first]
    for line in rest:
        text = _LINE_MARK.sub("", line).strip()
        # The body is a `repr`, so the line must be escaped in the same way to be found in it.
        if repr(text)[1:-1] not in body:
            own_lines.append(line)
    return "\n".join(own_lines)
