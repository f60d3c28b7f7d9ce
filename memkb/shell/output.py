"""Quick judgements on one call's output, without the gate. Hooks import this after every command."""

from __future__ import annotations

import re

from memkb.shell import signature

# Words with which a program refuses the way that it was called.
REFUSALS = (
    "not found",
    "no such",
    "unknown",
    "unrecogni",
    "invalid",
    "illegal",
    "unexpected arg",
    "not recogni",
    "no module",
    "missing script",
    "no matches found",
    "not defined",
    "is not a",
    "no rule to make",
)
# What is kept of each end of a long output.
_END_CHARS = 3000
_END_LINES = 15
# With one of these in a line, a command may have been skipped, or its error sent elsewhere.
_HIDES_ERRORS = ("||", "2>", "&>", "|&", "then ", " & ")
_FRAMED_ERROR = (
    r"(?m)^(?P<speaker>\S[^\n]*?): *[^\n]*\r?\n"  # Get-Item: run.ps1:2
    r" *Line \|\r?\n"
    r"(?: *\d+ \|.*\n)+"  # the command, with its line numbers
    r"(?P<message>(?: +\|.*\n?)+)"  # a row of tildes, and then the message
)


def unframed(output: str) -> str:
    """An output with one plain line for each error that PowerShell 7 has drawn in a frame."""
    if "Line |" not in output:
        return output
    return re.sub(_FRAMED_ERROR, _as_one_line, output)


def _as_one_line(framed: re.Match[str]) -> str:
    parts = []
    for row in framed["message"].splitlines():
        text = row.partition("|")[2].strip()
        if text.strip("~ "):
            parts.append(text)
    return f"{framed['speaker']}: {' '.join(parts)}\n"


def complaints(output: str) -> list[str]:
    """The lines at the head and the tail of an output that sound like errors."""
    if len(output) > 2 * _END_CHARS:
        output = f"{output[:_END_CHARS]}\n{output[-_END_CHARS:]}"
    if not signature.sounds_wrong(output):
        return []
    lines = output.replace("\r", "\n").split("\n")
    found = [line for line in lines if signature.sounds_wrong(line)]
    if len(found) > 2 * _END_LINES:
        return found[:_END_LINES] + found[-_END_LINES:]
    return found


def refusals(lines: list[str]) -> list[str]:
    """The complaints that are about how a command was called."""
    return [line for line in lines if _is_refusal(line)]


def _is_refusal(line: str) -> bool:
    lower = line.lower()
    return any(cue in lower for cue in REFUSALS)


def is_clean(command: str, failed: bool, lines: list[str]) -> bool:
    """Did the call plainly run and work? `lines` are the complaints in its output."""
    if failed:
        return False
    # Errors that are merged into the output are still there to be seen.
    line = command.replace("2>&1 | tail", "|").replace("2>&1 | head", "|")
    line = line.strip().removesuffix("2>&1")
    if line.endswith("&") or any(sign in line for sign in _HIDES_ERRORS):
        return False
    # The status is only the last command's, so a complaint may tell of another's failure.
    return not (lines and has_several_commands(line))


def has_several_commands(line: str) -> bool:
    """Might a later command's exit status hide an earlier one's?"""
    return "|" in line or ";" in line or "\n" in line
