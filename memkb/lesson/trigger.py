"""Does a trigger fit a call? Hooks, backtests, the gate and `check` all ask here."""

from __future__ import annotations

import re

from memkb.lesson import pattern
from memkb.lesson.action import KINDS, SHELL, kind_of, locate
from memkb.shell import marks
from memkb.shell.output import refusals
from memkb.shell.words import (
    blank_quotations,
    has_clusters,
    holds,
    is_absolute,
    is_short,
    rough_words,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from memkb.lesson.action import Action
    from memkb.lesson.model import Card, Trigger
    from memkb.shell.step import Step

_BREAKS = str.maketrans(dict.fromkeys(";&|(", "\n"))


def needs(trigger: Trigger) -> list[str]:
    """Texts that a line must hold for the trigger to fit. A short flag may be in a cluster."""
    flags = (word[1] if is_short(word) else word for word in trigger.get("has", ()))
    words = [*trigger.get("args", ()), *flags, *trigger.get("unquoted", ())]
    return [trigger.get("program", ""), *words]


def key_word(trigger: Trigger) -> str:
    """For a trigger with a program: the most telling of the `rough_words` of every fitting line."""
    flags = [word for word in trigger.get("has", ()) if not is_short(word)]
    choices = [*flags, *reversed(trigger.get("args", ())), trigger["program"]]
    return next((word for word in choices if rough_words(word) == {word}), trigger["program"])


def conditions(trigger: Trigger) -> list[list[str]]:
    """Lists of texts. The haystack of every fitting action holds one text of each."""
    choices = [[text.lower()] for text in needs(trigger)]
    if "matches" in trigger:
        choices.append(pattern.needles(trigger["matches"]))
    choices += [marks.NEEDLES[mark] for mark in trigger.get("marks", ())]
    if "paths" in trigger:
        choices.append([_longest_word(glob) for glob in trigger["paths"]])
    if (tool := trigger.get("tool", SHELL)) not in KINDS:
        choices.append([_longest_word(_plain_name(tool).replace("_", "/"))])
    return choices


def needles(trigger: Trigger) -> list[str]:
    """The most telling of its `conditions`."""
    return max(conditions(trigger), key=lambda texts: min(map(len, texts)))


def _longest_word(glob: str) -> str:
    return max(re.split(r"[/*?]", glob.lower()), key=len)


def describe(trigger: Trigger) -> str:
    """What it asks of a call, in a line for people."""
    words = [trigger.get("tool", ""), trigger.get("program", "")]
    words += [*trigger.get("args", ()), *trigger.get("has", ()), *trigger.get("unquoted", ())]
    conditions = {
        "with": " and ".join(trigger.get("marks", ())),
        "without": " ".join(trigger.get("lacks", ())),
        "on": " or ".join(trigger.get("paths", ())),
        "matching": trigger.get("matches", ""),
        "in": trigger.get("cwd", ""),
        "inside": trigger.get("inside", ""),
        "under": trigger.get("shell", ""),
    }
    words += [f"{word} {value}" for word, value in conditions.items() if value]
    return " ".join(filter(None, words))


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


def _plain_name(tool: str) -> str:
    """Clients join an MCP server's name to its tool's in different ways."""
    return re.sub(r"[^a-z0-9*]+", "_", tool.lower()).removeprefix("mcp_")


def _wildcards_fit(glob: str, name: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(name, glob.replace("[", "[[]"))  # `[id]` is a common name of a folder


def is_tool(wanted: str, tool: str) -> bool:
    if wanted in KINDS:
        return kind_of(tool) == wanted
    return _wildcards_fit(_plain_name(wanted), _plain_name(tool))


def _glob_fits(glob: str, path: str) -> bool:
    """`*` stays within one folder's name, and `**` stands for any number of folders."""
    names = path.split("/")
    reached = {0}
    for part in glob.split("/"):
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and _wildcards_fit(part, names[n])}
    return len(names) in reached


def _is_on(trigger: Trigger, paths: Iterable[str]) -> bool:
    """A glob that fits a folder fits all that is in it."""
    if "paths" not in trigger:
        return True
    return any(_glob_fits(f"{glob}/**", path) for path in paths for glob in trigger["paths"])


def _is_in(trigger: Trigger, folder: str) -> bool:
    if "cwd" not in trigger or trigger["cwd"] == folder:
        return True
    is_subfolder = folder != "." and not (is_absolute(folder) or folder.startswith(".."))
    return is_subfolder and _glob_fits(trigger["cwd"], folder)


def _match(trigger: Trigger, text: str) -> tuple[int, int] | None:
    if "matches" not in trigger:
        return 0, 0
    seen = blank_quotations(text) if trigger.get("outside_quotes") else text
    return pattern.search(trigger["matches"], seen)


def _matches(trigger: Trigger, text: str) -> bool:
    return _match(trigger, text) is not None


def _has_words(trigger: Trigger, step: Step) -> bool:
    words = step.words[1:]
    options = words[: words.index("--")] if "--" in words else words
    return (
        step.program == trigger["program"]
        and _leads(words, trigger.get("args", []))
        and all(holds(options, word, has_clusters(step.program)) for word in trigger.get("has", ()))
        and not any(holds(step.prefix + step.words, word) for word in trigger.get("lacks", ()))
        and all(any(_expands(r, word) for r in step.raw) for word in trigger.get("unquoted", ()))
        and "--help" not in words
    )


def _is_at(trigger: Trigger, step: Step, cwd: str, line: str) -> bool:
    """Does it run in the trigger's folder, on its paths, and with its marks?"""
    folder = locate(step.cd, cwd)
    paths = (locate(word, folder) for word in (*step.words, *step.targets))
    is_marked = all(marks.has(mark, step, folder, line) for mark in trigger.get("marks", ()))
    return is_marked and _is_in(trigger, folder) and _is_on(trigger, paths)


def fitting_step(
    trigger: Trigger, steps: list[Step], cwd: str = ".", line: str = ""
) -> Step | None:
    """For a trigger with a program: the first simple command that it fits."""
    for outer in steps:
        for step in outer.layers:
            is_fit = _has_words(trigger, step) and _is_at(trigger, step, cwd, line)
            if is_fit and _matches(trigger, step.text):
                return step
    return None


def is_about(trigger: Trigger, step: Step, action: Action) -> bool:
    """Of a line that a trigger fits: is this the command that makes it fit?"""
    if "program" not in trigger:
        folder = locate(step.cd, action.cwd)
        has_marks = all(marks.has(m, step, folder, action.text) for m in trigger.get("marks", ()))
        return has_marks and _matches(trigger, step.text)
    if trigger.get("missing"):
        return trigger["program"] in (*step.prefix, step.words[0])
    return fitting_step(trigger, [step], action.cwd, action.text) is not None


def _fits_line(trigger: Trigger, action: Action) -> bool:
    """With no program, a pattern sees the whole line, and `cwd` is where its match would run."""
    span = _match(trigger, action.text)
    if span is None:
        return False
    if trigger.keys() & {"paths", "marks"}:
        return any(_is_at(trigger, step, action.cwd, action.text) for step in action.steps)
    if "cwd" not in trigger:
        return True
    folder, done = action.cwd, 0
    for step in action.steps:
        done = action.text.find(step.text, done) + len(step.text)
        folder = locate(step.cd, action.cwd)
        if done > span[0]:
            break
    return _is_in(trigger, folder)


def _is_never_there(name: str) -> bool:
    return False


def _has_nested_folder(trigger: Trigger, action: Action, is_there: Callable[[str], bool]) -> bool:
    """`tests/a.py` is right in `tests/e2e`, if that has a folder `tests` of its own."""
    for step in action.steps if "root-path" in trigger.get("marks", ()) else ():
        folder = locate(step.cd, action.cwd)
        if (name := marks.root_path(step, folder)) and is_there(f"./{folder}/{name}"):
            return True
    return False


def _fits_command(trigger: Trigger, action: Action, is_there: Callable[[str], bool]) -> bool:
    if action.shell and trigger.get("shell", action.shell) != action.shell:
        return False
    if trigger.get("sandboxed") and action.is_elevated:
        return False
    if not all(marks.may_have(mark, action.text, action.cwd) for mark in trigger.get("marks", ())):
        return False
    if "program" not in trigger:
        return _fits_line(trigger, action) and not _has_nested_folder(trigger, action, is_there)
    if not all(text in action.text for text in needs(trigger)):
        return False
    if "inside" in trigger:
        sent = [s for s in action.steps_elsewhere if _wildcards_fit(trigger["inside"], s.inside)]
        return fitting_step(trigger, sent) is not None
    if trigger.get("missing"):
        program = trigger["program"]
        return not is_there(program) and _is_used_bare(program, action.steps)
    return fitting_step(trigger, action.steps, action.cwd, action.text) is not None


def holds_for(
    trigger: Trigger, action: Action, is_there: Callable[[str], bool] = _is_never_there
) -> bool:
    """`fits`, but a pattern that is past its deadline raises TimeoutError."""
    if not is_tool(trigger.get("tool", SHELL), action.tool):
        return False
    if trigger.get("missing") and any(
        is_there("./" + path.removeprefix("**/")) for path in trigger.get("paths", ())
    ):
        return False
    if action.tool == SHELL:
        return _fits_command(trigger, action, is_there)
    is_at = _is_in(trigger, action.cwd) and _is_on(trigger, action.paths)
    return is_at and "marks" not in trigger and _matches(trigger, action.text)


def fits(
    trigger: Trigger, action: Action, is_there: Callable[[str], bool] = _is_never_there
) -> bool:
    """Would this call fail as the trigger says? If that takes too long to tell, it passes.

    `is_there` is asked of a program's name, or of a path from the root that starts with `./`.
    """
    try:
        return holds_for(trigger, action, is_there)
    except TimeoutError:
        return False


def fits_example(trigger: Trigger, action: Action) -> bool:
    """For a call that a lesson quotes, which does not say where it ran. It may raise TimeoutError."""
    anywhere = trigger.copy()
    if "cwd" in trigger or "root-path" in trigger.get("marks", ()):
        anywhere.pop("cwd", None)
        anywhere.pop("paths", None)
        anywhere.pop("marks", None)
    action.shell = trigger.get("shell", "")
    return holds_for(anywhere, action)


def is_placed(trigger: Trigger) -> bool:
    """Does it depend on where, or how, the call is run?"""
    return bool(trigger.keys() & {"cwd", "sandboxed"}) or "root-path" in trigger.get("marks", ())


def is_known_by_signature(card: Card) -> bool:
    """Not if a pattern or a trigger tells its failure from others that have the same error."""
    form = card.get("trigger") or {}
    is_told_by_call = card.get("rule") and form and ("program" not in form or "inside" in form)
    is_denial = card.get("rule") in ("denial", "stated-rule")
    return not (card.get("error_pattern") or card.get("families") or is_told_by_call or is_denial)


def _is_used_bare(program: str, steps: list[Step]) -> bool:
    """By its name alone, with nothing before it that could supply it or test for it."""
    for step in steps:
        changes_path = any(word.startswith("PATH=") for word in step.prefix + step.words[1:])
        prepares = {"install", "activate", "use", "load"} & set(step.words[1:3])
        probes = step.program in ("which", "command", "type", "hash") and program in step.words
        if changes_path or probes or step.program in ("source", ".", "eval", "alias"):
            return False
        if program in (*step.prefix[:1], step.words[0]):  # a wrapper is in the prefix
            return True
        if prepares:
            return False
    return False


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
    if "program" not in form:
        return False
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
