"""The page of one piece of a lesson's evidence, with numbered lines and its error marked."""

import functools
import re
from typing import NamedTuple

from memkb.lesson.candidate import Evidence
from memkb.lesson.evidence import MAX_EVIDENCE
from memkb.publish.inert import Sheet
from memkb.publish.page import Page
from memkb.publish.shown import ShownLesson
from memkb.shell import signature
from memkb.util import markdown

_QUOTING_SECTION = re.compile(r"(?ms)^## (?:Failed|Error|Worked)\n.*?(?=^## |\Z)")


class Listing(NamedTuple):
    """One code block of an excerpt."""

    heading: str  # empty for lines that stand as they do in their source
    first_number: int
    lines: list[str]

    def numbered(self) -> list[tuple[int, str]]:
        return list(enumerate(self.lines, self.first_number))


class Citation(NamedTuple):
    """A link to a piece of evidence."""

    page: str
    label: str
    error_line: int | None
    evidence: Evidence


def citations(item: ShownLesson) -> list[Citation]:
    return [
        Citation(path, _place(evidence), _error_line(item.lesson.error, evidence), evidence)
        for path, evidence in item.evidence.items()
    ]


def sheet(page: Page, item: ShownLesson, evidence: Evidence) -> Sheet:
    listings = _listings(evidence)
    # What a person recorded has their own words, besides the commands.
    remarks = ""
    if evidence.source == "recorded":
        remarks = _QUOTING_SECTION.sub("", evidence.body)
    return page.fill(
        "evidence.html",
        "Evidence",
        item=item,
        evidence=evidence,
        place=_place(evidence),
        listings=listings,
        is_decoded=any(listing.heading for listing in listings),
        error_line=_error_line(item.lesson.error, evidence),
        remarks=remarks,
    )


def _place(evidence: Evidence) -> str:
    first, last = evidence.lines
    if first == last:
        return f"{evidence.source}, line {first}"
    return f"{evidence.source}, lines {first}–{last}"


# The lesson's page asks about each piece of its evidence, and then their own pages ask again.
@functools.lru_cache(MAX_EVIDENCE)
def _listings(evidence: Evidence) -> list[Listing]:
    first, last = evidence.lines
    listings = []
    heading = ""
    number = 1
    for block in markdown.blocks(evidence.body):
        if block.kind == "heading":
            heading = block.text
        elif block.kind == "code":
            lines = block.text.split("\n")
            # Only a copy of the source's lines can go by their numbers. Decoded calls count from 1.
            is_verbatim = not heading and len(lines) == last - first + 1
            listings.append(Listing(heading, first if is_verbatim else number, lines))
            heading = ""
            number += len(lines)
    return listings


@functools.lru_cache(MAX_EVIDENCE)
def _error_line(error: str, evidence: Evidence) -> int | None:
    """The number of the line that has the lesson's error, or else of the first that sounds wrong."""
    listings = _listings(evidence)
    return _line_with(error, listings) or _first_wrong_line(listings)


def _line_with(error: str, listings: list[Listing]) -> int | None:
    if not error:
        return None
    wanted = signature.normalise(signature.error_line(error))
    if not wanted:
        return None
    sounds_wrong = signature.sounds_wrong(wanted)
    for listing in listings:
        if listing.heading not in ("Error", ""):
            continue
        for number, line in listing.numbered():
            if signature.sounds_wrong(line) == sounds_wrong and wanted in signature.normalise(line):
                return number
    return None


def _first_wrong_line(listings: list[Listing]) -> int | None:
    for listing in listings:
        if listing.heading != "Error":
            continue
        for number, line in listing.numbered():
            if signature.sounds_wrong(line):
                return number
    return None
