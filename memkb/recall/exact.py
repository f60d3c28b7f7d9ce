"""The first tier of recall: lessons whose very error or command is in the query."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memkb.index import ranking, wording
from memkb.lesson import pattern, prefilter, trigger
from memkb.lesson.action import Action
from memkb.recall.candidate import EXACT, Match
from memkb.shell import signature
from memkb.shell.words import rough_words

if TYPE_CHECKING:
    from collections.abc import Iterator

    from memkb.lesson.model import Lesson, Trigger
    from memkb.store.table import Table

_CERTAIN = 1.0
_ERROR_WITHOUT_ITS_TOOL = 0.99
# A pattern knows a kind of error, so a lesson with the very line goes before it.
_ERROR_BY_PATTERN = 0.98

_LINES_AT_EACH_END = 100
_MAX_WORDS = 900  # SQLite may take no more than 999 values
_TELLING_RARE_TERMS = 4
_TELLING_RARE_TERMS_WITH_A_NAME = 2
_UNKNOWN_TO_A_QUERY = {"missing", "cwd", "shell"}  # conditions of a trigger that need a real call


def is_telling(lesson: Lesson, error: str, words: set[str]) -> bool:
    """Does an error mean this lesson, in a query of these words? Many tools say "permission denied"."""
    if lesson.tool in words:
        return True
    rare = ranking.rare_terms(error)
    named = {word.strip(":,.") for word in rough_words(error)}
    if rare and named & rough_words(lesson.failed):
        return True
    if not signature.sounds_wrong(error):
        return False
    if "'" in error:
        return len(rare) >= _TELLING_RARE_TERMS_WITH_A_NAME
    return len(rare) >= _TELLING_RARE_TERMS


def _by_error(table: Table, lines: list[str], words: set[str]) -> Iterator[Match]:
    ends = lines[:_LINES_AT_EACH_END] + lines[_LINES_AT_EACH_END:][-_LINES_AT_EACH_END:]
    for error in dict.fromkeys(map(signature.normalise, ends)):
        if not error:
            continue
        for lesson in table.with_error(error):
            # The table has rejected lessons too.
            if lesson.path.startswith("lessons/") and is_telling(lesson, error, words):
                score = _CERTAIN if lesson.tool in words else _ERROR_WITHOUT_ITS_TOOL
                found = Match(table, lesson, EXACT, score, "its error is in the query")
                found.shared_error = wording.of(error)
                yield found


def _by_pattern(table: Table, text: str) -> Iterator[Match]:
    why = "its error pattern matches the query"
    for lesson in table.with_needle("output", text):
        if pattern.matches(lesson.error_pattern, text):
            yield Match(table, lesson, EXACT, _ERROR_BY_PATTERN, why)


def _fits_a_command(form: Trigger, text: str) -> bool:
    if form.keys() & _UNKNOWN_TO_A_QUERY:
        return False
    # This spares most lessons the shell parser.
    if not all(needed in text for needed in prefilter.needs(form)):
        return False
    # A command has a line of its own, perhaps after a prompt, or stands between backticks.
    for piece in text.replace("`", "\n").split("\n"):
        command = piece.removeprefix("$ ")
        if form["program"] in command and trigger.fits(form, Action(command)):
            return True
    return False


def _by_trigger(table: Table, text: str, words: set[str]) -> Iterator[Match]:
    why = "its trigger fits a command in the query"
    for lesson in table.watching(sorted(words)[:_MAX_WORDS]):
        if lesson.trigger and _fits_a_command(lesson.trigger, text):
            yield Match(table, lesson, EXACT, _CERTAIN, why)


def matches(table: Table, text: str) -> Iterator[Match]:
    """The lessons of a table that a query matches exactly. One may come more than once."""
    lines = [line for line in text.split("\n") if line.strip()]
    words = rough_words(text)
    yield from _by_error(table, lines, words)
    yield from _by_pattern(table, text)
    yield from _by_trigger(table, text, words)
