"""What ran between a failure and its retry: commands that may have cured it, and edits."""

import re

from memkb.gate.faults import Fault, steps_of
from memkb.gate.fix import Remedy
from memkb.history.calls import Call
from memkb.known_errors.kinds import CODE, INTRINSIC
from memkb.lesson.action import kind_of
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import program_name

_MAX_REMEDIES = 2  # the last ones before the retry
_NO_CHANGE = re.compile(r"(?i)\s*(?:already )?up[ -]to[ -]date")
_CURED_BY_INSTALLING = ("program", "dependency", "flag", "subcommand")
_SHORTEST_PATH = 4  # characters; `..` and `./` are in many errors by chance


def is_advised(fault: Fault, step: Step) -> bool:
    """Did the error itself say to run this?"""
    if len(step.words) < 2:
        return False
    said = fault.call.output.replace(fault.call.text, "")
    program, verb = step.words[:2]
    return re.search(rf"{re.escape(program)}(?: -C \S+)? {re.escape(verb)}", said) is not None


def _changes_nothing(fault: Fault, step: Step) -> bool:
    if programs.only_looks(step) or programs.is_probe(step):
        return True
    # A stash before another program is there to compare with the code as it was.
    return step.words[:2] == ["git", "stash"] and fault.failed_step.program != "git"


def _is_sibling(failed: Step, step: Step) -> bool:
    """Is it another subcommand of the same program?"""
    verb = signature.subcommand(step)[:1]
    is_other_verb = bool(verb) and verb != signature.subcommand(failed)[:1]
    return step.program == failed.program and is_other_verb


def _acts_on_what_is_blamed(fault: Fault, step: Step) -> bool:
    for word in step.operands:
        is_path = len(word) >= _SHORTEST_PATH and ("/" in word or "." in word)
        is_in_error = word in fault.line or program_name(word) in fault.line
        if is_in_error and (is_path or programs.clears(step)):
            return True
    return False


def _is_remedy(fault: Fault, step: Step) -> bool:
    """Could this step, run in between, be why the same command now works?"""
    if _changes_nothing(fault, step):
        return False
    failed = fault.failed_step
    kind = fault.kind
    script = failed.words[0]
    # Something was done to the script that failed, such as `chmod +x`.
    if "/" in script and script.removeprefix("./") in step.text:
        return kind in ("environment", "permission") and step.words[0] != script
    # A program, a package or a flag can only come with an install, or with another environment.
    if kind in _CURED_BY_INSTALLING:
        builds = kind == "dependency" and "build" in step.words
        return programs.installs(step) or programs.changes_environment(step) or builds
    prepares = programs.installs(step) or programs.sets_up(step)
    # git and mkdir are part of working on the code, and so show no missing step.
    if kind in CODE or kind == "usage":
        return prepares and step.program not in ("git", "mkdir")
    # A held lock or a dead service is cured by clearing it away or by starting it again.
    if kind == "transient":
        return programs.clears(step) or programs.sets_up(step) or _is_sibling(failed, step)
    # No other command cures one that is wrong in itself, and an edit is a change of the code.
    if kind in INTRINSIC or programs.edits(step):
        return False
    # Sessions run git between any two commands, so another of its subcommands shows nothing.
    may_be_sibling = step.program != "git" and kind != "permission"
    is_sibling = may_be_sibling and _is_sibling(failed, step)
    return prepares or is_sibling or _acts_on_what_is_blamed(fault, step)


def steps_before(call: Call, step: Step) -> list[Step]:
    """The commands of a line that stand before one of them."""
    steps = steps_of(call)
    for number, each in enumerate(steps):
        if each.text == step.text:
            return steps[:number]
    return []


def _ran_with_the_failure(fault: Fault) -> set[str]:
    """What the failed line had already run cannot be what made the difference."""
    return {step.text for step in fault.call.action.steps}


def _what_was_lacking(fault: Fault) -> str:
    """The package or the script that the error is about, in lower case."""
    if name := re.split(r"[._]", fault.blamed)[0]:
        return name.lower()
    if "/" in fault.failed_step.words[0]:
        return fault.failed_step.program.lower()
    return ""


def find(fault: Fault, between: list[Call], retry: Call, step: Step) -> list[Remedy]:
    """The commands before a retry's `step` that may have cured a fault."""
    tried = []
    for call in between:
        if call.has_succeeded and not _NO_CHANGE.match(call.output):
            tried += [Remedy(call, each) for each in call.action.steps]
    tried += [Remedy(retry, each) for each in steps_before(retry, step)]

    ran_before = _ran_with_the_failure(fault)
    lacking = _what_was_lacking(fault)
    possible = []
    pointed = []
    for remedy in tried:
        if remedy.step.text in ran_before or not _is_remedy(fault, remedy.step):
            continue
        possible.append(remedy)
        if (lacking and lacking in remedy.step.text.lower()) or is_advised(fault, remedy.step):
            pointed.append(remedy)
    return (pointed or possible)[-_MAX_REMEDIES:]


def has_edits(fault: Fault, between: list[Call], steps: list[Step]) -> bool:
    """Was a file edited: with an editing tool, by one of the calls' commands, or by one of `steps`?"""
    if any(kind_of(call.tool) == "edit" and call.outcome != "void" for call in between):
        return True
    commands = list(steps)
    for call in between:
        commands += call.action.steps
    ran_before = _ran_with_the_failure(fault)
    return any(programs.edits(step) and step.text not in ran_before for step in commands)
