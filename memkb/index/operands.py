"""Tell what a lesson's commands did from what they happened to act on.

`git add -f src/billing/invoice.ts` teaches something about `git add -f`, and nothing about billing.
"""

import re

from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.shell import parse, programs, signature
from memkb.shell.step import Step
from memkb.shell.words import program_name
from memkb.util import markdown

_SHELL_FENCES = ("sh", "bash", "zsh", "shell", "console", "powershell", "pwsh")
_PLAIN_FENCES = ("", "text")
_TAKE_A_KIND = ("get", "describe", "create", "delete", "list")  # `get pods`, `create secret`
_TAKE_ONLY_OPERANDS = programs.SYSTEM_TOOLS | {"mkdir", "rmdir", "chmod", "chown", "ln", "tree"}
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")
_PACKAGE = re.compile(r"(?:@[\w-]+/)?[A-Za-z][\w-]*(?=$|[@=<>\[])")
_FILE = re.compile(r"[/\\]|\w\.[A-Za-z]\w{0,4}$")
_MOST_ECHOES = 200  # each one is searched for in the lesson's text


def _action(step: Step) -> list[str]:
    """The words that say what a command does: its program, subcommand and flags."""
    words = [step.program, programs.script(step)]
    for word in step.prefix:  # wrappers and the names of variables
        words.append(program_name(word.partition("=")[0]))
    for word in step.words[1:]:
        if flag := _FLAG.match(word):
            words.append(flag[0])
    if step.program in _TAKE_ONLY_OPERANDS:
        return words
    subcommand = signature.subcommand(step)
    words += subcommand
    if not subcommand:
        return words
    rest = step.words[step.words.index(subcommand[-1]) + 1 :]
    if subcommand[-1] in _TAKE_A_KIND and rest and rest[0].isalpha():
        words.append(rest[0])
    if programs.installs(step):
        words += [package[0] for package in map(_PACKAGE.match, rest) if package]
    return words


def _split(command: str) -> tuple[list[str], list[str]]:
    """The words of a shell line that say what it does, and those that say to what."""
    actions: list[str] = []
    operands: list[str] = []
    for step in parse.split(re.sub(r"(?m)^\$ ", "", command)):
        action = [word for layer in step.layers for word in _action(layer) if word]
        actions += dict.fromkeys(action)
        for word in [*step.words[1:], *step.targets]:
            value = word.partition("=")[2] if word.startswith("-") else word
            if value and value not in action and program_name(value) not in action:
                operands.append(value)
    return actions, operands


def _commands(lesson: Lesson) -> list[str]:
    """The code blocks under Failed and Worked that hold calls, and not source code."""
    body = markdown.split_front(lesson.text)[1]
    lines = body.split("\n")
    parts = formats.sections(body)
    quoted = [code for name in ("Failed", "Worked") for code in parts.get(name, ("", []))[1]]
    # Imported notes often leave source code unlabelled.
    fences = _SHELL_FENCES if lesson.origin else _SHELL_FENCES + _PLAIN_FENCES
    return [
        block.text
        for block in markdown.blocks(body)
        if block.text in quoted and lines[block.line].strip("`~ \r").lower() in fences
    ]


def _is_message(operand: str) -> bool:
    return len(operand.split()) > 1


def _without_echoes(error: str, operands: list[str]) -> str:
    """An error without the files and messages that it repeats from its command."""
    for operand in operands:
        if _is_message(operand):
            error = error.replace(operand, " ")
    files = [each.removeprefix("~").removeprefix("./") for each in operands if _FILE.search(each)]
    files = [file for file in files if re.search(r"\w", file)]

    def unless_echoed(word: re.Match[str]) -> str:
        return "" if any(file in word[0] for file in files) else word[0]

    return re.sub(r"[\w./\\@~-]+", unless_echoed, error)


def _shortened(advice: str, operands: list[str]) -> str:
    """Advice that names a file is about that file, but not about the folders that it lies in."""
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
    actions: dict[str, str] = {}
    operands: set[str] = set()
    for command in _commands(lesson):
        does, acts_on = _split(command)
        actions[command] = " ".join(does)
        operands.update(acts_on)
    # The longest first, as one may hold another.
    echoes = sorted(operands, key=lambda operand: (-len(operand), operand))[:_MOST_ECHOES]
    error = _without_echoes(lesson.error, echoes)

    def reduced(text: str) -> str:
        for command in sorted(actions, key=len, reverse=True):
            text = text.replace(command, actions[command])
        return text

    body = markdown.split_front(lesson.text)[1]
    front = lesson.text.removesuffix(body)
    return lesson._replace(
        title=_shortened(lesson.title, echoes),
        tip=_shortened(lesson.tip, echoes),
        failed=reduced(lesson.failed),
        worked=reduced(lesson.worked),
        error=error,
        text=front + _shortened(reduced(body).replace(reduced(lesson.error), error), echoes),
    )
