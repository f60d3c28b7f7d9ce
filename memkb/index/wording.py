"""Whether a query and a lesson hold the same words in the same order, as they do with one error.

Names, paths and numbers may differ. Nothing here depends on the other lessons of a base, so an
error that many share still counts. The site has the same rules in publish/assets/memkb-rank.js.
"""

from __future__ import annotations

import functools
import itertools
import re
from typing import TYPE_CHECKING

from memkb.index import analyzer, documents, ranking
from memkb.shell import signature

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from memkb.lesson.model import Lesson

    Pair = tuple[str, str]  # two words that are neighbours

# A word weighs one of these.
_RARE = 1.0
_COMMON = 0.3
_FILLER = 0.1

_LEAST_WORDS = 3  # many tools say "permission denied"
_LEAST_WEIGHT = 1.5  # and "no such file or directory"
_SAME_LINE = 0.7  # the share of an error's main line that must be repeated
_SAME_ERROR = 0.6  # and of all its lines
_MAX_LINES = 400
_MAX_LINE_CHARS = 2000
_MAX_PASTED_LINES = 30  # a longer query is a log or a plan, and not one error

# A quotation gains confidence for each word past the first three, up to a limit.
_UNREMARKABLE_RUN = 3
_GAIN_PER_WORD = 0.07
_MOST_GAINS = 4

_TOKEN = (
    r"""(?<!\w)['"`‘“](?P<quoted>[^\s'"`’”-][^\s'"`’”]*)['"`’”]"""
    r"|(?P<flag>(?<![\w-])(?:-- [A-Za-z]\b|--?[A-Za-z][\w-]*))"
    r"|(?P<word>\w+(?:[./\\@'-]+\w+)*)"
)
_PLACEHOLDERS = ("P", "N")  # what `signature.normalise` puts for a path and for a number
_ERROR_CODE = r"[A-Z]{1,5}\d{3,5}|E[A-Z]{4,}(?<!ERROR)|ERR_\w+"
_ERROR_CLASS = r"[\w.]*?(?P<name>\w*(?:Error|Exception))"
_PLAIN_WORD = r"[^\W\d_]+(?:'[a-z]+)?"
_CAMEL_HUMP = "[a-z][A-Z]"
_QUOTED_NAME = r"""(?<!\w)(['"])[\w./@-]{1,60}\1"""
_LETTERS = r"[^\W\d_]+"


def _words(text: str) -> list[str]:
    """A text's words, without quoted names and numbers."""
    return re.findall(_LETTERS, re.sub(_QUOTED_NAME, " ", text.lower()))


