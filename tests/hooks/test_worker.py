"""The worker does what hooks leave for later."""

import os

from support import transcripts as t
from support.folder import Folder, idle, state

from memkb.env import journal
from memkb.hooks import worker


def test_a_stop_has_its_session_learned_from_in_the_background(shop, real_hooks):
    head = shop.git("rev-parse", "HEAD")
    assert shop.hook("Stop", transcript_path=str(shop.transcript(*t.PODS))) == {}
    idle()
    assert len(shop.ids("proposed")) == 1 and shop.git("rev-parse", "HEAD") == head


def test_many_stops_start_one_worker_and_leave_one_job_a_session(shop, started_workers):
    for day in (22, 23):
        path = str(shop.transcript(*t.PODS, name=f"s{day}", day=day))
        for _ in range(4):
            assert shop.hook("Stop", transcript_path=path) == {}
            # A worker that has started says so, or another would after some seconds.
            state("jobs", "worker").write_text(str(os.getpid()))
    assert len(started_workers) == 1 and len(list(state("jobs").glob("*.json"))) == 2
    worker.drain()
    [lesson] = shop.json("list", "--status", "proposed")["lessons"]
    assert lesson["seen"] == 2 and not list(state("jobs").iterdir())


def test_a_job_that_fails_is_journalled_and_the_next_is_done(shop):
    Folder(state("jobs")).write("z.json", "{")
    shop.hook("Stop", transcript_path=str(shop.transcript(*t.PODS)))
    worker.drain()
    assert [row["where"] for row in journal.read("problems")] == ["background job"]
    assert len(shop.ids("proposed")) == 1


def test_what_old_sessions_have_left_is_deleted(shop):
    old, recent = (Folder(state("front")).write(name, "") for name in ("session-a", "session-b"))
    os.utime(old, (0, 0))
    shop.hook("Stop", transcript_path=str(shop.transcript(*t.PODS)))
    worker.drain()
    assert not old.exists() and recent.exists()
