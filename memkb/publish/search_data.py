"""The index and the rules with which assets/memkb-rank.js ranks as `memkb search` does."""

import json
import re
from collections import defaultdict
from typing import NamedTuple

from memkb.index import analyzer, documents, ranking
from memkb.lesson import pattern
from memkb.lesson.model import Lesson, Trigger
from memkb.publish.content import Content
from memkb.publish.page import Page
from memkb.publish.shown import ShownLesson
from memkb.recall.exact import is_telling
from memkb.shell import signature
from memkb.shell.words import SEPARATORS
from memkb.util.text import visible

_PLAIN_TRIGGER_KEYS = {"program", "args", "has", "lacks"}  # a browser has no parser for the others
_LEADING_FLAGS = re.compile(r"\(\?(?P<flags>[ims]+)\)")
_WEIGHT_DIGITS = 3


class _RegExp(NamedTuple):
    """The arguments of JavaScript's `new RegExp`. In JSON it is a list of the two."""

    source: str
    flags: str


class _Indexed(NamedTuple):
    """What the ranking needs of one lesson."""

    weights: dict[str, float]  # by term
    stems: dict[str, str]  # by word
    fields: dict[str, object]


# A preview makes the script again after each edit, and must not index every lesson again.
_indexed_by_file: dict[tuple[str, str], _Indexed] = {}


def script(home: Page, content: Content) -> str:
    """The data as a script, since a page that is opened from a folder may load no JSON file."""
    numbers = {item.page: number for number, item in enumerate(content.live)}
    lessons = []
    postings: dict[str, list[float]] = defaultdict(list)  # a lesson's number, its weight, and so on
    stems: dict[str, str] = {}
    for number, item in enumerate(content.live):
        indexed = _indexed(item.lesson)
        for term, weight in indexed.weights.items():
            postings[term] += [number, round(weight, _WEIGHT_DIGITS)]
        stems |= indexed.stems
        fields = indexed.fields | _hit_fields(home, item, numbers)
        # What is empty is left out, to keep the file small.
        lessons.append({name: value for name, value in fields.items() if value})
    data = {
        "rules": _rules(),
        "lessons": lessons,
        "terms": sorted(postings.items()),
        "stems": sorted((word, stem) for word, stem in stems.items() if word != stem),
    }
    return f"window.memkbSearch = {json.dumps(data, separators=(',', ':'))};\n"


def _regexp(expression: str, flags: str = "") -> _RegExp:
    """One of Python's regular expressions, in JavaScript's spelling."""
    if leading := _LEADING_FLAGS.match(expression):
        flags += leading["flags"]
        expression = expression[leading.end() :]
    return _RegExp(expression.replace("(?P<", "(?<"), "".join(sorted(set(flags))))


def _rules() -> dict[str, object]:
    noise = []
    for expression, replacement in signature.NOISE:
        # Python's \1 is JavaScript's $1.
        noise.append([*_regexp(expression, "g"), replacement.replace("\\", "$")])
    return {
        "banner": _regexp(signature.BANNER + "$"),
        "logged": _regexp(ranking.LOGGED),
        "chatter": _regexp(ranking.CHATTER),
        "allIsWell": _regexp(ranking.ALL_IS_WELL, "g"),
        "noise": noise,
        "separators": "".join(chr(code) for code in SEPARATORS),
        "cues": signature.CUES,
        "stop": sorted(analyzer.STOP),
        "common": sorted(ranking.common_terms().items()),
    }


def _indexed(lesson: Lesson) -> _Indexed:
    key = (lesson.path, lesson.text)
    if key not in _indexed_by_file:
        _indexed_by_file[key] = _index(lesson)
    return _indexed_by_file[key]


def _index(lesson: Lesson) -> _Indexed:
    texts = documents.indexed_fields(lesson)
    # A browser has no stemmer, so it is given the stem of every word that a lesson has.
    # Most words come many times, and are cut into their parts only once.
    distinct = set(" ".join(texts.values()).split())
    words = {word.lower() for word in analyzer.PART.findall(" ".join(distinct))}
    stems = {word: analyzer.stem(word) for word in words}
    fields = {
        "id": lesson.id,
        "tool": lesson.tool,
        "seen": lesson.seen,
        "error": lesson.error,
        **_exact_match_fields(lesson),
        "text": documents.ranked_text(texts)[: documents.MAX_CHARS],
    }
    return _Indexed(documents.weights(texts), stems, fields)


def _exact_match_fields(lesson: Lesson) -> dict[str, object]:
    """What brings a lesson before all those that only share words with the query."""
    fields: dict[str, object] = {}
    if lesson.error:
        line = signature.signature(lesson.failed, lesson.error).error
        fields["line"] = line
        fields["telling"] = bool(line) and is_telling(lesson, line, set())
    if lesson.error_pattern:
        fields["pattern"] = _regexp(lesson.error_pattern, "m")
        fields["needles"] = pattern.needles(lesson.error_pattern)
    if lesson.trigger and _is_of_plain_words(lesson.trigger):
        fields["trigger"] = lesson.trigger
    return fields


def _is_of_plain_words(trigger: Trigger) -> bool:
    return "program" in trigger and trigger.keys() <= _PLAIN_TRIGGER_KEYS


def _hit_fields(home: Page, item: ShownLesson, numbers: dict[str, int]) -> dict[str, object]:
    """What assets/memkb.js shows of a hit."""
    fields: dict[str, object] = {
        "href": home.href(item.page),
        "title": visible(item.lesson.title),
        "summary": visible(item.summary),
    }
    if item.quotes_error:
        fields["fix"] = visible(item.fix)
    if item.seen > 1:
        fields["sessions"] = item.seen
    fields["marks"] = item.badges
    if item.successor:
        # It counts from 1, as a 0 would be left out.
        fields["successor"] = numbers[item.successor.page] + 1
    return fields
