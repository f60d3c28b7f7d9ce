"""memkb as the client of a server."""

import contextlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from filelock import FileLock
from support import transcripts as t
from support.folder import KEY, Folder, repository, state
from support.serving import TOKEN, finished, serve

from memkb import MemkbError
from memkb.env import paths
from memkb.lesson.scope import Situation
from memkb.remote import client

SECRET = "ghp_" + "a1B2" * 9
(FAILED, _, _), (WORKED, _, _) = t.PODS


@pytest.fixture
def patient(monkeypatch):
    """Requests get a minute, as a busy machine may not answer within a hook's two seconds."""
    request = client.request

    def patiently(path, query, body=None, content_type="application/json", seconds=None):
        return request(path, query, body, content_type, 60)

    monkeypatch.setattr(client, "request", patiently)


def test_a_container_is_a_client_and_a_dead_server_never_blocks_it(tmp_path, patient):
    Folder(tmp_path).memkb("init", "base")
    base = Folder(tmp_path / "base")
    app = repository(tmp_path / "app")
    with serve(base) as server:
        home = Folder(tmp_path / "container").path
        app.env = {"MEMKB_URL": str(server.base_url), "MEMKB_TOKEN": TOKEN, "HOME": str(home)}
        # The lock keeps the job from ending, and so its body from being deleted.
        with FileLock(base.path / ".git/memkb/lock"):
            session = app.transcript((f"echo {SECRET}", "", 0), *t.PODS)
            app.hook("Stop", transcript_path=str(session))
            [body] = state("server").rglob("*.jsonl")
            assert FAILED in body.read_text()
            assert SECRET not in body.read_text()
        [job] = app.json("ingest", app.transcript(*t.DIFF, name="two"))["jobs"]
        finished(server, job["job_id"])
        assert len(base.json("approve", "--all")["lessons"]) == 2

        assert WORKED in app.memkb("context", "list the pods in every namespace")
        assert "--name-only" in json.dumps(app.hook("UserPromptSubmit", prompt="gh pr diff stat"))
        [item] = app.json("context", "gh pr diff stat")["items"]
        assert item["path"] == f"lessons/{item['id']}.md"
        assert "--name-only" in app.memkb("show", item["id"])
        app.memkb("feedback", "useful", item["id"])
        assert base.json("stats", MEMKB_PROJECT=KEY)["usefulness"] == 1
        assert "answered 401" in app.error("feedback", "missed", MEMKB_TOKEN="wrong")
        app.hook("SessionStart")

    assert WORKED in app.denial(FAILED)
    assert app.hook("SessionStart") == {}
    assert app.hook("Stop", transcript_path=str(app.transcript(*t.YAML))) == {}
    assert "cannot be reached" in app.call("context", "anything").stderr
    assert "cannot be reached" in app.error("ingest", app.transcript(*t.YAML))


def trickle(listener):
    with listener.accept()[0] as peer, contextlib.suppress(OSError):
        peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        # It ends at last, so that a client which does wait fails the test and does not hang it.
        for _ in range(200):
            peer.sendall(b" ")
            time.sleep(0.05)


def test_a_peer_that_trickles_is_not_waited_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        monkeypatch.setenv("MEMKB_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(MemkbError, match="timed out"):
            client.request("/health", {}, seconds=0.3)


def test_the_token_does_not_follow_a_redirect(monkeypatch):
    class Moved(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens[self.path] = self.headers["Authorization"]
            self.send_response(200 if self.path == "/new" else 302)
            self.send_header("Location", "/new")
            self.end_headers()
            self.wfile.write(b"{}")

    tokens = {}
    with HTTPServer(("127.0.0.1", 0), Moved) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("MEMKB_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MEMKB_TOKEN", TOKEN)
        client.request("/old", {"a": "b"}, seconds=60)
        server.shutdown()
    assert tokens == {"/old?a=b": f"Bearer {TOKEN}", "/new": None}


def test_only_a_web_address_is_opened(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMKB_URL", tmp_path.as_uri())
    with pytest.raises(MemkbError, match="must start with http"):
        client.request("/health", {})


def test_a_question_and_a_note_are_redacted_before_they_leave(monkeypatch):
    bodies = []
    monkeypatch.setattr(client, "request", lambda path, query, body: bodies.append(body.decode()))
    client.context(f"push with {SECRET}", Situation(KEY, {}, "linux"), budget=400, limit=5)
    client.feedback(KEY, "missed", "", f"push with {SECRET}")
    assert [("push with" in body, SECRET in body) for body in bodies] == [(True, False)] * 2


def test_the_mirror_drops_a_lesson_that_the_server_has_dropped(monkeypatch):
    def mirrored(*ids):
        lessons = [{"id": name, "text": f"# {name}\n"} for name in ids]
        monkeypatch.setattr(client, "request", lambda *_: {"guard": "deny", "lessons": lessons})
        client.mirror(Situation(KEY, {}, "linux"))
        return sorted(path.read_text() for path in Path(paths.mirror_base()).glob("lessons/*/*.md"))

    assert mirrored("helm", "../make") == ["# ../make\n", "# helm\n"]
    assert mirrored("helm") == ["# helm\n"]
