"""Whether a lesson applies here."""

import pytest

from memkb.lesson.scope import Situation, detect


@pytest.mark.parametrize(
    ("card", "reason"),
    [
        ({}, ""),
        ({"scope": "repo", "key": "ACME/shop"}, ""),
        ({"scope": "repo", "key": "acme/other"}, "it is for repo acme/other"),
        ({"scope": "language", "key": "go"}, ""),
        ({"platform": ["macos"]}, "it is for macos, and this is linux"),
        ({"shell": "zsh"}, "it is for zsh, and the shell is bash"),
        ({"applies_when": ["language:rust"]}, "none of its applies_when conditions holds"),
        ({"applies_when": ["language:rust", "the cache is cold"]}, ""),
        ({"avoid_when": ["platform=linux"]}, "its avoid_when says platform=linux"),
        ({"avoid_when": ["the cache is cold"]}, ""),
    ],
)
def test_why_a_lesson_is_ruled_out(card, reason):
    here = Situation("acme/Shop", {"language": ["Go"]}, "linux")
    here.shell = "bash"
    assert here.rules_out(card) == reason


def test_languages_and_runtimes_are_told_from_names_and_endings(tmp_path):
    (tmp_path / "main.go").touch()
    (tmp_path / "Dockerfile").touch()
    assert detect(str(tmp_path)) == {"language": ["go"], "runtime": ["docker"]}
