"""Find what an error is about in a command line: which step, and which of its words."""

import re
from typing import NamedTuple

from memkb.gate.words import stands_alone
from memkb.known_errors.kinds import Kind
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import flag_name, holds, program_name

_TASK_PLACES = 3  # operands of a task runner among which the task stands
_NEITHER_FLAG_NOR_VARIABLE = re.compile(r"[^=-][^=]*$")
_SENDER_SPEAKS = re.compile(r"ssh:|Error response from daemon")


class Culprit(NamedTuple):
    """The kind of fault, and the blamed word as the step spells it, or nothing if it lacks that."""

    kind: Kind
    word: str = ""


def _program(step: Step, blamed: str) -> Culprit:
    inner = step.layers[-1]
    # Some task runners report a missing task in the words that a shell has for a missing program.
    if inner.program in programs.TASK_RUNNERS and blamed in inner.operands[:_TASK_PLACES]:
        return Culprit("subcommand", blamed)
    for word in (*inner.prefix, inner.words[0]):
        if _NEITHER_FLAG_NOR_VARIABLE.match(word) and program_name(word) == program_name(blamed):
            return Culprit("program", blamed)
    return Culprit("program")


def _flag(step: Step, blamed: str) -> Culprit:
    """Errors name a flag with or without its dashes, or name one item of a list such as `--json a,b`."""
    name = flag_name(blamed)
    arguments = step.words[1:]
    for flag in (name, f"--{name}", f"-{name}"):
        if flag.startswith("-") and holds(arguments, flag):
            return Culprit("flag", flag)
    for word in arguments:
        if name in word.rpartition("=")[2].split(","):
            return Culprit("flag", name)
    return Culprit("flag")


def _syntax(step: Step, blamed: str) -> Culprit:
    # zsh leaves out the first `=` of a word when it reports it.
    spellings = (blamed, f"={blamed}")
    for typed, word in zip(step.raw, step.words, strict=True):
        if typed in spellings or word == blamed:
            return Culprit("syntax", typed)
    return Culprit("syntax")


def _dependency(step: Step, blamed: str) -> Culprit:
    inner = step.layers[-1]
    # In `python -m pytest`, the missing module is the program.
    if "-m" in inner.prefix and inner.program.split(".")[0] == blamed:
        return Culprit("program", blamed)
    if stands_alone(blamed, step.text) and not programs.only_looks(step):
        return Culprit("dependency", blamed)
    return Culprit("dependency")


def culprit_in(step: Step, kind: Kind, blamed: str) -> Culprit:
    """Look in a step for the word that an error of some kind blames."""
    if kind == "program":
        return _program(step, blamed)
    if kind == "dependency":
        return _dependency(step, blamed)
    if kind == "flag" or (kind == "subcommand" and blamed.startswith("-")):
        return _flag(step, blamed)
    if kind == "syntax":
        return _syntax(step, blamed)
    if kind == "subcommand":
        is_there = blamed in step.words[1:]
    else:
        is_there = stands_alone(blamed, step.text)
    return Culprit(kind, blamed if is_there else "")


def _may_well_fail(step: Step, line: str) -> bool:
    writes_a_file = step.writes and step.program == "cat"
    return not writes_a_file and (step.program in line or not programs.seldom_fails(step))


def likeliest(steps: list[Step], line: str) -> Step | None:
    """The step that an error with no culprit is about."""
    speakers = [step for step in steps if line.startswith(f"{step.program}: ")]
    acting = [step for step in steps if not programs.only_looks(step)]
    working = [step for step in acting if _may_well_fail(step, line)]
    running = [step for step in steps if not programs.prints_files(step)]
    choices = speakers or working or acting or running or steps

    # If the line only sends a command elsewhere, the error is that command's, or it says otherwise.
    local = {step.text for step in steps if not step.inside}
    sent = [step for step in choices if step.inside]
    if sent and len(local) == 1 and not _SENDER_SPEAKS.match(line):
        choices = sent
    return signature.blame(choices, line)
