"""OpenCode's exports."""

import pytest
from support import transcripts as t
from support.reading import summary


@pytest.mark.parametrize("tag", ["bash_metadata", "shell_metadata"])
def test_its_note_of_a_timeout(tag):
    text = t.opencode([("make", f"building\n\n<{tag}>\nterminated\n</{tag}>", None)])
    assert summary(text) == [("make", "building", "timeout")]
