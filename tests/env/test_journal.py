"""Writing and reading the journal."""

import os

import pytest

from memkb.env import journal


def test_a_row_after_half_a_line_is_whole():
    journal.note("problems", n=1)
    with open(journal.path("problems"), "a") as file:
        file.write('{"at": "2026')
    journal.note("problems", n=2)
    assert [row["n"] for row in journal.read("problems")] == [1, 2]


def test_only_the_user_can_read_it():
    journal.note("problems", n=1)
    assert os.stat(journal.path("problems")).st_mode & 0o077 == 0


def test_rows_are_picked_by_whole_values_once_each_and_in_order():
    journal.append("outcomes", [{"a": "y"}, {"a": "xx"}, {"a": "x", "b": "y"}])
    assert [row["a"] for row in journal.read("outcomes", "x", "y")] == ["y", "x"]


@pytest.mark.parametrize(("stream", "left"), [("doctor", 1), ("recorded/session", 300)])
def test_a_large_stream_is_folded_unless_its_lines_are_cited(stream, left):
    journal.append(stream, [{"text": "x" * 1000}] * 300)
    assert len(journal.read(stream)) == left


def test_a_note_that_cannot_be_written_is_no_error(home):
    (home / ".local").write_text("a file in place of the folder")
    assert not journal.note("problems", n=1)


def test_a_stream_that_stays_large_is_folded_again_only_when_it_has_doubled():
    row = {"text": "x" * 2000}
    journal.append("problems", [row] * 201)
    journal.append("problems", [row] * 150)
    assert len(journal.read("problems")) == 350
    journal.append("problems", [row] * 51)
    assert len(journal.read("problems")) == 200
