"""The few lines of a failed call's output that say what went wrong."""

import re
from collections.abc import Sequence
from enum import IntEnum

from memkb.lesson import diagnosis
from memkb.util.homes import SETTLED
from memkb.util.redact import redact

_LINE_CHARS = 300
_WHOLE = 500  # characters up to which an output is kept as it is
_KEPT_LINES = 7
_EDGE = 1500  # characters at each end of a long output in which errors are looked for
_WRAPPER = re.compile(
    r"(?i)(?:script|command|task|job|hook|build|process)\b.{0,80}\b(?:failed|exited)\b(?!.*: \w)|ELIFECYCLE|\*\*\*"
    r"|^Traceback|exit (?:code|status)\b|complete log of|^\W*\w*(?:fail(?:ed|ure)?|errors?)\W*$"
    r"|failed to push some refs|^\W*\[failed\]|\[failed\]$|\bskipped because"
)
_QUOTED = re.compile(
    r"\d+ *[|:\t-]|[+>#$|] |at \S|File \"|\S+\.\w+[:-]\d+[:-](?:\t| {2})|throw |raise "
)
_FINDING = re.compile(r"(?m)^\S+\.\w+[:(]\d+[\d:,)]* \S.*")  # a linter's line need not sound wrong
_START_UP_FILE = re.compile(r"\S*\.(?:\w*rc|\w*profile|zshenv|zlogin)\b\S*:")
_PROGRESS = re.compile(
    r"(?i)\W*(?:started|skipped|completed|info|debug|notice)\]|(?:ok|pass|\?|✓|✔)\s"
)
_PLAIN = re.compile(
    r"(?i)\b(?:error|fatal|fail|cannot|can't|could not|unable|denied"
    r"|not found|no such|invalid|unknown|refus)"
)


class Rank(IntEnum):
    """How surely a line is the error."""

    NONE = 0
    WRAPPER = 1
    FAINT = 2  # it holds a word such as "not" or "already"
    PLAIN = 3
    ANNOUNCED = 4


def is_wrapper(line: str) -> bool:
    """It says that something failed, and not why."""
    return _WRAPPER.search(line) is not None


def is_quoted(line: str) -> bool:
    """As a search, a diff or a numbered listing prints a file's line."""
    return re.match(r"\S+\.\w+[:-]\d+[:-](?!\d)|\d+[:\t-]|[+>#] ", line) is not None


def head(text: str, size: int) -> str:
    """The start of a text. It is redacted before it is cut, as half a secret is not recognised."""
    return text if len(text) <= size else redact(text[: 2 * size], SETTLED)[: size - 1] + "…"


def _rank(line: str, sure: Sequence[str]) -> Rank:
    """Wrappers, quoted source, progress reports and a broken profile's line all pose as the error."""
    if _START_UP_FILE.match(line) or _QUOTED.match(line) or _PROGRESS.match(line):
        return Rank.NONE
    if is_wrapper(line) or line.lower().startswith(("warn", "hint:", "note:", "usage:")):
        return Rank.WRAPPER
    if line in sure or diagnosis.ANNOUNCED.search(line):
        return Rank.ANNOUNCED
    return Rank.PLAIN if _PLAIN.search(line) or _FINDING.match(line) else Rank.FAINT


def _complaints(output: str) -> list[str]:
    text = output if len(output) <= 2 * _EDGE else f"{output[:_EDGE]}\n{output[-_EDGE:]}"
    lines = {*diagnosis.complaining_lines(text), *map(str.strip, _FINDING.findall(text))}
    return sorted(lines, key=lambda line: (text.find(line), line))


def _lines(text: str) -> list[str]:
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line and _rank(line, ()) != Rank.NONE]


def of_failure(output: str, sure: Sequence[str], is_mixed: bool) -> tuple[list[str], str]:
    """The likeliest error lines, and what to keep of the output.

    `sure` are lines known to be errors. A `mixed` output also holds the text of files.
    """
    if "PRIVATE KEY" in output:  # its lines could not be recognised apart
        output = redact(output, SETTLED)
    lines = list(dict.fromkeys([*sure[:10], *_complaints(output)]))
    ranks = {line: _rank(line[:_LINE_CHARS], sure) for line in lines[:20] + lines[20:][-20:]}
    least = Rank.ANNOUNCED if is_mixed else Rank.WRAPPER
    best = sorted((line for line in ranks if ranks[line] >= least), key=lambda line: -ranks[line])
    if best and ranks[best[0]] >= Rank.PLAIN:
        best = [line for line in best if ranks[line] != Rank.FAINT]
    errors = [head(line, _LINE_CHARS) for line in best[:3]]
    if len(output) <= _WHOLE and not is_mixed:
        return errors, output.strip()
    near = []
    if best and ranks[best[0]] > Rank.WRAPPER and not is_mixed:  # a hint often follows the error
        near = _lines(output.partition(best[0])[2][:600])[:2]
    elif not is_mixed:  # nothing names the error, so the last words must do
        near = _lines(output[-600:].partition("\n")[2])[-5:]
    kept = list(dict.fromkeys([*best[:1], *near, *best[1:]]))[:_KEPT_LINES]
    return errors, "\n".join(head(line, _LINE_CHARS) for line in kept)
