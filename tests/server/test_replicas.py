"""Replicas on a real PostgreSQL with pgvector. `make test-postgres` starts one."""

import os
import signal

import pytest
from filelock import FileLock
from support import transcripts as t
from support.folder import KEY, Folder, eventually
from support.serving import finished, job_record, post, serve

pytestmark = pytest.mark.postgres

SESSIONS = [t.PODS, t.PODS, t.DIFF, (*t.PODS, *t.YAML)]


@pytest.fixture
def reviewer(tmp_path):
    """A clone of remote.git, which holds a base that is reviewed by pull request."""
    top = Folder(tmp_path)
    top.git("init", "-q", "--bare", "-b", "main", "remote.git")
    top.memkb("init", "reviewer", "--review", "pr")
    clone = Folder(tmp_path / "reviewer")
    clone.git("remote", "add", "origin", tmp_path / "remote.git")
    clone.git("push", "-q", "origin", "main")
    return clone


def replica(tmp_path, name):
    Folder(tmp_path).git("clone", "-q", "remote.git", name)
    home = Folder(tmp_path / f"home-{name}")
    return Folder(tmp_path / name, HOME=str(home.path), MEMKB_SERVER_FETCH="1")


def first_recalled(client):
    """The id of the best lesson about pods, once the replica has fetched any."""
    asked = {"task": "pods in every namespace", "project": KEY}
    items = eventually(lambda: client.get("/memory/context", params=asked).json()["items"])
    return items[0]["id"]


def count(database, rows):
    [number] = database.execute(f"select count(*) from {rows}").fetchone()
    return number


def test_two_replicas_one_killed_in_mid_job(tmp_path, database, reviewer):
    one = replica(tmp_path, "one")
    two = replica(tmp_path, "two")
    bodies = [t.claude(calls, session=str(day), day=day) for day, calls in enumerate(SESSIONS, 1)]
    with serve(one) as first:
        jobs = [post(first, bodies[0])]
        finished(first, jobs[0])
        # The lock keeps the next job running until its replica dies.
        with FileLock(one.path / ".git/memkb/lock"):
            jobs += [post(first, body) for body in bodies[1:]]
            eventually(lambda: job_record(first, jobs[1])["status"] == "running")
            os.killpg(first.process.pid, signal.SIGKILL)

    with serve(two) as second, serve(one) as first:
        assert [finished(second, job)["status"] for job in jobs] == ["done"] * 4
        assert post(first, bodies[2]) == jobs[2]
        assert count(database, "memkb_jobs where body is not null") == 0

        reviewer.git("pull", "-q", "origin", "memkb/proposals-server")
        reviewer.git("push", "-q", "origin", "main")
        assert [lesson["seen"] for lesson in reviewer.json("list")["lessons"]] == [1, 3, 1]
        assert reviewer.json("check")["problems"] == []
        assert first_recalled(first) == first_recalled(second)

        database.execute("drop table memkb_documents")
        two.memkb("rebuild")
        assert count(database, "memkb_documents") == 3
