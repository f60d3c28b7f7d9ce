"""What every text index holds of a lesson or a reference section, and its BM25F weights."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from memkb.index import analyzer

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from memkb.index.protocol import Document
    from memkb.lesson.model import Lesson
    from memkb.store.table import Table

VERSION = "4"  # raise it when the same lesson gives other terms
REFERENCE = "reference:"  # the place of every reference section
MAX_CHARS = 60_000  # of one field


class _Field:
    """How far the terms of one field count."""

    def __init__(self, boost: float, usual_length: int, slope: float) -> None:
        self.boost = boost
        self.usual_length = usual_length  # in terms
        self.slope = slope  # BM25's b: how far its length counts against a field

    def term_weight(self, length: int) -> float:
        return self.boost / (1 - self.slope + self.slope * length / self.usual_length)


# BM25F would use average lengths. Fixed ones keep a lesson's score independent of deleted files and
# of other projects, and let each weight be worked out once, when its lesson is indexed.
_FIELDS = {
    "title": _Field(boost=5.0, usual_length=12, slope=0.3),
    "tags": _Field(boost=3.5, usual_length=10, slope=0.3),
    "error": _Field(boost=1.5, usual_length=60, slope=0.5),
    "body": _Field(boost=1.0, usual_length=500, slope=0.85),
    # Commands as they were typed weigh enough for a search to list, and too little to rank.
    "commands": _Field(boost=0.01, usual_length=20, slope=0.5),
}
_SATURATION = 2.5  # BM25's k1
_MAX_TERM_CHARS = 200
_SYMPTOM_KEYS = ("symptoms", "symptom", "problem", "summary")  # in the front matter of notes


class IndexDocument:
    """One document, before it is indexed."""

    def __init__(self, key: str, place: str, fields: dict[str, str]) -> None:
        self.key = key  # a lesson's path, or `path#number` for a reference section
        self.place = place
        self.fields = fields


def _symptoms(lesson: Lesson, front: str) -> list[str]:
    from memkb.util import markdown

    # Few lessons have any, and looking for the keys is far quicker than parsing YAML.
    if not any(key in front for key in _SYMPTOM_KEYS):
        return [""] * len(_SYMPTOM_KEYS)
    meta, _ = markdown.parse(lesson.text)
    return [str(meta.get(key, "")) for key in _SYMPTOM_KEYS]


def without_source(body: str) -> str:
    """A lesson's body up to the section that says where it came from."""
    return body.partition("\n## Source\n")[0]


def lesson_fields(lesson: Lesson) -> dict[str, str]:
    """The texts that a lesson is ranked by."""
    # A lookup in an index needs no parser, so these load only when a lesson is indexed.
    from memkb.index import operands
    from memkb.util import markdown

    lesson = operands.left_out(lesson)
    front, body = markdown.split_front(lesson.text)
    tip = "" if lesson.tip in body else lesson.tip
    return {
        "title": lesson.title,
        "tags": " ".join([*lesson.tags, lesson.tool, lesson.category, *lesson.applies_when]),
        "error": "\n".join([*_symptoms(lesson, front), lesson.failed, lesson.error]),
        "body": f"{tip}\n{without_source(body)}",
    }


def indexed_fields(lesson: Lesson) -> dict[str, str]:
    """The texts that a lesson is ranked by, and its commands as they were typed."""
    return lesson_fields(lesson) | {"commands": f"{lesson.failed}\n{lesson.worked}"}


def entries(table: Table, path: str) -> Iterator[IndexDocument]:
    """The documents of a file: its lesson if that is approved, or its reference sections."""
    if path.startswith("reference/"):
        for number, (title, text) in enumerate(table.sections(path)):
            yield IndexDocument(f"{path}#{number}", REFERENCE, {"title": title, "body": text})
    elif path.startswith("lessons/") and (lesson := table.at(path)):
        yield IndexDocument(path, lesson.place, indexed_fields(lesson))


def ranked_text(fields: dict[str, str]) -> str:
    """The fields that rank a document, as one text."""
    return "\n".join(text for name, text in fields.items() if name != "commands")


def weights(fields: dict[str, str]) -> dict[str, float]:
    """Each term's BM25F frequency: its count in each field, weighted by the field and its length."""
    frequencies: dict[str, float] = defaultdict(float)
    for name, text in fields.items():
        counts = Counter(analyzer.terms(text[:MAX_CHARS]))
        weight = _FIELDS[name].term_weight(counts.total())
        for term, count in counts.items():
            frequencies[term[:_MAX_TERM_CHARS]] += round(count * weight, 3)
    return frequencies


def strengths(frequencies: Iterable[float]) -> list[float]:
    """How strongly documents hold a term, from 0 to 1. Each repeat adds less than the last.

    This takes many at once, as a call for each would add 2% to a prompt's hook in a large base.
    """
    return [frequency / (frequency + _SATURATION) for frequency in frequencies]


class Postings:
    """`Matches` that have been read out of an index whole."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._holders: dict[str, Sequence[Document]] = {}
        self._strengths: dict[str, Sequence[float]] = {}

    def add(self, term: str, holders: Sequence[Document], held: Sequence[float]) -> None:
        """Take the documents that hold a term, which must be in order, and its `strengths` in them."""
        self._holders[term] = holders
        self._strengths[term] = held

    def count(self, term: str) -> int:
        return len(self._holders[term])

    def holds(self, document: Document, term: str) -> bool:
        holders = self._holders[term]
        at = bisect.bisect_left(holders, document)
        return at < len(holders) and holders[at] == document

    def scores(self, weights: Mapping[str, float]) -> Mapping[Document, float]:
        scores: dict[Document, float] = defaultdict(float)
        for term, weight in weights.items():
            for document, strength in zip(self._holders[term], self._strengths[term], strict=True):
                scores[document] += weight * strength
        return scores
