"""What the commands share."""

import io

from memkb.cli import common


def test_a_long_stream_is_not_cut_within_a_character(monkeypatch):
    monkeypatch.setattr(common, "_HEAD_BYTES", 7)
    monkeypatch.setattr(common, "_TAIL_BYTES", 7)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("‘a ééééééééé b’".encode())))
    assert common.stdin_text() == "‘a  b’"
