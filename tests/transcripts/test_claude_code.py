"""Claude Code's transcripts."""

import json

from support import transcripts as t
from support.reading import calls, read


def test_parallel_calls_pair_by_id():
    head, use1, result1, use2, result2 = t.claude(t.PODS).splitlines()
    found = calls("\n".join([head, use1, use2, result2, result1]))
    assert [(call.text, call.status, call.lines) for call in found] == [
        (t.PODS[1][0], "ok", (3, 4)),
        (t.PODS[0][0], "failed", (2, 5)),
    ]


def test_another_tool_fails_by_its_flag():
    edit = "Edit", {"file_path": "app.py"}
    found = calls(t.claude([(edit, "no such text", None), (edit, "done", 0)]))
    assert [(call.kind, call.status) for call in found] == [("edit", "failed"), ("edit", "ok")]


def test_nameless_sub_agents_are_told_apart_by_their_chains_of_rows():
    rows = [json.loads(line) for line in t.claude([*t.PODS, *t.DIFF]).splitlines()[1:]]
    parents = [None, 0, None, 2, 1, 4, 3, 6]
    for number, (row, parent) in enumerate(zip(rows, parents, strict=True)):
        row |= {"isSidechain": True, "uuid": number, "parentUuid": parent}
    assert [call.agent for call in calls(t.jsonl(rows))] == ["1", "3", "1", "3"]


def test_rows_that_the_client_wrote_are_not_the_users_words():
    rows = [
        {"type": "user", "message": {"content": "Mine."}},
        {"type": "user", "message": {"content": "A summary."}, "isCompactSummary": True},
        {"type": "user", "message": {"content": "A caveat."}, "isMeta": True},
    ]
    _, events = read(t.jsonl(rows))
    assert [(event.kind, event.text) for event in events] == [("user", "Mine.")]
