"""A lesson's regular expressions. Hooks import this.

Anyone may have written one, so each runs under a deadline. That takes the `regex` package, as `re`
cannot be interrupted. It is slow to load, and so is loaded only for a pattern that has to run.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEADLINE = 0.1  # seconds for one search
MAX_CHARS = 1000
_MAX_COPIES = 10_000  # counted repeats are unrolled when compiled, which has no deadline
_REPEAT_COUNT = r"\{(\d+)"
_compiled: dict[str, Any] = {}


def problem(pattern: str) -> str:
    """Why a text cannot serve as a pattern, if it cannot."""
    if len(pattern) > MAX_CHARS:
        return f"it is longer than the limit of {MAX_CHARS} characters"
    copies = 1
    for count in re.findall(_REPEAT_COUNT, pattern):
        copies *= max(1, int(count))
    if copies > _MAX_COPIES:
        return "its repeat counts are too large"
    import regex

    try:
        # `needles` reads it with the parser of `re`, so both packages must accept it.
        _parsed(pattern)
        regex.compile(pattern)
    except (re.error, regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"it is no regular expression ({error})"
    return ""


def search(pattern: str, text: str) -> tuple[int, int] | None:
    """The span of a pattern's first match. Raises TimeoutError past the deadline."""
    if pattern not in _compiled:
        import regex

        _compiled[pattern] = regex.compile(pattern, regex.MULTILINE)
    found = _compiled[pattern].search(text, timeout=DEADLINE)
    return found.span() if found else None


def matches(pattern: str, text: str) -> bool:
    """Does a pattern match somewhere in a text? Past the deadline, the answer is no."""
    try:
        return search(pattern, text) is not None
    except TimeoutError:
        return False


def needles(pattern: str) -> list[str]:
    """Texts in lower case, of which whatever matches holds one. Finding these is far cheaper."""
    return _needles(_parsed(pattern))


def most_telling(choices: list[list[str]]) -> list[str]:
    """Of some lists of needles, the one that rules out the most: its shortest text is longest."""
    return max(choices, key=lambda texts: min(map(len, texts)))


def _parsed(pattern: str) -> Any:
    import warnings
    from re import _parser  # type: ignore[attr-defined]

    # The parser warns of syntax that may change its meaning in a later Python.
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(pattern)


def _needles(parts: Any) -> list[str]:
    """The needles of a parsed sequence. Every part must match, so any one part's needles serve."""
    # Every text holds the empty needle, which serves when nothing better does.
    choices = [[""]]
    literal = ""
    for operator, value in parts:
        if operator.name == "LITERAL" and chr(value).isascii():
            literal += chr(value).lower()
            choices.append([literal])
        else:
            literal = ""
            choices.append(_needles_within(operator.name, value))
    return sorted(set(most_telling(choices)))


def _needles_within(operator: str, value: Any) -> list[str]:
    """The needles of a group, a repeat or a choice."""
    if operator == "SUBPATTERN":
        *_, group = value
        return _needles(group)
    if operator.endswith("_REPEAT"):
        least, _, repeated = value
        if least > 0:
            return _needles(repeated)
    if operator == "BRANCH":
        _, branches = value
        found = []
        for branch in branches:
            found += _needles(branch)
        return found
    return [""]
