"""Turn the labels of an entry, such as `**Fix:**` and `Tags:`, into headings and facts."""

import re
import textwrap
from dataclasses import dataclass, field

from memkb.importers.page import NotesPage
from memkb.importers.wording import Label, label_of
from memkb.lesson.parts import part_of
from memkb.util.dates import find_date

DATE_NAME = re.compile(
    r"(?i)date|created(?:_?(?:at|date|on))?|date_\w+|logged|when|fecha|datum|日期"
)
_FRONT_MATTER_LABELS = ("tags", "category")
_CLOSING_RULE = re.compile(r"(?:\n+\s*(?:---+|\*\*\*+))?\s*$")
_PART_LEVEL = 2  # of the headings in a lesson's body


@dataclass
class _Part:
    heading: str  # as Markdown; the text before the first has none
    lines: list[str] = field(default_factory=list)

    def text(self, dedent: bool) -> str:
        first = self.lines[0] if self.lines else ""
        rest = "\n".join(self.lines[1:])
        # What follows a label in a list is indented, and could pass for code under a heading.
        if dedent and self.heading:
            rest = textwrap.dedent(rest)
        return _CLOSING_RULE.sub("", f"\n{first}\n{rest}").strip("\n")


class LabelledText:
    """Some lines of a page, whose subheadings are raised by `shift` levels."""

    def __init__(self, page: NotesPage, start: int, end: int, shift: int) -> None:
        self.created = ""
        self.facts: dict[str, str] = {}  # the first value of each label that is front matter
        self._parts = [_Part("")]
        # From an entry's first subheading on, its own layout is kept.
        self._has_subheadings = False
        headings = {heading.line: heading for heading in page.headings}
        for number in range(start, end):
            line = page.lines[number]
            if heading := headings.get(number):
                level = max(_PART_LEVEL, heading.level - shift)
                self._parts.append(_Part(f"{'#' * level} {heading.text}"))
                self._has_subheadings = True
            elif number not in page.code and (label := label_of(line)):
                self._note_fact(label)
                self._add_labelled(label, line)
            else:
                self._parts[-1].lines.append(line)

    def _note_fact(self, label: Label) -> None:
        if DATE_NAME.fullmatch(label.name) and not self.created:
            self.created = find_date(label.value)
        if label.name.lower() in _FRONT_MATTER_LABELS:
            self.facts.setdefault(label.name.lower(), label.value)

    def _add_labelled(self, label: Label, line: str) -> None:
        if self._has_subheadings or not label.name:
            self._parts[-1].lines.append(line)
            return
        if label.name.lower() in _FRONT_MATTER_LABELS and label.value:
            return
        # Once the parts have begun, any bold label starts one, or it would join the part before.
        have_parts_begun = len(self._parts) > 1
        if part_of(label.name) or (label.is_bold and have_parts_begun):
            self._parts.append(_Part(f"## {label.name}", [label.value]))
        else:
            self._parts[-1].lines.append(line)

    @property
    def body(self) -> str:
        """The text with each labelled part under a heading."""
        blocks = []
        for part in self._parts:
            blocks += [part.heading, part.text(dedent=not self._has_subheadings)]
        return "\n\n".join(block for block in blocks if block)

    @property
    def summary(self) -> str:
        """The first line of its summary, if it has one."""
        for part in reversed(self._parts):
            if part.heading.lower() == "## summary":
                return next((line for line in part.lines if line.strip()), "")
        return ""
