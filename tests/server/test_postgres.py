"""Replicas on a real PostgreSQL with pgvector. `make test-postgres` starts one."""

import os

import pytest
from filelock import FileLock
from support import transcripts as t
from support.folder import KEY, Folder, eventually
from support.serving import finished, post, serve

pytestmark = pytest.mark.postgres


def replica(tmp_path, name):
    Folder(tmp_path).git("clone", "-q", "remote.git", name)
    return Folder(
        tmp_path / name, HOME=str(Folder(tmp_path / f"home-{name}").path), MEMKB_SERVER_FETCH="1"
    )


def test_two_replicas_one_killed_in_mid_job(tmp_path, database):
    top = Folder(tmp_path)
    top.git("init", "-q", "--bare", "-b", "main", "remote.git")
    top.memkb("init", "seed", "--review", "pr")
    seed = Folder(tmp_path / "seed")
    seed.git("remote", "add", "origin", tmp_path / "remote.git")
    seed.git("push", "-q", "origin", "main")
    one, two = replica(tmp_path, "one"), replica(tmp_path, "two")
    bodies = [
        t.claude(calls, session=str(day), day=day)
        for day, calls in enumerate([t.PODS, t.PODS, t.DIFF, (*t.PODS, *t.YAML)], 1)
    ]
    with serve(one) as first:
        jobs = [post(first, bodies[0])]
        finished(first, jobs[0])
        with FileLock(
            one.path / ".git/memkb/lock"
        ):  # so that the next job is still running when it dies
            jobs += [post(first, body) for body in bodies[1:]]
            eventually(lambda: first.get(f"/memory/ingest/{jobs[1]}").json()["status"] == "running")
            os.killpg(first.process.pid, 9)
    with serve(two) as second, serve(one) as first:
        assert [finished(second, job)["status"] for job in jobs] == ["done"] * 4
        assert post(first, bodies[2]) == jobs[2]
        seed.git("pull", "-q", "origin", "memkb/proposals-server")
        seed.git("push", "-q", "origin", "main")
        assert [each["seen"] for each in seed.json("list")["lessons"]] == [1, 3, 1] and seed.json(
            "check"
        )["problems"] == []

        def recalled(client):
            return client.get(
                "/memory/context", params={"task": "pods in every namespace", "project": KEY}
            ).json()["items"]

        assert (
            eventually(lambda: recalled(first))[0]["id"]
            == eventually(lambda: recalled(second))[0]["id"]
        )
        assert database.execute(
            "select count(*) from memkb_jobs where body is not null"
        ).fetchone() == (0,)
        database.execute("drop table memkb_documents")
        two.memkb("rebuild")
        assert database.execute("select count(*) from memkb_documents").fetchone() == (3,)
