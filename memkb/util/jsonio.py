"""Parse JSON from other programs: fast, forgiving where it is safe, and within limits."""

import json
from typing import Any

import orjson

from memkb.errors import FormatError, TooDeepError
from memkb.util.text import MAX_DEPTH

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH}"


def _syntax_error(error: json.JSONDecodeError) -> FormatError:
    """The parser blames the bracket after a trailing comma, which is the commonest slip."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("]", "}")):
        return FormatError("it is not valid JSON (a trailing comma)", before.count("\n") + 1)
    return FormatError(f"it is not valid JSON ({error.msg.removesuffix(' at')})", error.lineno)


def loads(data: bytes | str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:  # also for lone surrogates, NaN and stray bytes: `json` copes
        text = data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data
    try:
        value = json.loads(text, strict=False)
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except json.JSONDecodeError as error:
        raise _syntax_error(error) from None
    except RecursionError:
        raise TooDeepError(_TOO_DEEP) from None
    except ValueError as error:
        raise FormatError(f"it is not valid JSON ({error})") from None


def loads_shallow(data: bytes) -> Any:
    """`loads`, refusing what is nested past the limit."""
    value = loads(data)
    if len(data) > 2 * MAX_DEPTH and data.count(b"{") + data.count(b"[") > MAX_DEPTH:
        level = [value] if isinstance(value, dict | list) else []
        for _ in range(MAX_DEPTH):
            inside = (each.values() if type(each) is dict else each for each in level)
            level = [v for values in inside for v in values if type(v) in (dict, list)]
            if not level:
                return value
        raise TooDeepError(_TOO_DEEP)
    return value
