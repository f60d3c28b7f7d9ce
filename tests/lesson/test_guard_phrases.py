"""A trigger, as a reviewer reads it."""

import pytest

from memkb.lesson import guard_words
from memkb.shell import marks


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (
            {"tool": "*", "paths": ["strategy"], "missing": True},
            "any call on `strategy` while that is missing",
        ),
        (
            {"program": "go", "args": ["test"], "lacks": ["-tags"], "cwd": "."},
            "`go test` without `-tags` in the root folder",
        ),
        ({"marks": ["heredoc"], "shell": "zsh"}, "a command with a heredoc under zsh"),
    ],
)
def test_a_guard_is_said_in_words(form, words):
    assert guard_words.phrase(form) == words


def test_every_mark_of_syntax_has_words():
    phrases = {guard_words.phrase({"marks": [mark]}) for mark in marks.NEEDLES}
    assert len(phrases) == len(marks.NEEDLES)
