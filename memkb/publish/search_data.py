"""What the search in the browser needs to rank as `memkb search` does: its index, and its rules."""

import json
import re
from collections import defaultdict

from memkb.index import analyzer, documents, ranking
from memkb.lesson import pattern
from memkb.lesson.model import Lesson
from memkb.publish import layout
from memkb.publish.content import Content, ShownLesson
from memkb.publish.layout import Page
from memkb.recall.answer import is_telling
from memkb.shell import signature
from memkb.shell.words import SEPARATORS
from memkb.util.text import visible
from memkb.util.types import Json

_PLAIN_TRIGGER = {"program", "args", "has", "lacks"}  # a browser has no parser for the other keys
_indexed: dict[tuple[str, str], tuple[dict[str, float], dict[str, str], Json]] = {}


def _for_browser(expression: str, flags: str = "") -> list[str]:
    """A regular expression's source and flags, in JavaScript's spelling."""
    if stated := re.match(r"\(\?([ims]+)\)", expression):
        flags, expression = flags + stated[1], expression[stated.end() :]
    return [expression.replace("(?P<", "(?<"), "".join(sorted(set(flags)))]


def _rules() -> Json:
    expressions = {
        "banner": signature.BANNER + "$",
        "logged": ranking.LOGGED,
        "chatter": ranking.CHATTER,
    }
    return {
        **{name: _for_browser(each) for name, each in expressions.items()},
        "allIsWell": _for_browser(ranking.ALL_IS_WELL, "g"),
        "noise": [
            [*_for_browser(old, "g"), new.replace("\\", "$")] for old, new in signature.NOISE
        ],
        "separators": "".join(map(chr, SEPARATORS)),
        "cues": signature.CUES,
        "stop": sorted(analyzer.STOP),
        "common": sorted(ranking.common_terms().items()),
    }


def _exactly(lesson: Lesson) -> Json:
    """What brings a lesson before all that only share words with the query."""
    line = signature.signature(lesson.failed, lesson.error)[2] if lesson.error else ""
    form, expression = lesson.trigger or {}, lesson.error_pattern
    return {
        "line": line,
        "telling": bool(line) and is_telling(lesson, line, set()),
        "pattern": expression and _for_browser(expression, "m"),
        "needles": expression and pattern.needles(expression),
        "trigger": form if "program" in form and form.keys() <= _PLAIN_TRIGGER else None,
    }


def _index(lesson: Lesson) -> tuple[dict[str, float], dict[str, str], Json]:
    """Its terms' weights, its words' stems and its texts. A preview asks again after each edit."""
    if (key := (lesson.path, lesson.text)) not in _indexed:
        fields = documents.indexed_fields(lesson)
        text = documents.ranked_text(fields)[: documents.MAX_CHARS]
        words = {word.lower() for each in fields.values() for word in analyzer.PART.findall(each)}
        facts = {"id": lesson.id, "tool": lesson.tool, "seen": lesson.seen, "error": lesson.error}
        facts |= _exactly(lesson) | {"text": text}
        _indexed[key] = (
            documents.weights(fields),
            {word: analyzer.stem(word) for word in words},
            facts,
        )
    return _indexed[key]


def _shown(home: Page, item: ShownLesson, numbers: dict[str, int]) -> Json:
    return {
        "href": home.href(item.page),
        "title": visible(item.lesson.title),
        "summary": visible(layout.summary(item)),
        "fix": visible(layout.fix(item)) if item.lesson.failed and item.lesson.error else "",
        "sessions": item.seen if item.seen > 1 else 0,
        "marks": layout.marks(item),
        "successor": item.successor and numbers[item.successor.page] + 1,  # 0 is left out
    }


def script(home: Page, content: Content) -> str:
    """A script and no JSON file, as a browser loads only that from a folder."""
    numbers = {item.page: number for number, item in enumerate(content.live)}
    lessons, postings, stems = [], defaultdict[str, list[float]](list), dict[str, str]()
    for number, item in enumerate(content.live):
        weights, words, facts = _index(item.lesson)
        for term, weight in weights.items():
            postings[term] += [number, round(weight, 3)]
        stems |= words
        lessons.append({k: v for k, v in (facts | _shown(home, item, numbers)).items() if v})
    data = {
        "rules": _rules(),
        "lessons": lessons,
        "terms": sorted(postings.items()),
        "stems": sorted((word, stem) for word, stem in stems.items() if word != stem),
    }
    return f"window.memkbSearch = {json.dumps(data, separators=(',', ':'))};\n"
