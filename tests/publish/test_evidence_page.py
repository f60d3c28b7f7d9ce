"""How the lines of an excerpt are numbered, and which is marked as the error."""

import re

import pytest
from support.site import quoting, words_of

from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.publish import evidence_page
from memkb.publish.page import Page
from memkb.publish.shown import ShownLesson
from memkb.util import markdown


def page_of(body, error="", source="one.jsonl"):
    item = ShownLesson(Lesson("a", "A lesson", error=error), "approved", "lesson/a")
    evidence = Evidence(body, source, (40, 41), "0" * 64, "pi", "2026-08-22")
    return str(evidence_page.sheet(Page("evidence/a"), item, evidence).body)


@pytest.mark.parametrize(
    ("body", "numbers"),
    [
        (markdown.fenced("a\nb"), ["40", "41"]),
        (markdown.fenced("a\nb\nc"), ["1", "2", "3"]),
        (quoting("a", "b\nc", "d"), ["1", "2", "3", "4"]),
    ],
    ids=["as in the source", "not as many as there", "decoded calls"],
)
def test_lines_have_their_sources_numbers_only_if_they_are_its_lines(body, numbers):
    assert re.findall(r'id="L(\d+)"', page_of(body)) == numbers


@pytest.mark.parametrize(
    ("error", "marked"),
    [("error: no rule for b", "error: no rule for b"), ("error: other words", "failed to start")],
)
def test_the_lessons_error_is_marked_or_else_the_first_that_sounds_like_one(error, marked):
    output = "Starting\nfailed to start\nerror: no rule for b"
    page = page_of(quoting("echo error: no rule for b", output, "make c"), error)
    assert re.findall(r"class=kb-hit>(.*)", page) == [marked]


def test_a_persons_own_words_stand_below_the_commands():
    body = f"{quoting('make a', 'boom', 'make b')}\n\n## Impact\n\nAn hour was lost."
    words = words_of(page_of(body, source="recorded"))
    assert words.endswith("make b Impact An hour was lost.")
    assert words.count("make b") == 1
