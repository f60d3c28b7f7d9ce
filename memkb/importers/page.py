"""A Markdown notes file as an outline: its headings, and the text under each."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from memkb.importers.wording import part_labelled
from memkb.lesson.parts import part_of
from memkb.util import markdown
from memkb.util.markdown import Block

# A last aside under a rule, in any language.
_FOOTER = re.compile(r"\n\n---+\s+([*_])[^*_\n]+\1\s*$")
_FOOTER_CHARS = 500
# A heading, a row of a table, a remark such as *No entries*, or a gap to be filled in.
_SAYS_NOTHING = re.compile(
    r"#+ |\||[_*(]+(?i:No|None|Empty|Add|To be)\b[^*]*\**\W*$|\[[^\]\d]{8,}\]\s*$|(?:TBD|TODO)\W*$"
)
_HAS_A_WORD = re.compile(r"\w")


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Note:
    """Where one entry stands. One without a heading is a bullet, a paragraph or a row."""

    start: int
    end: int
    heading: Block | None = None
    group: str = ""  # the heading that it is filed under
    columns: str = ""  # the header, if it is a row of a table


class NotesPage:
    """A notes file after its front matter. Lines count from 0, and every `end` is exclusive."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.headings: list[Block] = []
        self.code: set[int] = set()
        self.asides: set[int] = set()  # the lines of comments, and of a footer
        for block in markdown.blocks(text):
            if block.kind == "heading":
                self.headings.append(block)
            elif block.kind == "code":
                self.code.update(range(block.line, block.end))
            if block.text.lstrip().startswith("<!--"):
                self.asides.update(range(block.line, block.end))
        if _FOOTER.search(text[-_FOOTER_CHARS:]):
            self.asides.add(text.rstrip().count("\n"))
        # Each of these goes by the line of a heading.
        self._end: dict[int, int] = {}
        self._parent: dict[int, Block] = {}
        self._children: dict[int, list[Block]] = {}
        self._nest_headings()

    def _nest_headings(self) -> None:
        above: list[Block] = []
        for heading in self.headings:
            self._children[heading.line] = []
            while above and above[-1].level >= heading.level:
                self._end[above.pop().line] = heading.line
            if above:
                self._children[above[-1].line].append(heading)
                self._parent[heading.line] = above[-1]
            above.append(heading)

    @property
    def top_headings(self) -> list[Block]:
        """The headings of level 1."""
        return [heading for heading in self.headings if heading.level == 1]

    @property
    def outermost(self) -> list[Block]:
        """The headings that stand under no other, whatever their level."""
        return [heading for heading in self.headings if not self.parent(heading)]

    @property
    def end_of_lead(self) -> int:
        """Where the text ends that stands before the first heading."""
        if not self.headings:
            return len(self.lines)
        return self.headings[0].line

    def parent(self, heading: Block) -> Block | None:
        return self._parent.get(heading.line)

    def children(self, heading: Block) -> list[Block]:
        return self._children[heading.line]

    def end(self, heading: Block) -> int:
        """Where a heading's section ends, with all its subsections."""
        return self._end.get(heading.line, len(self.lines))

    def own_end(self, heading: Block) -> int:
        """Where the text ends that stands before a heading's first subheading."""
        if children := self.children(heading):
            return children[0].line
        return self.end(heading)

    def visible(self, start: int, end: int) -> list[Line]:
        """The lines that are neither code nor an aside."""
        lines = []
        for number in range(start, end):
            if number not in self.code and number not in self.asides:
                lines.append(Line(number, self.lines[number]))
        return lines

    def prose(self, start: int, end: int) -> list[Line]:
        """The lines that say something: no code, comments, rules, headings, tables or "none yet"."""
        lines = []
        for line in self.visible(start, end):
            if _HAS_A_WORD.search(line.text) and not _SAYS_NOTHING.match(line.text):
                lines.append(line)
        return lines

    def prose_under(self, heading: Block) -> list[Line]:
        return self.prose(heading.end, self.end(heading))

    def own_prose(self, heading: Block) -> list[Line]:
        """The prose before a heading's first subheading."""
        return self.prose(heading.end, self.own_end(heading))

    def parts(self, heading: Block) -> set[str]:
        """The parts of a lesson that a section has, as labels or as subheadings."""
        labelled = {part_labelled(line.text) for line in self.own_prose(heading)}
        headed = {part_of(child.text) for child in self.children(heading)}
        return (labelled | headed) - {""}

    def has_parts(self, heading: Block) -> bool:
        """Is a section laid out as one lesson, with such parts as an error and a fix?"""
        return len(self.parts(heading)) >= 2

    def last_line(self, note: Note) -> int:
        """The last line of an entry. Blank lines and rules after it are no part of it."""
        for number in range(note.end - 1, note.start, -1):
            if self.lines[number].strip(" -"):
                return number
        return note.start
