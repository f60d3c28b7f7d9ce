"""Reading rows: damage, positions, and calls in a form that no adapter knows."""

import pytest
from support import transcripts as t
from support.reading import read, summary

from memkb.errors import FormatError
from memkb.transcripts.reader import UNREAD_CALLS, Transcript


def test_a_lone_surrogate_and_a_stray_byte_are_read():
    data = t.claude([("echo \ud83d", "caf#", 0)]).encode().replace(b"#", b"\xe9")
    assert summary(data) == [("echo ?", "caf\ufffd", "ok")]


@pytest.mark.parametrize("depth", [201, 100_000])
def test_deep_nesting_is_refused_by_name(depth):
    deep = '{"a":' * depth + "1" + "}" * depth
    transcript, events = read(t.claude(t.PODS) + deep)
    assert len(events) == 2
    assert transcript.warnings == [(6, "it is nested deeper than the limit of 200")]
    with pytest.raises(FormatError, match="limit of 200"):
        read(deep)


@pytest.mark.parametrize(
    ("row", "reason"),
    [("[1]", "no JSON object"), ("{broken", "not valid JSON"), ('{"type": "user"}', "is missing")],
)
def test_a_bad_row_costs_only_itself(row, reason):
    head, *rest = t.claude(t.PODS).splitlines()
    transcript, events = read("\n".join([head, row, *rest]))
    [warning] = transcript.warnings
    assert len(events) == 2
    assert warning.line == 2 and reason in warning.reason


def test_reading_resumes_before_a_line_that_was_half_written():
    text = t.claude(t.PODS)
    transcript, _ = read(text[:-20])
    assert transcript.end == (5, text.rindex("\n", 0, -1) + 1)
    assert transcript.open_lines == [4]
    transcript.path.write_text(text)
    [event] = Transcript(transcript.path).events((4, transcript.offsets[4]))
    assert (event.text, event.lines) == (t.PODS[1][0], (4, 5))


def test_calls_that_cannot_be_read_are_reported(shop):
    changed = t.claude(t.PODS, cwd=str(shop.path)).replace("tool_use", "tool_invocation")
    assert UNREAD_CALLS in shop.error("ingest", shop.write("changed.jsonl", changed), status=0)
    running = "".join(t.claude(t.PODS).splitlines(keepends=True)[:-3])
    assert "tool_use" in running and "tool_result" not in running
    assert shop.kb.ingest(shop.write("running.jsonl", running), dry_run=True)["warnings"] == []
