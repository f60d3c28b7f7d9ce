"""Telling a transcript's format, and saying why a file is none."""

import json

import pytest
from support import transcripts as t
from support.reading import calls, read

from memkb.errors import FormatError


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "it is empty"),
        (b"hello", "no transcript"),
        (b"\x89PNG\r\n", "no transcript"),
        (b"[1, 2]", "no transcript"),
        (b'{"a": 1}', "no transcript"),
        (b'{"a": 1}\n{"a": 2}\n', "no transcript"),
        (b'{\n"steps": [\n1 2]}', "not valid JSON .*, line 3"),
    ],
)
def test_other_files_are_refused(data, reason):
    with pytest.raises(FormatError, match=reason):
        read(data)


def test_unknown_rows_may_come_first():
    assert len(calls('{"note": 1}\n' * 50 + t.pi(t.PODS))) == 2


def test_a_document_on_one_line_is_read_whole():
    transcript, events = read(json.dumps(json.loads(t.swe_agent(t.PODS))))
    assert [event.lines for event in events] == [(1, 1), (1, 1)]
    assert not transcript.resumable
