"""The tables of known errors, and a quick search for them in an output."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

from memkb.env.config import parse_toml
from memkb.errors import FormatError, MemkbError
from memkb.known_errors import sieve
from memkb.known_errors.rows import Pattern, of_row
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson

TABLES = ("shells", "windows", "systems", "clients", "tools", "general")  # in order of precedence
_LINE_CHARS = 500


@dataclass(frozen=True, slots=True)
class KnownError:
    """A line of an output, and the pattern that knows it."""

    pattern: Pattern
    line: str
    groups: dict[str, str]  # what the pattern's named groups have matched

    @property
    def culprit(self) -> str:
        return self.groups.get("culprit", "")


class _Filed(NamedTuple):
    rank: int
    needs: sieve.Needs


class Patterns:
    """Patterns in order of precedence, each filed under a word that it needs."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self.names = {pattern.name for pattern in patterns}
        self._patterns = patterns
        self._by_word: dict[bytes, list[_Filed]] = defaultdict(list)
        # These hold the ranks of the patterns that need no word that the sieve can see.
        self._always: set[int] = set()
        self._foreign: set[int] = set()
        for rank, pattern in enumerate(patterns):
            self._file(rank, pattern)

    def _file(self, rank: int, pattern: Pattern) -> None:
        spellings = sieve.spellings(pattern.source)
        if all(spellings):
            for needs in spellings:
                for word in needs[0]:
                    self._by_word[word].append(_Filed(rank, needs))
        elif pattern.source.isascii():
            self._always.add(rank)
        else:
            self._foreign.add(rank)

    def _possible(self, text: str) -> list[Pattern]:
        """The patterns whose words a text has."""
        ranks = set(self._always)
        if not text.isascii():
            ranks |= self._foreign
        words = sieve.words_of(text)
        for word in words & self._by_word.keys():
            for rank, needs in self._by_word[word]:
                if not any(group.isdisjoint(words) for group in needs):
                    ranks.add(rank)
        return [self._patterns[rank] for rank in sorted(ranks)]

    def search(
        self, text: str, action: Action | None = None, platform: str = ""
    ) -> list[KnownError]:
        """Each line that a pattern knows, in order, with the first pattern that does.

        With no `action`, patterns that must see the call are left out.
        """
        possible = [each for each in self._possible(text) if action or not each.is_conditional]
        if not possible:
            return []
        lines = dict.fromkeys([line.strip()[:_LINE_CHARS] for line in text.split("\n")])
        # One search of the whole text rules most patterns out.
        everything = "\n".join(lines)
        possible = [each for each in possible if each.regex.search(everything)]
        errors = []
        for line in lines:
            for pattern in possible:
                found = pattern.regex.search(line)
                if found and (action is None or pattern.explains(action, platform)):
                    errors.append(KnownError(pattern, line, found.groupdict("")))
                    break
        return errors


def _parse(data: bytes, name: str, is_own: bool) -> list[Pattern]:
    rows = parse_toml(data, name).get("pattern", [])
    # People write `[pattern]` for a table's only row.
    if not isinstance(rows, list):
        rows = [rows]
    patterns = []
    for number, row in enumerate(rows, 1):
        try:
            patterns += of_row(row if isinstance(row, dict) else {}, is_own)
        except FormatError as error:
            raise MemkbError(f"{name}, pattern {number}: {error}. Correct it.") from None
    return patterns


def table(name: str) -> bytes:
    return resources.files(__package__).joinpath(f"{name}.toml").read_bytes()


def load(own: bytes = b"") -> Patterns:
    """The built-in tables, behind the contents of a base's patterns.toml."""
    # The cache would take `load()` and `load(b"")` for different calls.
    return _load(own)


@functools.cache
def _load(own: bytes) -> Patterns:
    patterns = _parse(own, "patterns.toml", is_own=True)
    for name in TABLES:
        patterns += _parse(table(name), name, is_own=False)
    return Patterns(patterns)


def is_well_known(lesson: Lesson) -> bool:
    """Is it still the lesson of one of the built-in rows?"""
    return bool(lesson.rule) and not lesson.by_model and lesson.rule in load().names
