"""Copilot CLI's transcripts."""

import pytest
from support import transcripts as t
from support.reading import summary


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ({"success": True, "shellExecution": {"exitCode": 2}}, "failed"),
        ({"success": True, "shellExecution": {"exitCode": 0}}, "ok"),
        ({"success": True}, "unknown"),
        ({"success": False}, "refused"),
    ],
)
def test_a_result_without_a_closing_note(result, status):
    start = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "make"}}
    end = {"toolCallId": "c", "result": {"content": "words"}, **result}
    rows = [
        {"type": "tool.execution_start", "data": start},
        {"type": "tool.execution_complete", "data": end},
    ]
    assert summary(t.jsonl(rows)) == [("make", "words", status)]
