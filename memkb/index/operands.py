"""Tell what a lesson's commands did from what they happened to act on.

`git add -f src/billing/invoice.ts` teaches something about `git add -f`, and nothing about billing.
"""

import re
from typing import NamedTuple

from memkb.lesson import parts as lesson_parts
from memkb.lesson.model import Lesson
from memkb.shell import parse, programs, signature
from memkb.shell.step import Step
from memkb.shell.words import flag_name, program_name
from memkb.util import markdown

_SHELL_FENCES = ("sh", "bash", "zsh", "shell", "console", "powershell", "pwsh")
_PLAIN_FENCES = ("", "text")
_TAKE_A_KIND = ("get", "describe", "create", "delete", "list")  # `get pods`, `create secret`
_TAKE_ONLY_OPERANDS = programs.SYSTEM_TOOLS | {"mkdir", "rmdir", "chmod", "chown", "ln", "tree"}
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")
_PACKAGE = re.compile(r"(?:@[\w-]+/)?[A-Za-z][\w-]*(?=$|[@=<>\[])")
_FILE = re.compile(r"[/\\]|\w\.[A-Za-z]\w{0,4}$")
_PROMPT = re.compile(r"(?m)^\$ ")
_WORD_OR_PATH = re.compile(r"[\w./\\@~-]+")
_MOST_ECHOES = 200  # each one is searched for in the lesson's text


def _flags(step: Step) -> list[str]:
    """A command's flags, without their values."""
    found = []
    for word in step.words[1:]:
        if flag := _FLAG.match(word):
            found.append(flag[0])
    return found


def _purpose(step: Step) -> list[str]:
    """A command's subcommand, with the kind of thing that it takes or the packages it installs."""
    subcommand = signature.subcommand(step)
    if not subcommand:
        return []
    words = list(subcommand)
    verb = subcommand[-1]
    rest = step.words[step.words.index(verb) + 1 :]
    if verb in _TAKE_A_KIND and rest and rest[0].isalpha():
        words.append(rest[0])
    if programs.installs(step):
        for word in rest:
            if package := _PACKAGE.match(word):
                words.append(package[0])
    return words


def _action(step: Step) -> list[str]:
    """The words that say what a command does: its program, subcommand and flags."""
    words = [step.program, programs.script(step)]
    # A prefix holds wrappers and variables, and a variable's value is an operand.
    for word in step.prefix:
        words.append(program_name(flag_name(word)))
    words += _flags(step)
    if step.program not in _TAKE_ONLY_OPERANDS:
        words += _purpose(step)
    return [word for word in words if word]


def _operands(step: Step, action: list[str]) -> list[str]:
    """The words that say what a command acts on, which are all that are not in its action."""
    found = []
    for word in [*step.words[1:], *step.targets]:
        value = word
        if word.startswith("-"):
            value = word.partition("=")[2]
        if value and value not in action and program_name(value) not in action:
            found.append(value)
    return found


class _Parts(NamedTuple):
    """A shell line, split into what it does and what it does that to."""

    action: str
    operands: list[str]


def _split(command: str) -> _Parts:
    actions: list[str] = []
    operands: list[str] = []
    for step in parse.split(_PROMPT.sub("", command)):
        action = []
        for layer in step.layers:
            action += _action(layer)
        actions += dict.fromkeys(action)
        operands += _operands(step, action)
    return _Parts(" ".join(actions), operands)


def _commands(lesson: Lesson, body: str) -> list[str]:
    """The code blocks under Failed and Worked that hold calls, and not source code."""
    sections = lesson_parts.sections(body)
    quoted: list[str] = []
    for name in ("Failed", "Worked"):
        if name in sections:
            _, codes = sections[name]
            quoted += codes
    # Imported notes often leave source code unlabelled.
    languages = _SHELL_FENCES if lesson.origin else _SHELL_FENCES + _PLAIN_FENCES
    lines = body.split("\n")
    commands = []
    for block in markdown.blocks(body):
        if block.text in quoted and lines[block.line].strip("`~ \r").lower() in languages:
            commands.append(block.text)
    return commands


def _is_message(operand: str) -> bool:
    return len(operand.split()) > 1


def _without_echoes(error: str, operands: list[str]) -> str:
    """An error without the files and messages that it repeats from its command."""
    files = []
    for operand in operands:
        if _is_message(operand):
            error = error.replace(operand, " ")
        # The error may give the path in full, so only its end is looked for.
        end = operand.removeprefix("~").removeprefix("./")
        if _FILE.search(operand) and re.search(r"\w", end):
            files.append(end)

    def unless_echoed(word: re.Match[str]) -> str:
        if any(file in word[0] for file in files):
            return ""
        return word[0]

    return _WORD_OR_PATH.sub(unless_echoed, error)


def _shortened(advice: str, operands: list[str]) -> str:
    """Advice without quoted messages, and with each path cut to its last part.

    Advice that names a file is about that file, but not about the folders that it lies in.
    """
    for operand in operands:
        if _is_message(operand):
            advice = advice.replace(f'"{operand}"', "").replace(f"'{operand}'", "")
        elif name := program_name(operand):
            advice = advice.replace(operand, name)
    return advice


def left_out(lesson: Lesson) -> Lesson:
    """A lesson as it is ranked: without the files, messages and scripts of its commands."""
    if not (lesson.failed or lesson.worked):
        return lesson
    _, body = markdown.split_front(lesson.text)
    commands = {command: _split(command) for command in _commands(lesson, body)}
    operands: set[str] = set()
    for parts in commands.values():
        operands.update(parts.operands)
    # Both operands and commands are replaced longest first, as one may hold another.
    echoes = sorted(operands, key=lambda operand: (-len(operand), operand))[:_MOST_ECHOES]

    def reduced(text: str) -> str:
        for command in sorted(commands, key=len, reverse=True):
            text = text.replace(command, commands[command].action)
        return text

    error = _without_echoes(lesson.error, echoes)
    front = lesson.text.removesuffix(body)
    body = reduced(body).replace(reduced(lesson.error), error)
    return lesson._replace(
        title=_shortened(lesson.title, echoes),
        tip=_shortened(lesson.tip, echoes),
        failed=reduced(lesson.failed),
        worked=reduced(lesson.worked),
        error=error,
        text=front + _shortened(body, echoes),
    )
