"""Find the lines of a project's own instructions that teach a command which fails."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memkb import clients
from memkb.errors import FormatError
from memkb.lesson import marker, prefilter, trigger
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.util.encoding import decode

_FOR_EVERYONE = ("agents.md", "readme.md", "contributing.md")


class InstructionLine(NamedTuple):
    path: str  # from the project's folder
    number: int
    text: str


def _files(root: str) -> Iterator[str]:
    """The files of instructions at the top of a project, and of each client's folder in it."""
    folders = [""]
    names = set(_FOR_EVERYONE)
    for client in clients.everyone():
        folders.append(client.project_folder)
        names.update(os.path.basename(each).lower() for each in client.instructions)
    for folder in folders:
        if not os.path.isdir(os.path.join(root, folder)):
            continue
        for name in sorted(os.listdir(os.path.join(root, folder))):
            path = os.path.join(root, folder, name)
            if name.lower() in names and os.path.isfile(path) and not os.path.islink(path):
                yield f"{folder}/{name}".lstrip("/")


def lines_of(root: str) -> Iterator[InstructionLine]:
    """The lines of the instructions in the project at `root`, without what memkb exported there."""
    for path in _files(root):
        try:
            with open(os.path.join(root, path), "rb") as file:
                text = marker.strip(decode(file.read(), is_foreign=True))
        except (OSError, FormatError):
            continue
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield InstructionLine(path, number, line)


def _commands_in(line: str) -> list[str]:
    """The code spans of a line. One that has none may lie in a code block, and counts as a whole."""
    pieces = [line]
    if "`" in line:
        pieces = line.split("`")[1::2]
    return [piece.strip().removeprefix("$ ") for piece in pieces]


def teaches(line: str, lesson: Lesson) -> bool:
    """Does a line hold the command that a lesson warns of?"""
    commands = _commands_in(line)
    form = lesson.trigger
    # A line does not say in which folder its command runs, so such a trigger cannot judge it.
    if not form or "cwd" in form:
        if not lesson.failed or lesson.failed in lesson.worked:
            return False
        return lesson.failed in commands
    if not all(text in line for text in prefilter.needs(form)):
        return False
    return any(" " in command and trigger.fits(form, Action(command)) for command in commands)
