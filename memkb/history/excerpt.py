"""The few lines of a failed call's output that say what went wrong."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from memkb.lesson import diagnosis
from memkb.util.homes import SETTLED
from memkb.util.redact import redact

_LINE_CHARS = 300
_WHOLE = 500  # characters up to which an output is kept as it is
_KEPT_LINES = 7
_KEPT_ERRORS = 3
_SURE_LINES = 10  # of those that are known to be errors, the first are ranked
_RANKED_LINES = 20  # at each end of all that may be the error
_NEAR_CHARS = 600  # after the error or at the end, from which more lines are kept
_HINT_LINES = 2
_LAST_LINES = 5
_EDGE = 1500  # characters at each end of a long output in which errors are looked for
_WRAPPER = re.compile(
    r"(?i)(?:script|command|task|job|hook|build|process)\b.{0,80}\b(?:failed|exited)\b(?!.*: \w)|ELIFECYCLE|\*\*\*"
    r"|^Traceback|exit (?:code|status)\b|complete log of|^\W*\w*(?:fail(?:ed|ure)?|errors?)\W*$"
    r"|failed to push some refs|^\W*\[failed\]|\[failed\]$|\bskipped because"
)
# A line of source, of a diff or of a stack trace, which an error only shows.
_QUOTED = re.compile(
    r"\d+ *[|:\t-]|[+>#$|] |at \S|File \"|\S+\.\w+[:-]\d+[:-](?:\t| {2})|throw |raise "
)
# A linter's line names a place, and need not sound wrong.
_FINDING = re.compile(r"(?m)^\S+\.\w+[:(]\d+[\d:,)]* \S.*")
_START_UP_FILE = re.compile(r"\S*\.(?:\w*rc|\w*profile|zshenv|zlogin)\b\S*:")
_PROGRESS = re.compile(
    r"(?i)\W*(?:started|skipped|completed|info|debug|notice)\]|(?:ok|pass|\?|✓|✔)\s"
)
_PLAIN = re.compile(
    r"(?i)\b(?:error|fatal|fail|cannot|can't|could not|unable|denied"
    r"|not found|no such|invalid|unknown|refus)"
)


class Excerpt(NamedTuple):
    errors: list[str]  # the likeliest first
    output: str


class Rank(IntEnum):
    """How surely a line is the error."""

    NONE = 0
    WRAPPER = 1
    FAINT = 2  # it holds a word such as "not" or "already"
    PLAIN = 3
    ANNOUNCED = 4


def is_wrapper(line: str) -> bool:
    """Does it say that something failed, and not why?"""
    return _WRAPPER.search(line) is not None


def is_quoted(line: str) -> bool:
    """Is it a file's line, as a search, a diff or a numbered listing prints one?"""
    return re.match(r"\S+\.\w+[:-]\d+[:-](?!\d)|\d+[:\t-]|[+>#] ", line) is not None


def head(text: str, size: int) -> str:
    """The start of a text. It is redacted before it is cut, as half a secret is not recognised."""
    if len(text) <= size:
        return text
    return redact(text[: 2 * size], SETTLED)[: size - 1] + "…"


def _rank(line: str, sure: Sequence[str]) -> Rank:
    """Wrappers, quoted source, progress reports and a broken profile's line all pose as the error."""
    if _START_UP_FILE.match(line) or _QUOTED.match(line) or _PROGRESS.match(line):
        return Rank.NONE
    if is_wrapper(line) or line.lower().startswith(("warn", "hint:", "note:", "usage:")):
        return Rank.WRAPPER
    if line in sure or diagnosis.ANNOUNCED.search(line):
        return Rank.ANNOUNCED
    if _PLAIN.search(line) or _FINDING.match(line):
        return Rank.PLAIN
    return Rank.FAINT


def _complaints(text: str) -> list[str]:
    """The lines that sound wrong or that a linter may have printed, in their order."""
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    lines = {*diagnosis.complaining_lines(text), *map(str.strip, _FINDING.findall(text))}
    return sorted(lines, key=lambda line: (text.find(line), line))


def _own_lines(text: str) -> list[str]:
    """The lines that the tool itself has to say."""
    lines = [line.strip() for line in text.split("\n")]
    return [line for line in lines if line and _rank(line, ()) != Rank.NONE]


def _ranks(output: str, sure: Sequence[str]) -> dict[str, Rank]:
    lines = list(dict.fromkeys([*sure[:_SURE_LINES], *_complaints(output)]))
    if len(lines) > 2 * _RANKED_LINES:
        lines = lines[:_RANKED_LINES] + lines[-_RANKED_LINES:]
    return {line: _rank(line[:_LINE_CHARS], sure) for line in lines}


def _likeliest(ranks: dict[str, Rank], is_mixed: bool) -> list[str]:
    # Amid the text of files, only a line that announces an error can be trusted to be one.
    least = Rank.ANNOUNCED if is_mixed else Rank.WRAPPER
    lines = [line for line, rank in ranks.items() if rank >= least]
    lines.sort(key=ranks.__getitem__, reverse=True)
    if lines and ranks[lines[0]] >= Rank.PLAIN:
        return [line for line in lines if ranks[line] != Rank.FAINT]
    return lines


def _surroundings(output: str, best: list[str], ranks: dict[str, Rank]) -> list[str]:
    # A hint often follows the error.
    if best and ranks[best[0]] > Rank.WRAPPER:
        after = output.partition(best[0])[2]
        return _own_lines(after[:_NEAR_CHARS])[:_HINT_LINES]
    # Nothing names the error, so the last whole lines must do.
    tail = output[-_NEAR_CHARS:].partition("\n")[2]
    return _own_lines(tail)[-_LAST_LINES:]


def of_failure(output: str, sure: Sequence[str], is_mixed: bool) -> Excerpt:
    """The likeliest error lines, and what to keep of the output.

    `sure` are lines known to be errors. A mixed output also holds the text of files.
    """
    # The lines of a key could not be recognised once they were apart.
    if "PRIVATE KEY" in output:
        output = redact(output, SETTLED)
    ranks = _ranks(output, sure)
    best = _likeliest(ranks, is_mixed)
    errors = [head(line, _LINE_CHARS) for line in best[:_KEPT_ERRORS]]
    if is_mixed:
        lines = best
    elif len(output) <= _WHOLE:
        return Excerpt(errors, output.strip())
    else:
        lines = [*best[:1], *_surroundings(output, best, ranks), *best[1:]]
    kept = list(dict.fromkeys(lines))[:_KEPT_LINES]
    return Excerpt(errors, "\n".join(head(line, _LINE_CHARS) for line in kept))
