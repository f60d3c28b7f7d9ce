"""Quick judgements on one call's output, without the gate. Hooks import this after every command."""

from __future__ import annotations

from memkb import signature, trigger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.model import Trigger

_REFUSALS = (
    *("not found", "no such", "unknown", "unrecogni", "invalid", "illegal", "unexpected arg"),
    *("not recogni", "no module", "missing script", "no matches found", "not defined", "is not a"),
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
    return [line for line in lines if any(cue in line.lower() for cue in _REFUSALS)]


def blames(form: Trigger, lines: list[str]) -> bool:
    """Does some line refuse the very word that makes this form what it is?"""
    words = (
        form.get("has") or form.get("unquoted") or form.get("args", [])[-1:] or [form["program"]]
    )
    wanted = {word.lstrip("-=") for word in words}
    for line in refusals(lines):
        said = {word.strip(":,.‘’“”").lstrip("-") for word in trigger.rough_words(line)}
        if wanted & said or (form.get("unquoted") and any(word[:-1] in line for word in words)):
            return True
    return False


def breaks(form: Trigger, lines: list[str]) -> bool:
    """Has a lesson's working form itself been refused? A failing test is no such thing."""
    gone = ("not found", "no such file", "not recogni")
    name = form["program"]
    return blames(form, lines) or any(
        f"{name}:" in line or f": {name}" in line[-len(name) - 30 :]
        for line in lines
        if any(cue in line.lower() for cue in gone)
    )


def is_clean(command: str, failed: bool, lines: list[str]) -> bool:
    """Did the call plainly work? Not if the line could have swallowed an error."""
    muffled = "||" in command or "2>/dev/null" in command.replace("> /", ">/") or "&>" in command
    return not (failed or muffled or (lines and any(mark in command for mark in "|;\n")))
