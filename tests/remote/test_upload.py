"""What an ingest sends to a server."""

import json

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, repository

from memkb.remote import client


@pytest.fixture
def uploads(monkeypatch):
    """The project and the records of each body. Nothing leaves this process."""
    received = []

    def request(path, query, body, content_type, seconds):
        received.append((query["project"], [json.loads(line) for line in body.splitlines()]))
        return {"job_id": "a-job"}

    monkeypatch.setattr(client, "request", request)
    monkeypatch.setenv("MEMKB_URL", "http://memkb.invalid")
    return received


@pytest.fixture
def app(tmp_path):
    return repository(tmp_path / "app")


def test_only_shell_calls_are_sent_and_each_says_whether_it_follows_an_edit(app, uploads):
    session = app.transcript(
        ("make", "boom", 2), "I will mend it.", t.EDIT, ("make", "", 0), ("ls", "", 0)
    )
    assert app.json("ingest", session)["jobs"] == [{"source": str(session), "job_id": "a-job"}]
    [(project, records)] = uploads
    assert project == KEY
    calls = [(record["command"], record["exit"], record["edited"]) for record in records]
    assert calls == [("make", 1, False), ("make", 0, True), ("ls", 0, False)]


def test_with_no_path_only_this_projects_sessions_are_sent(app, uploads, home, tmp_path):
    other = repository(tmp_path / "other", remote="git@github.com:acme/other.git")
    for folder in (app, other):
        name = folder.path.name
        session = t.claude(t.PODS, cwd=str(folder.path), session=name)
        Folder(home).write(f".claude/projects/{name}/{name}.jsonl", session)
    app.memkb("ingest")
    assert [project for project, _ in uploads] == [KEY]
    app.memkb("ingest", "--all-projects")
    assert {project for project, _ in uploads} == {KEY, "github.com/acme/other"}


def test_a_client_cannot_approve(app, uploads):
    assert "Leave out --approve" in app.error("ingest", "--approve", app.transcript(*t.PODS))
    assert uploads == []
