"""Whether a lesson's commands are those that its evidence shows."""

from collections.abc import Iterable

from memkb.lesson import formats
from memkb.lesson.model import Lesson
from memkb.util import markdown

EDITED = "edited by hand, and not seen to work"


def unproved(lesson: Lesson, part: str, excerpts: Iterable[str]) -> list[str]:
    """The commands under Failed or Worked that no excerpt has. None for a lesson with no evidence."""
    proof = " ".join(" ".join(excerpts).split())
    if not proof or lesson.origin or not (lesson.failed or lesson.worked):
        return []
    commands = formats.sections(markdown.split_front(lesson.text)[1]).get(part, ("", []))[1]
    return [
        command
        for command in commands
        if not all(" ".join(line.split()) in proof for line in command.split("\n"))
    ]


def is_edited(lesson: Lesson, excerpts: Iterable[str]) -> bool:
    """A reviewer may correct the working command, but readers must know that nobody saw it run."""
    return bool(unproved(lesson, "Worked", excerpts))
