"""Quick judgements on one call's output, without the gate. Hooks import this after every command."""

from __future__ import annotations

import re

from memkb.shell import signature

REFUSALS = (
    *("not found", "no such", "unknown", "unrecogni", "invalid", "illegal", "unexpected arg"),
    *(
        "not recogni",
        "no module",
        "missing script",
        "no matches found",
        "not defined",
        "is not a",
        "no rule to make",
    ),
)


def unframed(output: str) -> str:
    """PowerShell 7 draws the command's line into an error, and wraps its message. This gives one line."""
    if "Line |" not in output:
        return output

    def one_line(found: re.Match[str]) -> str:
        parts = (part.partition("|")[2].strip() for part in found[2].splitlines())
        return f"{found[1]}: {' '.join(part for part in parts if part.strip('~ '))}\n"

    return re.sub(
        r"(?m)^(\S[^\n]*?): *[^\n]*\r?\n *Line \|\r?\n(?: *\d+ \|.*\n)+((?: +\|.*\n?)+)",
        one_line,
        output,
    )


def complaints(output: str) -> list[str]:
    """The lines at the head and the tail of an output that sound like errors."""
    ends = output if len(output) <= 6000 else f"{output[:3000]}\n{output[-3000:]}"
    if not signature.sounds_wrong(ends):
        return []
    lines = [line for line in ends.replace("\r", "\n").split("\n") if signature.sounds_wrong(line)]
    return lines[:15] + lines[15:][-15:]


def refusals(lines: list[str]) -> list[str]:
    """The complaints that are about how a command was called."""
    return [line for line in lines if any(cue in line.lower() for cue in REFUSALS)]


def is_clean(command: str, failed: bool, lines: list[str]) -> bool:
    """Did the call plainly run and work? Not if the line could have skipped it or hidden its error."""
    line = (
        command.replace("2>&1 | tail", "|").replace("2>&1 | head", "|").strip().removesuffix("2>&1")
    )
    doubtful = any(
        mark in line for mark in ("||", "2>", "&>", "|&", "then ", " & ")
    ) or line.endswith("&")
    return not (failed or doubtful or (lines and any(mark in line for mark in "|;\n")))
