"""Does a trigger fit a call? Hooks, backtests, the gate and `check` all ask here.

Hooks import this. Other packages also find here what `prefilter` and `outcome` tell of a trigger.
"""

from __future__ import annotations

from memkb.lesson import pattern
from memkb.lesson.action import KINDS, SHELL, kind_of, locate, plain_tool_name
from memkb.lesson.prefilter import needs
from memkb.shell import marks
from memkb.shell.words import blank_quotations, has_clusters, holds, is_absolute, starts_with

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from memkb.lesson.action import Action
    from memkb.lesson.model import Trigger
    from memkb.shell.step import Step

    # Is a program on the PATH, or is a path that starts with `./` in the repository?
    IsThere = Callable[[str], bool]


# With one of these before it in a line, a missing program may be there after all, or be tested for.
_MAY_SUPPLY = ("source", ".", "eval", "alias")
_SUPPLYING_VERBS = frozenset(["install", "activate", "use", "load"])
_LOOKS_UP = ("which", "command", "type", "hash")


def _is_never_there(name: str) -> bool:
    return False


def fits(trigger: Trigger, action: Action, is_there: IsThere = _is_never_there) -> bool:
    """Would this call fail as the trigger says? If that takes too long to tell, it passes."""
    try:
        return holds_for(trigger, action, is_there)
    except TimeoutError:
        return False


def holds_for(trigger: Trigger, action: Action, is_there: IsThere = _is_never_there) -> bool:
    """Like `fits`, but a pattern that is past its deadline raises TimeoutError."""
    if not is_tool(trigger.get("tool", SHELL), action.tool):
        return False
    if trigger.get("missing"):
        for path in trigger.get("paths", ()):
            if is_there("./" + path.removeprefix("**/")):
                return False
    if action.tool == SHELL:
        return _may_fit_command(trigger, action) and _fits_command(trigger, action, is_there)
    # Only a command line can have marks.
    if "marks" in trigger:
        return False
    is_at = _is_in(trigger, action.cwd) and _is_on(trigger, action.paths)
    return is_at and _matches(trigger, action.text)


def fits_example(trigger: Trigger, action: Action) -> bool:
    """Does it fit the call that a lesson quotes? It may raise TimeoutError."""
    # The quoted call does not say where it ran, or under which shell.
    anywhere = trigger.copy()
    if "cwd" in trigger or _has_root_path(trigger):
        anywhere.pop("cwd", None)
        anywhere.pop("paths", None)
        anywhere.pop("marks", None)
    action.shell = trigger.get("shell", "")
    return holds_for(anywhere, action)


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
        return _has_marks(trigger, step, folder, action.text) and _matches(trigger, step.text)
    if trigger.get("missing"):
        return trigger["program"] in (*step.prefix, step.words[0])
    return fitting_step(trigger, [step], action.cwd, action.text) is not None


def is_tool(wanted: str, tool: str) -> bool:
    """Is a client's tool of the wanted kind, or of the wanted name, which may have a `*`?"""
    if wanted in KINDS:
        return kind_of(tool) == wanted
    return _wildcards_fit(plain_tool_name(wanted), plain_tool_name(tool))


def is_placed(trigger: Trigger) -> bool:
    """Does it depend on where, or how, the call is run?"""
    return "cwd" in trigger or "sandboxed" in trigger or _has_root_path(trigger)


def describe(trigger: Trigger) -> str:
    """What it asks of a call, in a line for people."""
    words = [trigger.get("tool", ""), trigger.get("program", "")]
    words += [*trigger.get("args", ()), *trigger.get("has", ()), *trigger.get("unquoted", ())]
    clauses = {
        "with": " and ".join(trigger.get("marks", ())),
        "without": " ".join(trigger.get("lacks", ())),
        "on": " or ".join(trigger.get("paths", ())),
        "matching": trigger.get("matches", ""),
        "in": trigger.get("cwd", ""),
        "inside": trigger.get("inside", ""),
        "under": trigger.get("shell", ""),
    }
    for opening, value in clauses.items():
        if value:
            words += [opening, value]
    return " ".join(word for word in words if word)


def _may_fit_command(trigger: Trigger, action: Action) -> bool:
    """All that can be told without the parser, which is slow to load."""
    if action.shell and trigger.get("shell", action.shell) != action.shell:
        return False
    if trigger.get("sandboxed") and action.is_elevated:
        return False
    for mark in trigger.get("marks", ()):
        if not marks.may_have(mark, action.text, action.cwd):
            return False
    return "program" not in trigger or all(text in action.text for text in needs(trigger))


def _fits_command(trigger: Trigger, action: Action, is_there: IsThere) -> bool:
    if "program" not in trigger:
        return _fits_line(trigger, action) and not _has_nested_folder(trigger, action, is_there)
    if "inside" in trigger:
        place = trigger["inside"]
        sent = [step for step in action.steps_elsewhere if _wildcards_fit(place, step.inside)]
        return fitting_step(trigger, sent) is not None
    if trigger.get("missing"):
        program = trigger["program"]
        return not is_there(program) and _is_used_bare(program, action.steps)
    return fitting_step(trigger, action.steps, action.cwd, action.text) is not None


