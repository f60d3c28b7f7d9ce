"""`memkb pr`: the choice at the terminal."""

import pytest
from support import transcripts as t
from support.folder import Folder, reviewed_remote
from support.terminal import typing


@pytest.fixture
def author(tmp_path):
    """A clone with two proposals, whose remote is a folder."""
    reviewed_remote(tmp_path)
    folder = Folder(tmp_path / "first")
    folder.learn(*t.PODS, *t.DIFF)
    return folder


def test_nothing_is_pushed_without_a_yes_or_a_choice_within_the_table(author):
    assert "no terminal to ask at" in author.error("pr")
    assert not author.json("pr", "--dry-run", "--yes")["pushed"]
    asked = typing(author, "0\n3\n2-1\n1,x\n\n", "pr")
    assert asked.stderr.count("That is none of the choices.") == 4
    assert asked.stdout.endswith("Nothing was pushed.\n")
    assert "memkb" not in author.git("ls-remote", "origin")
