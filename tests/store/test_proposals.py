"""The proposals branch, and the notes in its commit messages."""

import pytest
from support import transcripts as t
from support.folder import KEY, Folder

from memkb.errors import MemkbError
from memkb.store.git import Commit
from memkb.store.proposals import BRANCH


def proposal(name, text=b"text"):
    return Commit(f"Propose {name}\n\nLesson: {name}", {f"lessons/{name}.md": text})


def test_proposals_stand_alone_and_outlive_an_abandoned_branch(shop):
    shop.git("checkout", "-qb", "feature")
    shop.git("commit", "-q", "--allow-empty", "-m", "Secret work")
    [lesson] = shop.learn(*t.PODS, approve=True)["lessons"]
    assert shop.git("rev-list", "--count", "memkb/proposals") == "1"
    assert "Source: claude-code one.jsonl:2-5" in shop.git("log", "-1", "memkb/proposals")
    assert shop.ids("proposed") == []
    shop.git("checkout", "-q", "main")
    assert shop.ids("proposed") == [lesson["id"]]


def test_a_proposal_from_a_removed_worktree_is_still_there(shop, tmp_path):
    shop.git("worktree", "add", "-q", "../fix")
    Folder(tmp_path / "fix").learn(*[(f"cd {tmp_path}/fix && {c}", o, s) for c, o, s in t.PODS])
    shop.git("worktree", "remove", "../fix")
    lesson = shop.json("show", shop.ids("proposed")[0])
    assert lesson["key"] == KEY and str(tmp_path) not in lesson["text"]


def test_the_proposals_branch_is_not_moved_while_checked_out(shop):
    shop.learn(*t.PODS)
    shop.git("worktree", "add", "-q", "../look", "memkb/proposals")
    assert "is checked out" in shop.error("ingest", shop.transcript(*t.DIFF, name="two"))


def test_a_dropped_proposal_leaves_no_trace_and_the_others_keep_their_notes(app, base):
    base.proposals.add([proposal("kept"), proposal("dropped", b"private")])
    base.proposals.add([proposal("kept", b"seen again")])
    before = base.proposals.notes()
    assert [note.id for note in before] == ["kept", "dropped"]
    base.proposals.rewrite(["lessons/dropped.md"])
    assert base.proposals.pending().keys() == {"lessons/kept.md"}
    assert base.proposals.notes() == before[:1]
    history = app.git("log", "--all", "--reflog", "-p")
    assert "private" not in history
    assert "dropped" not in history
    base.proposals.rewrite(["lessons/kept.md"])
    assert base.proposals.tip() == ""


def test_a_deletion_waits_until_the_file_is_written_again(base):
    base.proposals.add([Commit("Retire a", {"lessons/a.md": None})])
    assert base.proposals.pending() == {"lessons/a.md": None}
    base.proposals.add([proposal("a")])
    assert base.proposals.pending() == {"lessons/a.md": base.git.store(b"text")}
    assert ".removed/kb/lessons/a.md" not in base.git.tree(base.proposals.tip())


def test_a_deleted_branch_is_restored(app, base):
    base.proposals.add([proposal("a")])
    assert not base.proposals.repair()
    app.git("branch", "-D", BRANCH)
    assert base.proposals.repair()
    assert app.git("show", f"{BRANCH}:kb/lessons/a.md") == "text"


def test_a_branch_named_memkb_is_named_as_the_obstacle(app, base):
    app.git("branch", "memkb")
    with pytest.raises(MemkbError, match="git branch -m"):
        base.proposals.add([proposal("a")])
