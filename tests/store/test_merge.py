"""Merges that touch neither the work tree nor the index."""

import pytest

from memkb.store import merge
from memkb.store.git import Commit

TEXT = b"".join(b"line %d\n" % number for number in range(20))
OURS = TEXT.replace(b"line 1\n", b"ours\n")
THEIRS = TEXT.replace(b"line 18\n", b"theirs\n")
BOTH = OURS.replace(b"line 18\n", b"theirs\n")


def files_of(git, tree):
    blobs = git.tree(tree)
    texts = git.read(blobs.values())
    return {path: texts[blob] for path, blob in blobs.items()}


@pytest.mark.parametrize(
    ("ours", "theirs", "result", "clashes"),
    [
        pytest.param({"a": OURS}, {"a": THEIRS}, {"a": BOTH}, [], id="edits apart"),
        pytest.param({"a": b"1"}, {"a": b"2"}, {"a": b"2"}, ["a"], id="edits that clash"),
        pytest.param({"a": OURS}, {"a": None}, {}, ["a"], id="they delete"),
        pytest.param({"a": None, "b": OURS}, {"a": THEIRS}, {"b": BOTH}, [], id="we rename"),
        pytest.param({"a": OURS}, {"a": None, "b": THEIRS}, {"b": BOTH}, [], id="they rename"),
    ],
)
def test_both_sides_count_and_theirs_wins_a_clash(git, ours, theirs, result, clashes):
    start = git.build("", [Commit("Start", {"a": TEXT})])
    sides = [git.build(start, [Commit("Edit", changes)]) for changes in (ours, theirs)]
    merged = merge.merge(git, start, *sides)
    assert files_of(git, merged.sha) == result
    assert [clash.path for clash in merged.clashes] == clashes
    assert git.run("status", "--porcelain") == ""


def test_a_replay_keeps_authors_and_drops_what_is_already_there(git):
    author = "Ann <ann@example.com> 1700000000 +0100"
    start = git.build("", [Commit("Start", {"a": TEXT})])
    tip = git.build(start, [Commit("Same", {"b": b"b"}), Commit("Own", {"a": OURS}, author)])
    onto = git.build("", [Commit("Anew", {"a": THEIRS, "b": b"b"})])
    replayed = merge.replay(git, [start], tip, onto)
    [commit] = git.log(f"{onto}..{replayed.sha}", "--")
    assert (commit.message, commit.author) == ("Own\n", author)
    assert files_of(git, replayed.sha) == {"a": BOTH, "b": b"b"}


def test_what_a_forced_move_has_dropped_is_known(git):
    start = git.resolve("HEAD")
    dropped, new = (git.build(start, [Commit(name, {})]) for name in ("Dropped", "New"))
    ref = "refs/heads/side"
    git.move(ref, dropped, "")
    git.move(ref, new, dropped)
    assert merge.lost_tips(git, ref) == {dropped}
    assert merge.abandoned(git, ref, dropped) == sorted([dropped, new])
    assert merge.abandoned(git, ref, start) == []


def test_a_file_that_we_made_executable_stays_so_with_their_edit(app, git):
    def commit(text, mode):
        app.write("run", text).chmod(mode)
        app.git("add", "run")
        app.git("commit", "-qm", "Edit")
        return git.resolve("HEAD")

    start = commit(TEXT, 0o644)
    ours = commit(OURS, 0o755)
    theirs = git.build(start, [Commit("Edit", {"run": THEIRS})])
    merged = merge.merge(git, start, ours, theirs)
    assert app.git("ls-tree", merged.sha, "run").startswith("100755")
