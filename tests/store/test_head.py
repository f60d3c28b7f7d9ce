"""Commits on the user's HEAD, in every state that a repository can be in."""

import shutil
from unittest import mock

import pytest
from support import transcripts as t
from support.folder import Folder, repository
from support.soundness import assert_sound, pitfall

from memkb.errors import MemkbError
from memkb.store import head
from memkb.store.git import Commit, Git, LockedError

ADD = Commit("Add a lesson", {"kb/a.md": b"# A\n"})


def plain(tmp_path):
    return repository(tmp_path / "app")


def detached(tmp_path):
    folder = plain(tmp_path)
    folder.git("checkout", "-q", "--detach")
    return folder


def worktree(tmp_path):
    plain(tmp_path).git("worktree", "add", "-qb", "fix", "../app fix")
    return Folder(tmp_path / "app fix")


def unborn(tmp_path):
    return repository(tmp_path / "app", remote="", commit=False)


@pytest.mark.parametrize("make", [plain, detached, worktree, unborn])
def test_approval_leaves_the_users_work_alone(tmp_path, make):
    app = make(tmp_path)
    app.write("staged.py", "one\n")
    app.git("add", "staged.py")
    app.write("staged.py", "two\n")
    app.write("notes.txt", "mine\n")
    app.memkb("init")
    app.learn(*t.PODS)
    app.memkb("approve", "--all")
    assert app.git("status", "--porcelain") == "AM staged.py\n?? notes.txt"
    assert app.git("show", ":staged.py") == "one"
    folders = [path.split("/")[1] for path in app.git("show", "--name-only", "--format=").split()]
    counts = ["team"] if app.git("remote") else []
    assert folders == ["evidence", "lessons", *counts]
    assert app.ids("proposed") == [] and len(app.ids()) == 1


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_approval_refuses_in_the_middle_of(shop, operation):
    shop.learn(*t.PODS)
    for branch in ("other", "main"):
        shop.git("checkout", "-q", "-B", branch, "main")
        shop.write("app.py", branch)
        shop.git("commit", "-qam", branch)
    shop.git(operation, "other", status=1)
    assert f"middle of a {operation}" in shop.error("approve", "--all")
    assert len(shop.ids("proposed")) == 1


def test_the_users_own_index_lock_is_respected(busy, monkeypatch):
    monkeypatch.setattr(head, "_INDEX_WAIT_SECONDS", 0)
    busy.learn(*pitfall(0))
    lock = busy.write(".git/index.lock", "")
    assert "Another git command" in busy.error("approve", "--all") and busy.ids() == []
    lock.unlink()
    assert_sound(busy, 1)


def test_an_approval_that_git_refuses_leaves_nothing_for_the_users_next_commit(shop, monkeypatch):
    monkeypatch.setattr("memkb.store.git._LOCK_WAIT_SECONDS", [0])
    shop.learn(*t.PODS)
    lock = shop.write(f".git/refs/heads/{shop.git('branch', '--show-current')}.lock", "")
    assert ".lock" in shop.error("approve", "--all")
    assert shop.git("status", "--porcelain") == "" and shop.ids() == []
    lock.unlink()
    assert len(shop.json("approve", "--all")["lessons"]) == 1


def test_a_failing_signing_key_changes_nothing_and_commit_hooks_do_not_run(busy, tmp_path):
    busy.learn(*pitfall(0))
    busy.write(".git/hooks/pre-commit", "#!/bin/sh\ngit stash -q\nexit 1\n").chmod(0o755)
    signer = Folder(tmp_path).write("signer", "#!/bin/sh\nexit 2\n")
    signer.chmod(0o755)
    for key, value in {
        "commit.gpgsign": "true",
        "gpg.program": signer,
        "user.name": "T",
        "user.email": "t@example.com",
    }.items():
        busy.git("config", key, value)
    assert (
        "Repair commit signing" in busy.error("approve", "--all") and len(busy.ids("proposed")) == 1
    )
    signer.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho SIGNED\n"
    )
    assert_sound(busy, 1)
    assert "gpgsig SIGNED" in busy.git("cat-file", "commit", "HEAD")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signing_needs_no_identity(shop, tmp_path):
    shop.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    for key, value in {
        "commit.gpgsign": "true",
        "gpg.format": "ssh",
        "user.signingkey": tmp_path / "key",
    }.items():
        shop.git("config", key, value)
    shop.learn(*t.PODS, approve=True)
    assert "gpgsig" in shop.git("cat-file", "commit", "HEAD")


