"""Whether a query and a lesson hold the same error, whatever its names, paths and numbers.

Nothing here depends on the other lessons of a base, so an error that many share still counts.
The site has the same rules in publish/assets/memkb-rank.js.
"""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from memkb.index import analyzer, ranking
from memkb.lesson.model import Lesson
from memkb.shell import signature

_RARE = 1.0  # what one word weighs
_COMMON = 0.3
_FILLER = 0.1
_LEAST_WORDS = 3  # many tools say "permission denied"
_LEAST_WEIGHT = 1.5  # and "no such file or directory"
_SAME_LINE = 0.7  # the share of an error's main line that must be repeated
_SAME_ERROR = 0.6  # and of all its lines
_MAX_LINES = 400
_MAX_PASTED_LINES = 30  # a longer query is a log or a plan, and not one error

_TOKEN = (
    r"""(?<!\w)['"`‘“](?P<quoted>[^\s'"`’”-][^\s'"`’”]*)['"`’”]"""
    r"|(?P<flag>(?<![\w-])(?:-- [A-Za-z]\b|--?[A-Za-z][\w-]*))"
    r"|(?P<word>\w+(?:[./\\@'-]+\w+)*)"
)
_CODE = r"[A-Z]{1,5}\d{3,5}|E[A-Z]{4,}(?<!ERROR)|ERR_\w+"
_PLAIN = r"[^\W\d_]+(?:'[a-z]+)?"
_ERROR_CLASS = r"[\w.]*?(\w*(?:Error|Exception))"


class _Line(NamedTuple):
    words: tuple[str, ...]  # in order; the tool prints these every time
    names: frozenset[str]  # these differ from one time to the next
    marks: frozenset[str]  # flags and error codes: with other ones it is another error

    @property
    def pairs(self) -> set[tuple[str, str]]:
        return set(itertools.pairwise(self.words))


@functools.lru_cache(maxsize=4096)
def _read(line: str) -> _Line:
    words, names, marks = [], set(), set()
    for token in re.finditer(_TOKEN, signature.normalise(line)):
        text = token[token.lastgroup or 0]
        if text in ("P", "N"):  # what stands for a path and a number
            continue
        if token["flag"] or re.fullmatch(_CODE, text):
            marks.add(text)
            words.append(text.lower())
        elif error_class := re.fullmatch(_ERROR_CLASS, text):
            words.append(error_class[1].lower())
        elif token["word"] and re.fullmatch(_PLAIN, text) and not re.search("[a-z][A-Z]", text):
            words.append(text.lower())
        else:
            names.add(text.lower())
    return _Line(tuple(words), frozenset(names), frozenset(marks))


def _weight(words: Iterable[str]) -> float:
    total = 0.0
    for word in words:
        terms = set(analyzer.terms(word))
        if not terms:
            total += _FILLER
        elif terms <= ranking.common_terms().keys():
            total += _COMMON
        else:
            total += _RARE
    return total


def _repeated(line: _Line, pairs: set[tuple[str, str]]) -> set[str]:
    """The words of a line that another text has beside the same neighbour."""
    return {word for pair in line.pairs & pairs for word in pair}


def _main_line(error: str) -> str:
    """A traceback may end in details, such as the SQL that failed, after its message."""
    line = signature.error_line(error)
    if signature.sounds_wrong(line):
        return line
    return next(filter(signature.sounds_wrong, reversed(error.split("\n"))), line)


def _messages(text: str) -> list[_Line]:
    """The lines of an output, but for indented ones: those quote source code and stack frames."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > _MAX_LINES:
        lines = lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    return [
        _read(line) for line in lines if not line[margin].isspace() or signature.sounds_wrong(line)
    ]


def _is_same_line(wanted: _Line, other: _Line, subjects: set[str]) -> bool:
    """`subjects` are the words of the lesson's title: a name among them is not by the way."""
    words = _repeated(wanted, other.pairs)
    if not words or not wanted.marks <= other.marks:
        return False
    names = wanted.names & other.names
    shared = _weight(words | names)
    if len(words | names) < _LEAST_WORDS or shared < _LEAST_WEIGHT:
        return False
    changed = (wanted.names ^ other.names) - {*wanted.words, *other.words}
    absent = _weight(set(wanted.words) - words) + _RARE * len(changed & subjects)
    return shared >= _SAME_LINE * (shared + absent)


def _repetition(text: str, error: str, subjects: set[str]) -> _Line | None:
    """The line of a text that repeats an error's main line, if it has most of the rest too."""
    main = _read(_main_line(error))
    lowered = text.lower()
    present = {word for word in main.words if word in lowered}
    if _weight(present) <= _weight(set(main.words)) / 2:
        return None  # most texts end here, before their lines are read
    lines = _messages(text)
    same = next((line for line in lines if _is_same_line(main, line, subjects)), None)
    if same is None:
        return None
    pairs = {pair for line in lines for pair in line.pairs}
    wanted = _messages(error)
    words = {word for line in wanted for word in line.words}
    repeated = {word for line in wanted for word in _repeated(line, pairs)}
    return same if _weight(repeated) >= _SAME_ERROR * _weight(words) else None


def of(line: str) -> str:
    """What a line says, without its names, paths and numbers."""
    return " ".join(_read(line).words)


def _shares_two_words(query: str, error: str) -> bool:
    """Any repetition does. Most prompts are no error at all, and end at this far cheaper test."""
    return len(set(re.findall(r"\w+", query.lower())) & set(re.findall(r"\w+", error.lower()))) > 1


def shared_error(query: str, lesson: Lesson) -> str:
    """The wording of the query's error that the lesson has too, or nothing.

    Either may be an excerpt of the other, so each is looked for in the other.
    """
    is_one_error = query.count("\n") < _MAX_PASTED_LINES and signature.sounds_wrong(query)
    if not (is_one_error or _shares_two_words(query, lesson.error)):
        return ""
    subjects = {token[token.lastgroup or 0].lower() for token in re.finditer(_TOKEN, lesson.title)}
    if lesson.error and (line := _repetition(query, lesson.error, subjects)):
        return " ".join(line.words)
    if is_one_error and _repetition(lesson.error or lesson.text, query, subjects):
        return of(_main_line(query))
    return ""