def _triples(words: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(words, words[1:], words[2:], strict=False)


def quotation(query: str, text: str) -> float:
    """The confidence to add where a text holds a run of the query's words, not all of them common."""
    held = set(_triples(_words(text[: documents.MAX_CHARS])))
    longest = 0
    for line in query.split("\n")[:_MAX_LINES]:
        words = _words(line[:_MAX_LINE_CHARS])
        start = 0
        for at, triple in enumerate(_triples(words)):
            if triple not in held:
                start = at + 1
                continue
            run = words[start : at + len(triple)]
            if len(run) > longest and ranking.rare_terms(" ".join(run)):
                longest = len(run)
    return _GAIN_PER_WORD * min(max(0, longest - _UNREMARKABLE_RUN), _MOST_GAINS)


def _text_of(token: re.Match[str]) -> str:
    return token["quoted"] or token["flag"] or token["word"]


def _is_plain_word(text: str) -> bool:
    return bool(re.fullmatch(_PLAIN_WORD, text)) and not re.search(_CAMEL_HUMP, text)


class _Line:
    """A line of an error, split into what stays the same from one time to the next, and what not."""

    def __init__(self, line: str) -> None:
        self.words: list[str] = []  # in order; the tool prints these every time
        self.names: set[str] = set()  # these differ from one time to the next
        self.marks: set[str] = set()  # flags and error codes: with other ones it is another error
        for token in re.finditer(_TOKEN, signature.normalise(line)):
            self._add(token)

    def _add(self, token: re.Match[str]) -> None:
        text = _text_of(token)
        if text in _PLACEHOLDERS:
            return
        if token["flag"] or re.fullmatch(_ERROR_CODE, text):
            self.marks.add(text)
            self.words.append(text.lower())
        elif error_class := re.fullmatch(_ERROR_CLASS, text):
            self.words.append(error_class["name"].lower())
        elif token["word"] and _is_plain_word(text):
            self.words.append(text.lower())
        else:
            self.names.add(text.lower())

    @property
    def pairs(self) -> set[Pair]:
        return set(itertools.pairwise(self.words))

    @property
    def wording(self) -> str:
        return " ".join(self.words)

    def repeated_in(self, pairs: set[Pair]) -> set[str]:
        """Its words that another text has beside the same neighbour."""
        return set(itertools.chain.from_iterable(self.pairs & pairs))


@functools.lru_cache(maxsize=4096)
def _read(line: str) -> _Line:
    return _Line(line)


def of(line: str) -> str:
    """What a line says, without its names, paths and numbers."""
    return _read(line).wording


def _weight(words: Iterable[str]) -> float:
    total = 0.0
    for word in words:
        if ranking.rare_terms(word):
            total += _RARE
        elif analyzer.terms(word):
            total += _COMMON
        else:
            total += _FILLER
    return total


def _main_line(error: str) -> str:
    """The line of an error that holds its message."""
    main = signature.error_line(error)
    if signature.sounds_wrong(main):
        return main
    # A traceback may end in details, such as the SQL that failed, after its message.
    for line in reversed(error.split("\n")):
        if signature.sounds_wrong(line):
            return line
    return main


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _messages(text: str) -> list[_Line]:
    """The lines of an output, but for indented ones: those quote source code and stack frames."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > _MAX_LINES:
        half = _MAX_LINES // 2
        lines = lines[:half] + lines[-half:]
    margin = min(map(_indent, lines), default=0)
    messages = []
    for line in lines:
        if _indent(line) == margin or signature.sounds_wrong(line):
            messages.append(_read(line))
    return messages


def _is_same_line(wanted: _Line, other: _Line, title_words: set[str]) -> bool:
    repeated = wanted.repeated_in(other.pairs)
    if not repeated or not wanted.marks <= other.marks:
        return False
    shared = repeated | (wanted.names & other.names)
    present = _weight(shared)
    if len(shared) < _LEAST_WORDS or present < _LEAST_WEIGHT:
        return False
    # A name that the title has is what the lesson is about, so it counts if it has changed.
    changed_names = (wanted.names ^ other.names) - {*wanted.words, *other.words}
    absent = _weight(set(wanted.words) - repeated) + _RARE * len(changed_names & title_words)
    return present >= _SAME_LINE * (present + absent)


def _repeats_most_of(lines: list[_Line], error: str) -> bool:
    pairs: set[Pair] = set()
    for line in lines:
        pairs |= line.pairs
    words: set[str] = set()
    repeated: set[str] = set()
    for line in _messages(error):
        words.update(line.words)
        repeated |= line.repeated_in(pairs)
    return _weight(repeated) >= _SAME_ERROR * _weight(words)


def _repetition(text: str, error: str, title_words: set[str]) -> _Line | None:
    """The line of a text that repeats an error's main line, if it has most of the rest too."""
    main = _read(_main_line(error))
    lowered = text.lower()
    present = {word for word in main.words if word in lowered}
    # Most texts end here, before their lines are read.
    if _weight(present) <= _weight(set(main.words)) / 2:
        return None
    lines = _messages(text)
    for line in lines:
        if _is_same_line(main, line, title_words):
            return line if _repeats_most_of(lines, error) else None
    return None


def _share_two_words(one: str, other: str) -> bool:
    ours = set(re.findall(r"\w+", one.lower()))
    return len(ours.intersection(re.findall(r"\w+", other.lower()))) >= 2


def shared_error(query: str, lesson: Lesson) -> str:
    """The wording of the query's error that the lesson has too, or nothing."""
    is_one_error = query.count("\n") < _MAX_PASTED_LINES and signature.sounds_wrong(query)
    # Most prompts are no error at all, and end at this far cheaper test.
    if not (is_one_error or _share_two_words(query, lesson.error)):
        return ""
    title_words = {_text_of(token).lower() for token in re.finditer(_TOKEN, lesson.title)}
    # Either may be an excerpt of the other, so each is looked for in the other.
    if lesson.error and (line := _repetition(query, lesson.error, title_words)):
        return line.wording
    if is_one_error and _repetition(lesson.error or lesson.text, query, title_words):
        return of(_main_line(query))
    return ""
