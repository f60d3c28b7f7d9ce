"""How the history is stored, limited and erased."""

import random
import shutil

import pytest
from support import transcripts as t
from support.folder import KEY, repository, state
from support.history import stored

from memkb import MemkbError
from memkb.history.archive import History


def test_it_outlives_its_transcripts_and_serves_replay(shop, tmp_path):
    shop.live(t.PODS, t.PODS, approve=True)
    shutil.rmtree(tmp_path / "sessions")
    replayed = shop.kb.replay()
    assert (replayed["calls"], replayed["lessons"][0]["stopped"]) == (4, 2)


def test_a_growing_or_forked_transcript_counts_each_call_once(shop):
    calls = [("ls", "", 0), t.SUDO[0], "It needs a group.", ("pwd", "", 0), *t.PODS]
    for end in range(1, len(calls) + 1):
        shop.kb.ingest(shop.transcript(*calls[:end]))
    shop.kb.ingest(shop.transcript(*calls, name="fork"))
    kept = History(KEY).calls()
    assert [call.text for call in kept] == [call[0] for call in calls if isinstance(call, tuple)]
    assert kept[1].said == "It needs a group."


def test_the_oldest_sessions_leave_at_the_limit(shop, monkeypatch):
    rng = random.Random(0)
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "0.003")
    shop.live(*([(f"echo {rng.randbytes(400).hex()}", "", 0)] for _ in range(9)))
    [summary] = shop.kb.history()["projects"]
    assert (
        summary["bytes"] <= 3000
        and summary["first"] > "2026-08-03"
        and summary["last"] == "2026-08-09"
    )


def test_it_can_be_turned_off_and_a_dry_run_keeps_nothing(shop, monkeypatch):
    shop.live(t.PODS, dry_run=True)
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "0")
    assert len(shop.live(t.PODS)["lessons"]) == 1 and not state("history").exists()
    monkeypatch.setenv("MEMKB_HISTORY_MEGABYTES", "lots")
    with pytest.raises(MemkbError, match="must be a number"):
        shop.live(t.PODS)


def test_it_is_erased_for_one_project_or_all_and_stays_erased(shop, tmp_path):
    other = repository(tmp_path / "other", "git@github.com:acme/other.git")
    shop.live([t.SUDO[0]])
    other.live(t.DIFF, day=5)
    assert f"Erased {KEY}: 1 call" in shop.memkb("history", "--erase")
    shop.live([t.SUDO[0], ("ls", "", 0)])
    assert "docker" not in stored() and "gh pr diff" in stored()
    shop.memkb("history", "--erase", "--all-projects")
    (folder := tmp_path / "home/.claude/projects").mkdir(parents=True)
    shutil.copy(shop.transcript(*t.PODS), folder)
    assert not state("history").exists() and shop.kb.replay()["calls"] == 0
    shop.live([t.SUDO[0]], fresh=True)
    assert "docker" in stored()


@pytest.mark.parametrize("command", ["backlog", "ingest", "replay"])
def test_what_an_earlier_release_has_read_is_taken_in(shop, command):
    shop.live(t.PODS, t.DIFF, [t.SUDO[0]])
    shutil.rmtree(state("history"))
    (shop.path / ".git/memkb/read").rename(shop.path / ".git/memkb/cursors")
    shop.transcript(name="day-3").unlink()
    shop.memkb(command)
    assert len(History(KEY).calls()) == 4 and not (shop.path / ".git/memkb/cursors").exists()
    assert shop.kb.ingest(shop.path.parent / "sessions")["files"] == {"read": 0, "unchanged": 2}


def test_a_damaged_file_costs_only_its_own_session(shop):
    shop.live(t.PODS[:1], t.DIFF[:1])
    path = min(state("history").rglob("*.gz"))
    path.write_bytes(path.read_bytes()[:50])
    assert len(shop.kb.backlog()["families"]) == 1 and "damaged" in shop.memkb("doctor", status=1)
