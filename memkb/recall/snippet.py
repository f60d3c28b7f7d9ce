"""The line of a lesson that a search shows, and where the query's terms stand in it."""

import re

from memkb.index import analyzer, documents
from memkb.lesson.model import Lesson
from memkb.util import markdown
from memkb.util.text import visible

Span = list[int]  # a start and an end; a list, as JSON gives it back

_CHARS = 160
_LEAD_CHARS = 30  # at least so many are shown before the first term
_BODY_CHARS = 20_000
_NAME = r"-{0,2}\w+(?:[./-]\w+)*"
_NON_ASCII_WORD = r"[^\x00-\x7f\W]\w*|\w+[^\x00-\x7f\W]\w*"


def _holds_any(word: str, terms: set[str]) -> bool:
    return not terms.isdisjoint(analyzer.terms(word))


def _spans_within(word: re.Match[str], terms: set[str]) -> list[Span]:
    """Where non-ASCII terms stand in a word. In CJK text a word may be a whole sentence."""
    spans = []
    for term in terms:
        if not term.isascii():
            for found in re.finditer(re.escape(term), word[0]):
                spans.append([word.start() + found.start(), word.start() + found.end()])
    return spans


def highlights(line: str, terms: set[str]) -> list[Span]:
    """Where some terms stand in a line."""
    spans = []
    for name in re.finditer(_NAME, line):
        if name[0].isascii() and _holds_any(name[0], terms):
            spans.append(list(name.span()))
    for word in re.finditer(_NON_ASCII_WORD, line):
        if within := _spans_within(word, terms):
            spans += within
        # A term has no accents, so it is not found as it stands in a word that has some.
        elif _holds_any(word[0], terms):
            spans.append(list(word.span()))
    return sorted(spans)


def _lines(lesson: Lesson) -> list[str]:
    """The lines of a lesson's body, but for headings and fences."""
    _, body = markdown.split_front(lesson.text)
    lines = []
    for line in map(str.strip, documents.without_source(body)[:_BODY_CHARS].split("\n")):
        if line and not line.startswith(("#", "```")):
            lines.append(visible(line))
    return lines


def _cut(line: str, terms: set[str]) -> str:
    """The part of a long line that starts at a word shortly before its first term."""
    start = 0
    if spans := highlights(line, terms):
        first_term, _ = spans[0]
        start = line.rfind(" ", 0, max(0, first_term - _LEAD_CHARS)) + 1
    text = line[start : start + _CHARS]
    if start:
        text = f"…{text}"
    if start + _CHARS < len(line):
        text = f"{text}…"
    return text


def of(lesson: Lesson, terms: set[str]) -> str:
    """The line that has most of some terms, cut to length."""

    def terms_held(line: str) -> int:
        return len(terms.intersection(analyzer.terms(line)))

    best = max(_lines(lesson), key=terms_held, default="")
    if len(best) <= _CHARS:
        return best
    return _cut(best, terms)
