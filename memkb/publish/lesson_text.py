"""A lesson's Markdown, cut into sections and put in the order in which its page shows them."""

import re
from typing import NamedTuple

from memkb.lesson import formats
from memkb.lesson import parts as lesson_parts
from memkb.lesson.model import Lesson
from memkb.lesson.parts import part_of
from memkb.publish import word_diff
from memkb.publish.word_diff import DiffPiece
from memkb.util import markdown

_CAUSE = "Root cause"
_QUOTING_PARTS = ("Failed", "Error", "Worked")
_LONGEST_LEADING_CAUSE = 500  # characters; a longer one would push the fix off a phone's screen
_CHANGES_OF_WORDS = ("replace", "path", "tool", "add")
_TIP_FIELD = re.compile(r"(?im)^tip *:")


class Passage(NamedTuple):
    """Some Markdown, and the quoted command or error that follows it, if one does."""

    markdown: str
    quotation: list[DiffPiece] | None = None


class PageSection(NamedTuple):
    part: str  # as `part_of` names it; empty for any other text
    passages: list[Passage]


class LessonText(NamedTuple):
    """The cause and the tip lead the page. Either is empty where the sections say it instead."""

    cause: str
    tip: str
    sections: list[PageSection]


class _Source(NamedTuple):
    """A section as it was written."""

    part: str
    markdown: str


# The pieces of a command, by the part that quotes it and by its text.
_MarkedCommands = dict[tuple[str, str], list[DiffPiece]]


def arrange(lesson: Lesson) -> LessonText:
    sources = _cut_at_headings(lesson)
    first = _leading_parts(lesson)
    parts = [source.part for source in sources]

    cause = ""
    if _CAUSE in first and _CAUSE in parts:
        cause = lesson.cause
        del sources[parts.index(_CAUSE)]

    # A tip that is not written in the front matter is taken from the text, and would stand twice.
    tip = ""
    if cause or _TIP_FIELD.search(lesson.text):
        tip = lesson.tip

    rank = {part: place for place, part in enumerate(first)}
    sources.sort(key=lambda source: rank.get(source.part, len(rank)))
    marked = _marked_commands(lesson)
    sections = [PageSection(source.part, _passages(source, marked)) for source in sources]
    return LessonText(cause, tip, sections)


def _leading_parts(lesson: Lesson) -> list[str]:
    parts = []
    if len(lesson.cause) <= _LONGEST_LEADING_CAUSE:
        parts.append(_CAUSE)
    # Notes that people wrote keep their own order.
    if lesson.failed and lesson.worked and not lesson.origin:
        parts += _QUOTING_PARTS
    return parts


def _cut_at_headings(lesson: Lesson) -> list[_Source]:
    """Its Markdown, cut at the headings of known parts and at those that are no lower."""
    body = formats.bare_body(lesson.text)
    lines = body.split("\n")
    sources = []
    part = ""
    level = 0
    start = 0
    for block in markdown.blocks(body):
        if block.kind != "heading":
            continue
        is_title = block.level == 1 and block.text == lesson.title
        next_part = part_of(block.text)
        if not (is_title or next_part or block.level <= level):
            continue
        sources.append(_Source(part, "\n".join(lines[start : block.line])))
        part = next_part
        level = block.level
        # The page has the title above all else, so its heading is left out.
        start = block.end if is_title else block.line
    sources.append(_Source(part, "\n".join(lines[start:])))
    return sources


def _marked_commands(lesson: Lesson) -> _MarkedCommands:
    """The first command that failed and the last that worked, with their differences marked."""
    if not (lesson.failed and lesson.worked):
        return {}
    sections = lesson_parts.sections(markdown.split_front(lesson.text)[1])
    failed = sections["Failed"].code[0]
    worked = sections["Worked"].code[-1]

    fix = ""
    if lesson.change and lesson.change.get("kind") in _CHANGES_OF_WORDS:
        fix = f"{lesson.change.get('old', '')} {lesson.change.get('new', '')}"
    compared = word_diff.compare(failed, worked, fix)
    return {("Failed", failed): compared.failed, ("Worked", worked): compared.worked}


def _passages(source: _Source, marked: _MarkedCommands) -> list[Passage]:
    if source.part not in _QUOTING_PARTS:
        return [Passage(source.markdown)]
    lines = source.markdown.split("\n")
    passages = []
    start = 0
    for block in markdown.blocks(source.markdown):
        if block.kind == "code":
            quotation = marked.get((source.part, block.text), [DiffPiece(block.text)])
            passages.append(Passage("\n".join(lines[start : block.line]), quotation))
            start = block.end
    passages.append(Passage("\n".join(lines[start:])))
    return passages
