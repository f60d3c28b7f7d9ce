"""Find the entries in a file that holds nothing but lessons: one page, or a log of them."""

import re

from memkb.importers import lists
from memkb.importers.page import Note, NotesPage
from memkb.importers.sections import entries_of
from memkb.importers.wording import is_furniture, is_stamped, names_pitfalls
from memkb.lesson.parts import part_of
from memkb.util.markdown import Block

_LOG_NAME = re.compile(
    r"(?i)\b(?:lessons|learnings|mistakes|failures|errors|gotchas|pitfalls|patterns|notes|known issues"
    r"|troubleshooting|til|faq|tips|memory|log|journal|lecciones|errores|leçons|erreurs|fehler)\b"
    r"|教训|教訓|经验|經驗|日志|记录|失敗"
)
_NAME_WORDS = 5  # a longer title is a sentence, and names no log


def _title(page: NotesPage) -> Block | None:
    """The page's title. Of several top headings it is the first, unless that is an entry itself."""
    tops = page.top_headings
    if not tops:
        return None
    if len(tops) > 1 and (is_stamped(tops[0]) or page.has_parts(tops[0])):
        return None
    return tops[0]


def _names_a_log(name: str) -> bool:
    is_short = len(name.split()) <= _NAME_WORDS or "learned" in name.lower()
    return is_short and bool(_LOG_NAME.search(name))


class _Outline:
    """What a page's headings say of its form."""

    def __init__(self, page: NotesPage, file_name: str) -> None:
        self.page = page
        self.title = _title(page)
        self.headings = [heading for heading in page.headings if heading is not self.title]
        outer_level = min((heading.level for heading in self.headings), default=0)
        self.outer = [heading for heading in self.headings if heading.level == outer_level]
        self.stamped = [heading for heading in self.headings if is_stamped(heading)]
        self.with_parts = []
        for heading in self.headings:
            if page.has_parts(heading) and not is_furniture(heading):
                self.with_parts.append(heading)
        stem = file_name.rpartition(".")[0]
        self.name = self.title.text if self.title else stem.replace("_", " ")
        self.is_named_log = bool(_LOG_NAME.fullmatch(stem)) or _names_a_log(self.name)

    @property
    def _first_stamp_is_outer(self) -> bool:
        return bool(self.stamped) and self.stamped[0] in self.outer

    @property
    def has_parts_of_one_lesson(self) -> bool:
        """Do its outer headings name parts of a lesson, such as "Root cause"?"""
        parts = {part_of(heading.text) for heading in self.outer} - {""}
        if len(parts) != 1:
            return len(parts) > 1
        # A single one may also be a section beside the entries of a log.
        if set(self.stamped) & set(self.outer):
            return False
        return "Root cause" in parts or not self.is_named_log

    @property
    def is_surely_log(self) -> bool:
        if len(self.stamped) > 1 and (self.is_named_log or self._first_stamp_is_outer):
            return True
        return bool(_LOG_NAME.fullmatch(self.name)) and len(self.outer) > 1

    @property
    def is_log(self) -> bool:
        has_several = len(self.with_parts) > 1 or len(self.stamped) > 1
        return self.is_named_log or has_several or self._first_stamp_is_outer

    def _stamped_and_their_like(self) -> list[Block]:
        first = self.stamped[0]
        found = set(self.stamped)
        for heading in self.headings:
            if heading.level != first.level or is_furniture(heading):
                continue
            # What stands before the first entry of a log mostly tells how to keep it.
            if heading.line > first.line or heading in self.with_parts:
                found.add(heading)
        return sorted(found, key=lambda heading: heading.line)

    def _entry_headings(self) -> list[Block]:
        if self.stamped:
            return self._stamped_and_their_like()
        found = []
        for heading in self.outer:
            groups_lessons = any(map(self.page.has_parts, self.page.children(heading)))
            if groups_lessons or not is_furniture(heading):
                found.append(heading)
        return found

    def _listed_pitfalls(self, heading: Block) -> list[Note]:
        """The entries that a heading such as "Known gotchas" lists, in whatever form."""
        page = self.page
        if is_stamped(heading) or page.parts(heading) or page.children(heading):
            return []
        if not names_pitfalls(heading.text):
            return []
        found = lists.items(page, heading.end, page.end(heading), heading.text)
        if len(found) < 2:
            return []
        return found

    def under_headings(self) -> list[Note]:
        found: list[Note] = []
        for heading in self._entry_headings():
            is_inside_the_last = found and heading.line < found[-1].end
            if not is_inside_the_last:
                found += self._listed_pitfalls(heading) or entries_of(self.page, heading)
        return found

    def under_furniture(self) -> list[Note]:
        """The entries under the first heading that is only a part's or a log's name, such as "Errors"."""
        page = self.page
        for heading in self.outer:
            if part_of(heading.text) or _LOG_NAME.search(heading.text):
                end = page.end(heading)
                return lists.items(page, heading.end, end) or lists.paragraphs(
                    page, heading.end, end
                )
        return []


def _is_row_of_lessons(row: Note) -> bool:
    """Do its columns name parts of a lesson? Any other table is a legend or an index."""
    parts = [name for name in row.columns.split("|") if part_of(name)]
    return len(parts) > 1


def _without_headings(page: NotesPage, start: int) -> list[Note]:
    end = len(page.lines)
    # Beside a template, the rest only describes how to write an entry.
    has_hidden_text = any(number >= start for number in page.code | page.asides)
    if has_hidden_text and any("YYYY" in line for line in page.lines):
        return []
    return (
        lists.paragraphs(page, start, end)
        or lists.bullets(page, start, end)
        or [row for row in lists.rows(page, start, end) if _is_row_of_lessons(row)]
        or lists.between_rules(page, start, end)
    )


def _of_log(page: NotesPage, outline: _Outline) -> list[Note] | None:
    title = outline.title
    start = title.end if title else 0
    if found := outline.under_headings():
        # A log of bullets may start with some that have no topic.
        if any(note.heading is None for note in found):
            return lists.bullets(page, start, outline.headings[0].line) + found
        return found
    # Headings that could be entries gave none, so the log is still empty.
    if outline.headings and not any(map(is_furniture, outline.outer)):
        return []
    if title and page.has_parts(title):
        return None
    if outline.headings:
        return outline.under_furniture()
    return _without_headings(page, start)


def entries(page: NotesPage, file_name: str, has_front_matter: bool) -> list[Note] | None:
    """The entries of a log, or None if the page is one entry."""
    outline = _Outline(page, file_name)
    if outline.has_parts_of_one_lesson:
        return None
    # Front matter mostly describes a single write-up.
    if has_front_matter and not outline.is_surely_log:
        return None
    if outline.is_log:
        return _of_log(page, outline)
    if outline.with_parts and not outline.title:
        return entries_of(page, outline.with_parts[0])
    return None
