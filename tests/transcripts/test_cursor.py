"""The calls that hooks have recorded for Cursor."""

from support import transcripts as t
from support.reading import calls

from memkb.env import recorded


def row(call_id, status):
    return {
        "type": recorded.ROW,
        "id": call_id,
        "session": "c1",
        "at": t.when(0),
        "root": "/work/shop",
        "cwd": "/work/shop",
        "shell": "",
        "tool": "shell",
        "command": "make",
        "arguments": {},
        "output": "words",
        "status": status,
    }


def test_each_call_has_its_recorded_status():
    statuses = ["ok", "failed", "timeout", "refused"]
    text = t.jsonl(row("", status) for status in statuses)
    assert [call.status for call in calls(text)] == statuses


def test_a_call_that_two_hooks_recorded_counts_once():
    assert len(calls(t.jsonl([row("a", "ok"), row("a", "ok"), row("b", "ok")]))) == 2
