"""Jobs, and the right to start a worker."""

import os
import subprocess
import time

import pytest
from support.folder import Folder, state

from memkb.env import jobs


def test_the_same_job_twice_is_one_job_for_one_worker(monkeypatch):
    started = []
    monkeypatch.setattr(jobs, "detach", lambda: started.append("worker"))
    for root in ("a", "a", "b"):
        jobs.submit("refresh", root=root)
    assert len(list(state("jobs").glob("refresh-*.json"))) == 2
    assert started == ["worker"]


@pytest.mark.parametrize(
    ("holder", "age", "is_free"),
    [("living", 60, False), ("living", 3600, True), ("dead", 0, True), ("starting", 60, True)],
)
def test_a_claim_ends_with_its_holder(tmp_path, holder, age, is_free):
    with subprocess.Popen(["true"]) as ended:
        pids = {"living": os.getpid(), "dead": ended.pid, "starting": ""}
    flag = Folder(tmp_path).write("flag", str(pids[holder]))
    os.utime(flag, (time.time() - age,) * 2)
    assert jobs.claim(str(flag)) == is_free
