"""OpenCode's database of sessions."""

import sqlite3
from contextlib import closing

import pytest

from memkb import clients


def test_each_session_is_listed_once_and_exported_by_its_own_version(home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(home / "own.db"))
    with closing(sqlite3.connect(home / "own.db")) as db, db:
        for table in ("session", "session_v2"):
            db.execute(f"create table {table} (id, directory, time_updated)")
        db.execute("insert into session values ('old', '/a', 1000), ('moved', '/b', 2000)")
        db.execute("insert into session_v2 values ('moved', '/b', 3000)")
    client = clients.get("opencode")
    assert client.stored_sessions() == [("moved", "/b", 3), ("old", "/a", 1)]
    assert client.export_command("old")[1:] == ["export", "old"]
    assert client.export_command("moved")[1:] == ["session", "export", "--standalone", "moved"]


@pytest.mark.parametrize(("event", "is_heard"), [("after", True), ("failed", False)])
def test_nothing_can_be_said_after_a_tool_that_gave_no_result(event, is_heard):
    moment = clients.read("opencode", event, b'{"command": "make", "output": "boom", "exit": 1}')
    assert (moment.kind, moment.is_heard) == ("after", is_heard)
