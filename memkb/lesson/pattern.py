"""A lesson's regular expressions. Anyone may have written one, so each runs under a deadline."""

from __future__ import annotations

import math
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEADLINE = 0.1  # seconds for one search
MAX_CHARS = 1000
_MAX_COPIES = 10_000  # counted repeats are unrolled when compiled, which has no deadline
_compiled: dict[str, Any] = {}


def problem(pattern: str) -> str:
    """Why a text cannot serve as a pattern, if it cannot."""
    if len(pattern) > MAX_CHARS:
        return f"it is longer than the limit of {MAX_CHARS} characters"
    counts = (max(1, int(count)) for count in re.findall(r"\{(\d+)", pattern))
    if math.prod(counts) > _MAX_COPIES:
        return "its repeat counts are too large"
    import regex

    try:
        _parsed(pattern)
        regex.compile(pattern)
    except (re.error, regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"it is no regular expression ({error})"
    return ""


def search(pattern: str, text: str) -> tuple[int, int] | None:
    """Where the pattern first matches. Raises TimeoutError past the deadline."""
    if pattern not in _compiled:
        import regex  # `re` cannot be interrupted

        _compiled[pattern] = regex.compile(pattern, regex.MULTILINE)
    found = _compiled[pattern].search(text, timeout=DEADLINE)
    return found.span() if found else None


def matches(pattern: str, text: str) -> bool:
    """`search`, with a no past the deadline."""
    try:
        return search(pattern, text) is not None
    except TimeoutError:
        return False


def needles(pattern: str) -> list[str]:
    """Texts in lower case, of which whatever matches holds one. Finding these is far cheaper."""
    return _needles(_parsed(pattern))


def _parsed(pattern: str) -> Any:
    import warnings
    from re import _parser  # type: ignore[attr-defined]

    with warnings.catch_warnings(action="ignore"):  # of syntax that may change its meaning
        return _parser.parse(pattern)


def _needles(parts: Any) -> list[str]:
    choices, run = [[""]], ""
    for operator, value in parts:
        if operator.name == "LITERAL" and chr(value).isascii():
            run += chr(value).lower()
            choices.append([run])
            continue
        run = ""
        if operator.name == "SUBPATTERN" or (operator.name.endswith("_REPEAT") and value[0]):
            choices.append(_needles(value[-1]))
        elif operator.name == "BRANCH":
            choices.append([needle for branch in value[1] for needle in _needles(branch)])
    return sorted(set(max(choices, key=lambda needles: min(map(len, needles)))))
