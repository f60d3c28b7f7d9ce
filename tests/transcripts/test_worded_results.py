"""Results whose status stands in their words."""

import pytest
from support import transcripts as t
from support.reading import calls

from memkb.transcripts import worded_results


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The user doesn't want to proceed with this tool use.", "refused"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "refused"),
        ("PreToolUse:Bash hook error: no", "refused"),
        ("Command running in background with ID: 7", "refused"),
        ("Command timed out after 2m", "timeout"),
        ("Exit code 143\nCommand timed out after 2m", "timeout"),
        ("Error", "failed"),
    ],
)
def test_calls_that_never_ran_are_told_from_failures(text, status):
    [call] = calls(t.claude([("ls", text, None)]))
    assert call.status == status


def test_an_error_that_is_given_twice_is_read_once():
    assert worded_results.with_exit_line("Exit code 1\nboom\n\nboom", True) == ("boom", "failed")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"returncode": 2, "output": "boom"}', ("boom", "failed")),
        ('{"returncode": 0, "output_head": "a", "output_tail": "z"}', ("a\nz", "ok")),
        ("The command timed out.", ("The command timed out.", "timeout")),
        ("Give one action.", ("Give one action.", "refused")),
    ],
)
def test_a_returncode_in_json_or_none(text, expected):
    assert worded_results.with_returncode(text) == expected