def test_an_uncommitted_edit_stops_a_commit_unless_it_is_to_be_replaced(app, git):
    file = app.write("kb/a.md", "Mine\n")
    with pytest.raises(MemkbError, match="has changes that are not committed"):
        head.commit(git, ADD)
    assert file.read_text() == "Mine\n"
    assert head.commit(git, ADD, frozenset(["kb/a.md"])) == git.resolve("HEAD")
    assert file.read_text() == "# A\n"


def test_a_commit_that_changes_nothing_is_not_made_but_a_replaced_file_goes(app, git):
    first = head.commit(git, ADD)
    draft = app.write("kb/draft.md", "# Draft\n")
    assert head.commit(git, ADD, frozenset(["kb/draft.md"])) == first == git.resolve("HEAD")
    assert not draft.exists()


class Killed(BaseException):
    """Stands for a kill, which no handler of errors sees."""


def crash_at(git, owner, step):
    with mock.patch.object(owner, step, side_effect=Killed), pytest.raises(Killed):
        head.commit(git, ADD)


@pytest.mark.parametrize(
    ("owner", "step"), [(head, "_write_files"), (head, "_stage"), (Git, "move")]
)
def test_the_next_writer_finishes_a_commit_that_was_killed(app, git, owner, step):
    crash_at(git, owner, step)
    app.write("kb/.a.md.0123abcd.tmp", "a write that was killed before its rename")
    head.recover(git)
    assert app.git("show", "HEAD:kb/a.md") == "# A"
    assert app.git("status", "--porcelain") == ""


def test_a_killed_commit_is_dropped_once_the_user_has_committed(app, git):
    crash_at(git, head, "_write_files")
    app.git("commit", "-q", "--allow-empty", "-m", "Mine")
    head.recover(git)
    assert app.git("log", "-1", "--format=%s") == "Mine"
    assert not (app.path / "kb").exists()


def test_a_killed_commit_is_kept_for_later_while_the_index_is_locked(app, git, monkeypatch):
    monkeypatch.setattr(head, "_INDEX_WAIT_SECONDS", 0)
    crash_at(git, head, "_stage")
    lock = app.write(".git/index.lock", "")
    with pytest.raises(LockedError):
        head.recover(git)
    lock.unlink()
    head.recover(git)
    assert app.git("show", "HEAD:kb/a.md") == "# A"


def test_a_killed_commit_gives_way_to_an_edit_of_its_file(app, git):
    crash_at(git, head, "_stage")
    file = app.write("kb/a.md", "Mine\n")
    head.recover(git)
    assert file.read_text() == "Mine\n"
    assert not (app.path / ".git/memkb/intent").exists()


def test_other_line_endings_are_no_edit(app, git):
    head.commit(git, ADD)
    file = app.write("kb/a.md", "# A\r\n")
    head.commit(git, Commit("Revise", {"kb/a.md": b"# B\n"}))
    assert file.read_text() == "# B\n"


def test_a_killed_commit_waits_until_the_users_merge_is_over(app, git):
    crash_at(git, head, "_write_files")
    marker = app.write(".git/MERGE_HEAD", git.resolve("HEAD"))
    head.recover(git)
    assert not (app.path / "kb").exists()
    marker.unlink()
    head.recover(git)
    assert app.git("show", "HEAD:kb/a.md") == "# A"
