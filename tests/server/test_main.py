"""A real `memkb serve` process: how it starts, and what outlasts its end."""

import os
import signal
import socket

import pytest
from filelock import FileLock
from support import transcripts as t
from support.folder import eventually, state
from support.serving import bearer, finished, job_record, post, serve

from memkb.server import main
from memkb.server.jobs import FolderQueue


def writers_held_up(base):
    """While this is held, a job that has started cannot end."""
    return FileLock(base.path / ".git/memkb/lock")


def start_a_job(client):
    job_id = post(client, t.claude(t.PODS))
    eventually(lambda: job_record(client, job_id)["status"] == "running")
    return job_id


def test_accepted_jobs_survive_a_kill_and_a_server_with_no_token_makes_one(base, home, monkeypatch):
    monkeypatch.setattr(main, "_LOCK_SECONDS", 0)
    with writers_held_up(base), serve(base) as client:
        assert str(client.base_url).startswith("http://127.0.0.1:")
        job_ids = [start_a_job(client), post(client, t.claude(t.DIFF))]
        assert "Another server is using" in base.error("serve", "--port", "0")

    (home / ".config/memkb/config.toml").unlink()
    with serve(base, MEMKB_TOKEN="") as client:
        assert client.get("/metrics").status_code == 401
        client.headers.update(bearer(client.said.splitlines()[0].split()[-1]))
        assert [finished(client, job_id)["status"] for job_id in job_ids] == ["done", "done"]
        eventually(lambda: not list(state("server").rglob("*.jsonl")))
    assert len(base.ids("proposed")) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_ordinary_stop_keeps_the_running_job(base, stop):
    with writers_held_up(base), serve(base) as client:
        job_id = start_a_job(client)
        os.killpg(client.process.pid, stop)
        client.process.wait(60)
    # The next server takes such a job up again, as after a kill.
    assert FolderQueue(str(base.path)).get(job_id).status == "running"


def test_a_port_in_use_is_named(base):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port} cannot be used" in base.error("serve", "--port", port)


@pytest.mark.parametrize("seconds", ["0", "soon"])
def test_a_bad_fetch_interval_is_named(base, seconds):
    assert "whole number of seconds" in base.error("serve", MEMKB_SERVER_FETCH=seconds)
