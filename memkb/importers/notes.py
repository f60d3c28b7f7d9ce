"""Markdown notes: failure logs, write-ups and the pitfalls among instructions.

Text that gives no entry is reported, so that nothing is dropped without a word.
"""

import bisect
import re
from collections.abc import Sequence
from dataclasses import replace

from memkb.importers import (
    Imported,
    NoteDraft,
    NotesFile,
    drafts,
    front_matter,
    lists,
    logs,
    pitfalls,
)
from memkb.importers.files import NOTES
from memkb.importers.front_matter import is_memory_topic
from memkb.importers.page import Note, NotesPage
from memkb.importers.tags import categorised
from memkb.lesson import marker
from memkb.lesson.candidate import Candidate
from memkb.lesson.parts import part_of
from memkb.util import markdown
from memkb.util.text import plain

_UNDERLINED = re.compile(r"(?m)(?:(?<=\n\n)|\A)(?P<text>\w.{0,100})\n(?P<mark>[=-])(?P=mark){2,}$")
_HASHES = {"=": "#", "-": "##"}
_FENCE_AND_HEADING = re.compile(r"(?P<fence>```+|~~~+) *(?P<heading>#{1,6} .*)")
_STRAY = "the text here belongs to no entry; give it a heading"
_STRAY_GAP = 3  # lines; stray text that is closer together gets one warning
_MOST_STRAYS = 10


def _with_hash_headings(text: str) -> str:
    """The text with `#` for its underlined headings, on as many lines as before."""
    _, body = markdown.split_front(text)
    # In a file that has `#` headings, a line of dashes parts two entries.
    if re.search(r"(?m)^#+ ", body):
        return text
    rewritten = _UNDERLINED.sub(lambda found: f"{_HASHES[found['mark']]} {found['text']}\n", body)
    return text.removesuffix(body) + rewritten


class _Source:
    """A notes file, tidied into a page whose lines can still be traced back to the file's."""

    def __init__(self, text: str, origin: str) -> None:
        self.name = origin.rpartition("/")[2]
        self._file = NotesFile(origin, text.removesuffix("\n").split("\n"), NOTES)
        own_text = marker.strip(text)
        self.has_exports = own_text != text
        tidied = _with_hash_headings(plain(own_text).replace("\xa0", " "))
        self.front = front_matter.split(tidied)
        self._front_lines = tidied.count("\n") - self.front.body.count("\n")
        self._added_lines: list[int] = []
        self.page = NotesPage(self._with_fences_apart(self.front.body))

    def _with_fences_apart(self, body: str) -> str:
        """The body, in which a heading that a closing fence has run into has a line of its own."""
        lines = []
        for line in body.split("\n"):
            if joined := _FENCE_AND_HEADING.fullmatch(line):
                lines += [joined["fence"], joined["heading"]]
                self._added_lines.append(len(lines) - 1)
            else:
                lines.append(line)
        return "\n".join(lines)

    def line_in_file(self, number: int) -> int:
        """The number, counted from 1, that a line of the page has in the file."""
        added_before = bisect.bisect(self._added_lines, number)
        return self._front_lines + number - added_before + 1

    def _candidate(self, draft: NoteDraft, span: tuple[int, int]) -> Candidate:
        candidate = self._file.candidate(draft, span)
        return replace(candidate, meta=categorised(candidate.meta))

    def candidates(self, notes: list[Note]) -> list[Candidate]:
        found = []
        for note in notes:
            span = self.line_in_file(note.start), self.line_in_file(self.page.last_line(note))
            found.append(self._candidate(drafts.of_entry(self.page, note), span))
        return found

    def as_one_candidate(self) -> list[Candidate]:
        """The candidate of the whole page, unless that is empty or a template."""
        draft = drafts.of_page(self.page, self.front, self.name)
        if not draft:
            return []
        return [self._candidate(draft, (1, len(self._file.lines)))]


def _strays(page: NotesPage, notes: list[Note]) -> list[int]:
    """Where text starts that belongs to no entry of a log. Its introduction does not count."""
    start = notes[0].start if notes else 0
    end = len(page.lines)
    loose = {line.number for line in page.prose(start, end)}
    loose.update(row.start for row in lists.rows(page, start, end))
    for note in notes:
        loose.difference_update(range(note.start, note.end))
    starts = []
    for number in sorted(loose):
        if loose.isdisjoint(range(number - _STRAY_GAP, number)):
            starts.append(number)
    return starts[:_MOST_STRAYS]


def _is_a_write_up(page: NotesPage) -> bool:
    """Is all of it about one failure, even if it has a name such as README.md?"""
    parts = {part_of(heading.text) for heading in page.headings if heading.level <= 2}
    return "Root cause" in parts and len(parts - {""}) > 2


def _pitfalls(source: _Source, sections: Sequence[str]) -> Imported:
    description = str(source.front.meta.get("description", ""))
    notes = pitfalls.entries(source.page, source.name, description, sections)
    found = Imported(source.candidates(notes))
    for number, heading in pitfalls.left(source.page, notes):
        found.left.append((source.line_in_file(number), heading))
    return found


def _lessons(source: _Source) -> Imported:
    notes = None
    if not is_memory_topic(source.front.meta):
        notes = logs.entries(source.page, source.name, has_front_matter=bool(source.front.meta))
    if notes is None:
        return Imported(source.as_one_candidate())
    warnings = [(source.line_in_file(number), _STRAY) for number in _strays(source.page, notes)]
    return Imported(source.candidates(notes), warnings=warnings)


def read(text: str, origin: str, is_mixed: bool = False, sections: Sequence[str] = ()) -> Imported:
    """The entries of a file: of a mixed one only the pitfalls, or else the named `sections`."""
    source = _Source(text, origin)
    if sections or (is_mixed and not _is_a_write_up(source.page)):
        found = _pitfalls(source, sections)
    else:
        found = _lessons(source)
    found.derived = int(source.has_exports)
    return found
