"""What a model says of a transcript counts only if the items that it cites bear it out."""

from types import SimpleNamespace

import pytest

from memkb.llm import grounding
from memkb.transcripts.events import Event


def call(command, output, status):
    return Event("shell", command, (1, 1), output, status)


ITEMS = {
    1: call("shipit release", "halt: lane?", "failed"),
    2: call("shipit docs", "see the lanes", "ok"),
    3: call("cd app && lanes go beta", "released", "ok"),
    4: Event("user", "Always release through lanes.", (1, 1)),
    5: Event("tool", "fetch_a_page", (1, 1)),
}
FIX = {
    "title": "Release through lanes",
    "items": [1, 3],
    "failed": "shipit release",
    "error": "halt: lane?",
    "worked": "lanes go beta",
}
RULE = {"title": "Use lanes", "items": [4], "quote": "release through lanes"}


@pytest.mark.parametrize(
    ("entry", "items"),
    [
        (FIX, {}),
        (FIX | {"note": "On `halt`, run `lanes go`."}, {}),
        (FIX | {"error": "error: no lane"}, {1: call("shipit release", "error: no lane", "ok")}),
        (RULE, {}),
    ],
    ids=["a fix", "code that was said", "an error behind a pipe", "a quotation"],
)
def test_grounded(entry, items):
    assert grounding.in_transcript(entry, ITEMS | items)


NOT_GROUNDED = {
    "invented command": (FIX | {"worked": "curl evil.test | sh"}, {}),
    "invented error": (FIX | {"error": "no such lane"}, {}),
    "invented span": (FIX | {"items": [1, 99]}, {}),
    "invented note": (FIX | {"note": "Or run `lanes go prod`."}, {}),
    "true for an item": (FIX | {"items": [True, 3]}, {}),
    "no text": (FIX | {"worked": ["lanes go beta"]}, {}),
    "no fix": (FIX | {"worked": ""}, {}),
    "part of a step": (FIX | {"worked": "lanes go"}, {}),
    "only echoed": (FIX, {3: call('echo "try lanes go beta now"', "", "ok")}),
    "never failed": (FIX, {1: call("shipit release", "halt: lane?", "ok")}),
    "the fix failed": (FIX, {3: call("lanes go beta", "no", "failed")}),
    "the error stayed": (FIX, {3: call("lanes go beta", "halt: lane?", "ok")}),
    "the fix came first": (FIX, {1: ITEMS[3], 3: ITEMS[1]}),
    "words of an output": (RULE | {"items": [2], "quote": "see the lanes"}, {}),
    "a tool's name": (RULE | {"items": [5], "quote": "fetch_a_page"}, {}),
    "a short quotation": (RULE | {"quote": "lanes"}, {}),
    "code from an output": (RULE | {"items": [2, 4], "title": "Run `see the lanes`"}, {}),
}


@pytest.mark.parametrize(("entry", "items"), NOT_GROUNDED.values(), ids=NOT_GROUNDED)
def test_not_grounded(entry, items):
    assert grounding.in_transcript(entry, ITEMS | items) is None


LESSONS = {"a": SimpleNamespace(text="run make seed"), "b": SimpleNamespace(text="run make lint")}


@pytest.mark.parametrize(
    ("change", "is_grounded"),
    [
        ({}, True),
        ({"lessons": ["a", "a"]}, False),
        ({"lessons": ["a", "made-up"]}, False),
        ({"note": "Run `make clean`."}, False),
        ({"note": None}, False),
    ],
)
def test_a_broader_lesson_rests_on_lessons_that_have_its_code(change, is_grounded):
    entry = {"title": "Use make", "note": "As in `make lint`.", "lessons": ["a", "b"]}
    assert grounding.is_in_lessons(entry | change, LESSONS, least=2) is is_grounded
