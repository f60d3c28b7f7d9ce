"""Does a trigger fit a command? Hooks, replay, the gate and `check` all ask here."""

from __future__ import annotations

import os

from memkb.shell.output import refusals
from memkb.shell.words import holds, is_short, rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memkb.lesson.model import Trigger
    from memkb.shell.parse import Step

_BREAKS = str.maketrans(dict.fromkeys(";&|(", "\n"))


def needs(trigger: Trigger) -> list[str]:
    """Texts that a line must hold for the trigger to fit. A short flag may be in a cluster."""
    flags = (word[1] if is_short(word) else word for word in trigger.get("has", ()))
    return [trigger["program"], *trigger.get("args", ()), *flags, *trigger.get("unquoted", ())]


def key_word(trigger: Trigger) -> str:
    """The most telling word that every fitting line has among its `rough_words`."""
    flags = [word for word in trigger.get("has", ()) if not is_short(word)]
    choices = [*flags, *reversed(trigger.get("args", ())), trigger["program"]]
    return next((word for word in choices if rough_words(word) == {word}), trigger["program"])


def _leads(words: list[str], args: list[str]) -> bool:
    """Do the arguments start so, past flags and what may be their values (`-n prod get`)?"""
    wanted = list(args)
    for before, word in zip(["", *words], words, strict=False):
        if wanted and word == wanted[0]:
            del wanted[0]
        elif word[:1] not in ("-", "+") and (before[:1] != "-" or "=" in before):
            break
    return not wanted


def _expands(raw: str, start: str) -> bool:
    bare = raw.startswith(start) and not any(quote in raw for quote in "'\"\\")
    return bare and (raw[0] == "=" or any(wild in raw for wild in "*?["))


def _folder(step: Step, cwd: str | None, root: str) -> str | None:
    """Where a step runs, relative to the repository; None if that cannot be told."""
    if cwd is None or step.cd[:1] in ("$", "~"):
        return None
    folder = os.path.normpath(os.path.join(root, cwd, step.cd))
    inside = (folder + os.sep).startswith(os.path.normpath(root) + os.sep)
    return os.path.relpath(folder, root).replace(os.sep, "/") if inside else None


def fits(
    trigger: Trigger,
    steps: list[Step],
    cwd: str | None = ".",
    root: str = "/repository",
    installed: Callable[[str], bool] = lambda program: False,
) -> Step | None:
    """The first step that would fail as the trigger says. `cwd` is relative to `root`."""
    program, args = trigger["program"], trigger.get("args", [])
    if trigger.get("missing"):
        return _unfound(program, steps, installed)
    for outer in steps:
        for step in outer.layers:
            words = step.words[1:]
            options = words[: words.index("--")] if "--" in words else words
            if (
                step.program == program
                and _leads(words, args)
                and all(holds(options, word) for word in trigger.get("has", ()))
                and not any(holds(step.prefix + step.words, w) for w in trigger.get("lacks", ()))
                and all(any(_expands(r, w) for r in step.raw) for w in trigger.get("unquoted", ()))
                and ("cwd" not in trigger or trigger["cwd"] == _folder(step, cwd, root))
                and "--help" not in words
            ):
                return step
    return None


def _unfound(program: str, steps: list[Step], installed: Callable[[str], bool]) -> Step | None:
    """A bare use of the program, with nothing before it that could supply it or test for it."""
    for step in steps:
        changes_path = any(word.startswith("PATH=") for word in step.prefix + step.words[1:])
        prepares = {"install", "activate", "use", "load"} & set(step.words[1:3])
        probes = step.program in ("which", "command", "type", "hash") and program in step.words
        if changes_path or probes or step.program in ("source", ".", "eval", "alias"):
            return None
        if step.words[0] == program:
            return None if installed(program) else step
        if prepares:
            return None
    return None


def roughly_fits(trigger: Trigger, line: str) -> bool:
    """`fits` without parsing: good enough to count a run of a working form, never to block one."""
    for part in line.partition("<<")[0].translate(_BREAKS).split("\n"):
        words = part.split()
        while words and (
            "=" in words[0] or words[0] in ("timeout", "time", "env") or words[0][0].isdigit()
        ):
            del words[0]
        if words and words[0].rpartition("/")[2] == trigger["program"]:
            has = all(holds(words, word) for word in trigger.get("has", ()))
            if (
                _leads(words[1:], trigger.get("args", []))
                and has
                and not any(holds(words, w) for w in trigger.get("lacks", ()))
            ):
                return True
    return False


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
        said = {word.strip(":,.‘’“”").lstrip("-") for word in rough_words(line)}
        if wanted & said or (form.get("unquoted") and any(word[:-1] in line for word in words)):
            return True
        if not words and _is_absent(form["program"], line):
            return True
    return False


def breaks(form: Trigger, lines: list[str]) -> bool:
    """Has a lesson's working form itself been refused? A failing test or a wrong path has not."""
    about_form = [line for line in lines if "no such file" not in line.lower()]
    return blames(form, about_form) or blames({"program": form["program"]}, lines)
