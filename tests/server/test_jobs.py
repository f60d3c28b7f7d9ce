"""The queue of one machine, and the ingest that each job runs."""

import json
import os

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, state

from memkb.server.jobs import FolderQueue


@pytest.fixture
def queue(base):
    return FolderQueue(str(base.path))


@pytest.fixture
def do(queue, tmp_path):
    """Submits a body, runs the queue until it is empty, and returns the job."""

    def do(job_id, text):
        queue.submit(job_id, KEY, Folder(tmp_path).write("body", text))
        queue.run_waiting()
        return queue.get(job_id)

    return do


def record_of(job_id):
    [record] = state("server").glob(f"*/{job_id}.json")
    return record


def test_a_job_done_again_reports_its_lessons_and_a_session_sent_twice_counts_once(base, do):
    first = do("first", t.claude(t.PODS))
    assert (first.status, len(first.report["lessons"])) == ("done", 1)
    assert str(base.path) not in json.dumps(first.report)
    assert do("first", "a job that is done is left alone") == first

    record = record_of("first")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "failed"}))
    assert do("first", t.claude(t.PODS)).report["lessons"] == first.report["lessons"]

    do("longer", t.claude([*t.PODS, *t.DIFF]))
    assert [lesson["seen"] for lesson in base.json("list")["lessons"]] == [1, 1]
    [project] = base.json("history", "--all-projects")["projects"]
    assert (project["sessions"], project["calls"]) == (1, 4)
    [query] = base.json("stats")["queries"]
    assert (query["chunks"], query["updates"]) == (1, 1)


def test_a_failed_job_says_why_and_only_its_record_is_kept_for_30_days(queue, do):
    job = do("greeting", "hello")
    assert job.status == "failed"
    assert "no transcript" in job.error
    assert list(state("server").rglob("*.jsonl")) == []

    record = record_of("greeting")
    ended = record.stat().st_mtime
    for days, is_kept in ((29, True), (31, False)):
        os.utime(record, (ended, ended - days * 24 * 60 * 60))
        queue.run_waiting()
        assert record.exists() == is_kept