def _fits_line(trigger: Trigger, action: Action) -> bool:
    """Does a trigger with no program fit? Its pattern sees the whole line."""
    start = _match_start(trigger, action.text)
    if start is None:
        return False
    if "paths" in trigger or "marks" in trigger:
        return any(_is_at(trigger, step, action.cwd, action.text) for step in action.steps)
    return "cwd" not in trigger or _is_in(trigger, _folder_at(action, start))


def _folder_at(action: Action, offset: int) -> str:
    """The folder of the command in which an offset of the line lies."""
    folder = action.cwd
    end = 0
    for step in action.steps:
        end = action.text.find(step.text, end) + len(step.text)
        folder = locate(step.cd, action.cwd)
        if end > offset:
            break
    return folder


def _has_root_path(trigger: Trigger) -> bool:
    return "root-path" in trigger.get("marks", ())


def _has_nested_folder(trigger: Trigger, action: Action, is_there: IsThere) -> bool:
    """Is a path that repeats its folder right after all?

    `tests/a.py` is right in `tests/e2e`, if that has a folder `tests` of its own.
    """
    if not _has_root_path(trigger):
        return False
    for step in action.steps:
        folder = locate(step.cd, action.cwd)
        name = marks.root_path(step, folder)
        if name and is_there(f"./{folder}/{name}"):
            return True
    return False


def _is_used_bare(program: str, steps: list[Step]) -> bool:
    """Is a program run by its name alone, with nothing before it that could supply or test for it?"""
    for step in steps:
        changes_path = any(word.startswith("PATH=") for word in step.prefix + step.words[1:])
        looks_it_up = step.program in _LOOKS_UP and program in step.words
        if changes_path or looks_it_up or step.program in _MAY_SUPPLY:
            return False
        # A wrapper such as `timeout` is in the prefix.
        if program in (*step.prefix[:1], step.words[0]):
            return True
        if not _SUPPLYING_VERBS.isdisjoint(step.words[1:3]):
            return False
    return False


def _has_words(trigger: Trigger, step: Step) -> bool:
    """Does a command have the trigger's program and words, and lack those that it must?"""
    if step.program != trigger["program"]:
        return False
    arguments = step.words[1:]
    if "--help" in arguments or not starts_with(arguments, trigger.get("args", [])):
        return False
    # What follows `--` is not the program's own.
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    clusters = has_clusters(step.program)
    return (
        all(holds(arguments, word, clusters) for word in trigger.get("has", ()))
        and not any(holds(step.prefix + step.words, word) for word in trigger.get("lacks", ()))
        and all(_is_expanded(step, start) for start in trigger.get("unquoted", ()))
    )


def _is_expanded(step: Step, start: str) -> bool:
    """Would the shell expand one of a command's words that starts so?"""
    for word in step.raw:
        is_bare = word.startswith(start) and set(word).isdisjoint("'\"\\")
        if is_bare and (word.startswith("=") or not set(word).isdisjoint("*?[")):
            return True
    return False


def _is_at(trigger: Trigger, step: Step, cwd: str, line: str) -> bool:
    """Does a command run in the trigger's folder, on its paths, and with its marks?"""
    folder = locate(step.cd, cwd)
    paths = (locate(word, folder) for word in (*step.words, *step.targets))
    is_marked = _has_marks(trigger, step, folder, line)
    return is_marked and _is_in(trigger, folder) and _is_on(trigger, paths)


def _has_marks(trigger: Trigger, step: Step, folder: str, line: str) -> bool:
    return all(marks.has(mark, step, folder, line) for mark in trigger.get("marks", ()))


def _is_in(trigger: Trigger, folder: str) -> bool:
    if "cwd" not in trigger or trigger["cwd"] == folder:
        return True
    # A glob is for the folders below the root, so `**` fits neither the root nor what is outside.
    is_subfolder = folder != "." and not (is_absolute(folder) or folder.startswith(".."))
    return is_subfolder and _glob_fits(trigger["cwd"], folder)


def _is_on(trigger: Trigger, paths: Iterable[str]) -> bool:
    if "paths" not in trigger:
        return True
    for path in paths:
        for glob in trigger["paths"]:
            # A glob that fits a folder fits all that is in it.
            if _glob_fits(f"{glob}/**", path):
                return True
    return False


def _glob_fits(glob: str, path: str) -> bool:
    """`*` stays within one folder's name, and `**` stands for any number of folders."""
    names = path.split("/")
    # Each is a number of the path's names that the glob so far may have used up.
    used = {0}
    for part in glob.split("/"):
        if part == "**" and used:
            used = set(range(min(used), len(names) + 1))
        else:
            used = {at + 1 for at in used if at < len(names) and _wildcards_fit(part, names[at])}
    return len(names) in used


def _wildcards_fit(glob: str, name: str) -> bool:
    from fnmatch import fnmatchcase

    # Brackets stand for themselves, as `[id]` is a common name of a folder.
    return fnmatchcase(name, glob.replace("[", "[[]"))


def _match_start(trigger: Trigger, text: str) -> int | None:
    """Where the trigger's pattern matches. A trigger without one matches at the start."""
    if "matches" not in trigger:
        return 0
    if trigger.get("outside_quotes"):
        text = blank_quotations(text)
    span = pattern.search(trigger["matches"], text)
    return span[0] if span else None


def _matches(trigger: Trigger, text: str) -> bool:
    return _match_start(trigger, text) is not None
