"""Failures that the exit status does not tell of."""

import pytest
from support.actions import sh, tool

from memkb.lesson.diagnosis import diagnose


@pytest.mark.parametrize(
    ("action", "output", "verdict"),
    [
        (sh("rg x | head"), "bash: rg: command not found", "sure"),
        (sh("make | tail"), "error: no target", "sure"),
        (sh("make | tail"), "3 tests failed", "suspect"),
        (sh("cat log"), "error: no target", "suspect"),
        (sh("make --help"), "usage: make", ""),
        (sh("echo 'not found'"), "not found", ""),
        (tool("Glob", pattern="a"), "No files found", "sure"),
        (tool("Read", path="log"), "error: no target", ""),
        (tool("mcp__a__b"), "The page could not be opened", "sure"),
        (tool("Edit", path="a"), "Wrote: cannot happen", ""),
    ],
)
def test_a_line_is_surely_an_error_or_suspect_or_neither(action, output, verdict):
    found = diagnose(action, output)
    assert found.sure == ([output] if verdict == "sure" else [])
    assert found.suspect == ([output] if verdict == "suspect" else [])
