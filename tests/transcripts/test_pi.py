"""pi's transcripts."""

import pytest
from support import transcripts as t
from support.reading import calls, summary


def test_its_powershell_tool():
    found = calls(t.pi(t.PODS).replace('"bash"', '"powershell"'))
    assert [(call.text, call.shell) for call in found] == [
        (each[0], "powershell") for each in t.PODS
    ]


@pytest.mark.parametrize(
    ("last_line", "status"),
    [
        ("Command aborted", "refused"),
        ("Command timed out after 5 seconds", "timeout"),
        ("", "refused"),
    ],
)
def test_an_error_without_an_exit_code(last_line, status):
    [call] = calls(t.pi([("make", "words", 1)]).replace("Command exited with code 1", last_line))
    assert (call.output, call.status) == ("words", status)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ({"exitCode": 0}, "ok"),
        ({"exitCode": 2}, "failed"),
        ({"exitCode": 2, "cancelled": True}, "refused"),
    ],
)
def test_a_command_that_the_user_typed(ending, status):
    message = {"role": "bashExecution", "command": "make", "output": "words", **ending}
    assert summary(t.jsonl([{"type": "message", "message": message}])) == [
        ("make", "words", status)
    ]
