"""What every text index holds of a lesson or a reference section."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from memkb.index import analyzer
from memkb.lesson.model import Lesson
from memkb.store.table import Table

REFERENCE = "reference:"  # the place of every reference section
# BM25F: each field's weight, its usual length in terms, and how far length counts against it.
# Fixed lengths keep a lesson's score independent of deleted files and of other projects.
FIELDS = {
    "title": (5.0, 12, 0.3),
    "tags": (3.5, 10, 0.3),
    "error": (1.5, 60, 0.5),
    "body": (1.0, 500, 0.85),
    "commands": (0.01, 20, 0.5),  # as typed: enough for a search to list, too little to rank
}
MAX_CHARS = 60_000  # of one field
VERSION = "4"  # raise it when the same lesson gives other terms


class Matches(NamedTuple):
    """For each term, its weighted frequency in each document that holds it."""

    total: int  # documents that could have matched
    frequency: dict[str, dict[Any, float]]


def lesson_fields(lesson: Lesson) -> dict[str, str]:
    """The texts that a lesson is ranked by."""
    from memkb.index import operands  # only now, as a lookup in an index needs no parser
    from memkb.util import markdown

    lesson = operands.left_out(lesson)
    front, body = markdown.split_front(lesson.text)
    meta = (
        markdown.parse(lesson.text)[0]
        if "symptom" in front or "problem" in front or "summary" in front
        else {}
    )
    signs = [str(meta.get(key, "")) for key in ("symptoms", "symptom", "problem", "summary")]
    return {
        "title": lesson.title,
        "tags": " ".join([*lesson.tags, lesson.tool, lesson.category, *lesson.applies_when]),
        "error": "\n".join([*signs, lesson.failed, lesson.error]),
        "body": "\n".join(
            [lesson.tip if lesson.tip not in body else "", body.partition("\n## Source\n")[0]]
        ),
    }


def indexed_fields(lesson: Lesson) -> dict[str, str]:
    return lesson_fields(lesson) | {"commands": f"{lesson.failed}\n{lesson.worked}"}


def documents(table: Table, path: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The key, the place and the fields of each searchable part of a file."""
    if path.startswith("reference/"):
        for number, (title, text) in enumerate(table.sections(path)):
            yield f"{path}#{number}", REFERENCE, {"title": title, "body": text}
    elif path.startswith("lessons/") and (lesson := table.at(path)):
        yield path, lesson.place, indexed_fields(lesson)


def ranked_text(texts: dict[str, str]) -> str:
    return "\n".join(text for name, text in texts.items() if name != "commands")


def weights(texts: dict[str, str]) -> dict[str, float]:
    """Each term's BM25F frequency: its count in each field, weighted by the field and its length."""
    found: dict[str, float] = defaultdict(float)
    for name, text in texts.items():
        (boost, usual, slope), counts = FIELDS[name], Counter(analyzer.terms(text[:MAX_CHARS]))
        scale = boost / (1 - slope + slope * counts.total() / usual)
        for term, number in counts.items():
            found[term[:200]] += round(number * scale, 3)
    return found
