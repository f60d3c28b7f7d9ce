"""Triggers, changes and scopes as people write them."""

import re

import pytest

from memkb import MemkbError
from memkb.lesson import front_matter


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("git push", "must be a mapping"),
        ({"regex": "x"}, "no key `regex`"),
        ({"cwd": "web"}, "needs a `program`"),
        ({"tool": "*"}, "needs a `program`"),
        ({"has": ["-x"], "matches": "a"}, "to go with `has`"),
        ({"tool": "edit", "program": "sed"}, "for shell commands"),
        ({"matches": "("}, "no regular expression"),
        ({"matches": "(a{9999}){9999}"}, "too large"),
        ({"matches": ["a"]}, "one text"),
        ({"program": "x", "has": [3]}, "list of texts"),
        ({"matches": "a", "missing": "yes"}, "to go with `missing`"),
        ({"marks": ["glob"]}, "no mark 'glob'"),
    ],
)
def test_a_trigger_that_makes_no_sense_is_refused(form, message):
    with pytest.raises(MemkbError, match=re.escape(message)):
        front_matter.read_trigger(form)


def test_a_trigger_is_put_in_its_usual_form():
    given = {"Tool": "Bash", "program": "./gradlew clean", "has": "-q, -x", "cwd": "$REPO/web/"}
    assert front_matter.read_trigger(given) == {
        "tool": "shell",
        "program": "gradlew",
        "args": ["clean"],
        "has": ["-q", "-x"],
        "cwd": "web",
    }


@pytest.mark.parametrize("change", ["add -x", {"kind": "swap"}, {"kind": "add", "word": "-x"}])
def test_a_change_needs_a_known_kind_and_known_keys(change):
    with pytest.raises(MemkbError, match="`change` must be a mapping"):
        front_matter.read_change(change)


@pytest.mark.parametrize(
    ("typed", "scope", "key"),
    [("global:x", "global", ""), ("repo", "repo", "shop"), ("Language: go", "language", "go")],
)
def test_a_typed_scope_gives_a_lessons_keys(typed, scope, key):
    assert front_matter.parse_scope(typed, "shop") == {"scope": scope, "key": key}


@pytest.mark.parametrize("typed", ["language", "team:web"])
def test_a_typed_scope_needs_a_known_name_and_its_key(typed):
    with pytest.raises(MemkbError, match="is no scope"):
        front_matter.parse_scope(typed, "shop")
