"""Quick judgements on one call's output, without the gate. Hooks import this after every command."""

from __future__ import annotations

from memkb import signature, trigger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.model import Trigger

_REFUSALS = (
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


def _is_absent(program: str, line: str) -> bool:
    said = (
        f"{program}: command not found",
        f"{program}: No such file",
        f"{program}: not found",
        f"'{program}' is not recognized",
    )
    return any(words in line for words in said) or line.rstrip().endswith(
        (f"not found: {program}", f"/{program}")
    )


def blames(form: Trigger, lines: list[str]) -> bool:
    """Does some line refuse the very word that makes this form what it is?"""
    words = form.get("has") or form.get("unquoted") or form.get("args", [])[-1:]
    wanted = {word.lstrip("-=") for word in words}
    for line in refusals(lines):
        said = {word.strip(":,.‘’“”").lstrip("-") for word in trigger.rough_words(line)}
        if wanted & said or (form.get("unquoted") and any(word[:-1] in line for word in words)):
            return True
        if not words and _is_absent(form["program"], line):
            return True
    return False


def breaks(form: Trigger, lines: list[str]) -> bool:
    """Has a lesson's working form itself been refused? A failing test or a wrong path has not."""
    about_form = [line for line in lines if "no such file" not in line.lower()]
    return blames(form, about_form) or blames({"program": form["program"]}, lines)


def is_clean(command: str, failed: bool, lines: list[str]) -> bool:
    """Did the call plainly run and work? Not if the line could have skipped it or hidden its error."""
    line = (
        command.replace("2>&1 | tail", "|").replace("2>&1 | head", "|").strip().removesuffix("2>&1")
    )
    doubtful = any(
        mark in line for mark in ("||", "2>", "&>", "|&", "then ", " & ")
    ) or line.endswith("&")
    return not (failed or doubtful or (lines and any(mark in line for mark in "|;\n")))
