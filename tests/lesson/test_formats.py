"""Reading a lesson's file."""

import pytest

from memkb import MemkbError
from memkb.lesson.formats import parse_lesson
from memkb.lesson.model import Lesson


def lesson(front="title: Mind it", body=""):
    return parse_lesson(f"---\n{front}\n---\n{body}", "lessons/one.md")


def test_a_lesson_needs_only_a_title():
    assert lesson().card == Lesson("one", "Mind it", path="lessons/one.md").card


def test_plain_fields_are_read_by_their_type():
    read = lesson("title: A\nquery: ' q '\nfamilies: a, b\nseen: 3\ncorrection: Yes\ntool: rm")
    assert (read.query, read.families, read.seen, read.correction) == ("q", ["a", "b"], 3, True)
    assert read.tool == ""


def test_a_hash_in_a_title_starts_no_comment():
    assert lesson("title: Fix bug #12 first").title == "Fix bug #12 first"


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ("tags: a", "it has no title"),
        ("title: A\nid: a..b", "cannot be an id"),
        ("title: A\nid: a/b", "cannot be an id"),
        ("title: A\nseen: many", "`seen` must be a whole number"),
        ("title: A\nscope: team", "`scope` cannot be"),
        ("title: A\nplatform: beos", "`platform` cannot be"),
    ],
)
def test_front_matter_that_makes_no_sense_is_refused(front, message):
    with pytest.raises(MemkbError, match=message):
        lesson(front)


@pytest.mark.parametrize(
    ("body", "tip"),
    [
        ("## Context\nIt broke.\n## The fix\nPin it.\n\nMore.", "Pin it."),
        ("## Fix\nRun this:\n```\nmake all\n```", "Run this: `make all`"),
        ("## Fix\nRun this:\n```\na\nb\n```", "Run this: see the lesson."),
        ("It broke.\n## Worked\n```\nmake\n```", ""),
    ],
)
def test_a_lesson_without_a_tip_gets_one_from_its_advice(body, tip):
    assert lesson(body=body).tip == tip
