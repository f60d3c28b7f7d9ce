"""Find the entries in a file that holds nothing but lessons: one page, or a log of them."""

import re

from memkb.importers.page import Note, NotesPage, is_furniture, is_stamped
from memkb.importers.pitfalls import names_pitfalls
from memkb.lesson.formats import part_of
from memkb.util.markdown import Block

_LOG_NAME = re.compile(
    r"(?i)\b(?:lessons|learnings|mistakes|failures|errors|gotchas|pitfalls|patterns|notes|known issues"
    r"|troubleshooting|til|faq|tips|memory|log|journal|lecciones|errores|leçons|erreurs|fehler)\b"
    r"|教训|教訓|经验|經驗|日志|记录|失敗"
)
_NAME_WORDS = 5  # a longer title is a sentence, and names no log


class _Outline:
    """What a page's headings say of its form."""

    def __init__(self, page: NotesPage, file_name: str) -> None:
        self.page, self.title = page, _title(page)
        self.rest = [heading for heading in page.headings if heading is not self.title]
        level = min((heading.level for heading in self.rest), default=0)
        self.outer = [heading for heading in self.rest if heading.level == level]
        self.stamped = [heading for heading in self.rest if is_stamped(heading)]
        self.fielded = [h for h in self.rest if page.has_fields(h) and not is_furniture(h)]
        stem = file_name.rpartition(".")[0]
        self.name = self.title.text if self.title else stem.replace("_", " ")
        is_short = len(self.name.split()) <= _NAME_WORDS or "learned" in self.name.lower()
        self.is_named_log = bool(_LOG_NAME.fullmatch(stem)) or (
            is_short and bool(_LOG_NAME.search(self.name))
        )

    def is_one_page(self, has_front_matter: bool) -> bool:
        parts = {part_of(heading.text) for heading in self.outer} - {""}
        has_outer_stamp = bool(set(self.stamped) & set(self.outer))
        if len(parts) >= 2 or ("Root cause" in parts and not has_outer_stamp):
            return True
        if parts and not self.is_named_log and not has_outer_stamp:
            return True
        if not has_front_matter:
            return False
        has_several = len(self.stamped) > 1 and (self.is_named_log or self.stamped[0] in self.outer)
        return not (has_several or (_LOG_NAME.fullmatch(self.name) and len(self.outer) > 1))

    @property
    def is_log(self) -> bool:
        if self.is_named_log or len(self.fielded) > 1 or len(self.stamped) > 1:
            return True
        return bool(self.stamped) and self.stamped[0] in self.outer

    def _entry_headings(self) -> list[Block]:
        if self.stamped:
            first = self.stamped[0]
            # What stands before the first entry of a log tells how to keep it.
            beside = [h for h in self.rest if h.level == first.level and not is_furniture(h)]
            later = [h for h in beside if h.line > first.line or h in self.fielded]
            return sorted({*self.stamped, *later}, key=lambda heading: heading.line)
        return [
            heading
            for heading in self.outer
            if not is_furniture(heading)
            or any(map(self.page.has_fields, self.page.children(heading)))
        ]

    def _listed_pitfalls(self, heading: Block) -> list[Note]:
        """A heading such as "Known gotchas" lists entries, in whatever form."""
        is_plain = not (
            is_stamped(heading) or self.page.parts(heading) or self.page.children(heading)
        )
        if not (is_plain and names_pitfalls(heading.text)):
            return []
        found = self.page.items(heading.end, self.page.end(heading), heading.text)
        return found if len(found) > 1 else []

    def under_headings(self) -> list[Note]:
        found: list[Note] = []
        for heading in self._entry_headings():
            if not found or heading.line >= found[-1].end:
                found += self._listed_pitfalls(heading) or self.page.entries_of(heading)
        return found


def _title(page: NotesPage) -> Block | None:
    """Of several top headings, the first is a title unless it is an entry itself."""
    tops = [heading for heading in page.headings if heading.level == 1]
    if len(tops) > 1 and (is_stamped(tops[0]) or page.has_fields(tops[0])):
        return None
    return tops[0] if tops else None


def _without_headings(page: NotesPage, start: int) -> list[Note]:
    end = len(page.lines)
    has_template = any(n >= start for n in page.code | page.asides)
    if has_template and any("YYYY" in line for line in page.lines):
        return []  # the rest describes how to write an entry
    rows = page.rows(start, end)
    return (
        page.paragraphs(start, end)
        or page.bullets(start, end)
        or [row for row in rows if sum(bool(part_of(cell)) for cell in row.columns.split("|")) > 1]
        or page.between_rules(start, end)
    )


def entries(page: NotesPage, file_name: str, has_front_matter: bool) -> list[Note] | None:
    """The entries of a log, or None if the page is one entry."""
    outline = _Outline(page, file_name)
    title, rest = outline.title, outline.rest
    if outline.is_one_page(has_front_matter):
        return None
    if not outline.is_log:
        return None if title or not outline.fielded else page.entries_of(outline.fielded[0])
    found, start = outline.under_headings(), title.end if title else 0
    if any(entry.heading is None for entry in found):  # a log of bullets may start without a topic
        return page.bullets(start, rest[0].line) + found
    if found or (rest and not any(map(is_furniture, outline.outer))):
        return found
    if title and page.has_fields(title):
        return None
    for heading in outline.outer:
        if part_of(heading.text) or _LOG_NAME.search(heading.text):
            span = heading.end, page.end(heading)
            return page.items(*span) or page.paragraphs(*span)
    return [] if rest else _without_headings(page, start)
