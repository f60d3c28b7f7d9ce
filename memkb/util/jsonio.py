"""Parse JSON from other programs: fast, forgiving where it is safe, and within limits."""

import json
from typing import Any

import orjson

from memkb.errors import FormatError, TooDeepError
from memkb.util.text import MAX_DEPTH

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH}"
_CONTAINERS = (dict, list)


def _syntax_error(error: json.JSONDecodeError) -> FormatError:
    before = error.doc[: error.pos].rstrip()
    after = error.doc[error.pos :]
    # A trailing comma is the commonest slip, and the parser blames the bracket after it.
    if before.endswith(",") and after.startswith(("]", "}")):
        return FormatError("it is not valid JSON (a trailing comma)", before.count("\n") + 1)
    return FormatError(f"it is not valid JSON ({error.msg.removesuffix(' at')})", error.lineno)


def _loads_forgiving(data: bytes | str) -> Any:
    if isinstance(data, bytes):
        data = data.decode("utf-8-sig", "replace")
    try:
        value = json.loads(data, strict=False)
        # The round trip replaces lone surrogates, which could not be written anywhere later.
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise TooDeepError(_TOO_DEEP) from None
    except ValueError as error:
        raise FormatError(f"it is not valid JSON ({error})") from None


def loads(data: bytes | str) -> Any:
    """The value of a JSON text. Raises FormatError if it has none."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # orjson also refuses lone surrogates, NaN and stray bytes, with which `json` copes.
        return _loads_forgiving(data)


def _is_too_deep(value: Any) -> bool:
    """Walks level by level, as recursion is what such a value would break."""
    level = [value]
    for _ in range(MAX_DEPTH):
        below = []
        for container in level:
            if type(container) is dict:
                container = container.values()
            below += [member for member in container if type(member) in _CONTAINERS]
        if not below:
            return False
        level = below
    return True


def loads_shallow(data: bytes) -> Any:
    """`loads`, refusing what is nested past the limit."""
    value = loads(data)
    # Most texts have too few brackets to be worth the walk.
    may_be_deep = len(data) > 2 * MAX_DEPTH and data.count(b"{") + data.count(b"[") > MAX_DEPTH
    if may_be_deep and isinstance(value, _CONTAINERS) and _is_too_deep(value):
        raise TooDeepError(_TOO_DEEP)
    return value
