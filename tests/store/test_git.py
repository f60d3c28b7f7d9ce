"""Running git, and reading what it answers."""

from types import SimpleNamespace

import pytest
from support.folder import Folder, repository

from memkb.env.paths import find_repo
from memkb.store.git import Commit, Git, GitError, LockedError, UntrustedRepositoryError

ODD_PATH = 'a "b"\\c\nd é.md'


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_commits_are_built_and_read_back(tmp_path, hashes):
    Folder(tmp_path).git("init", "-q", f"--object-format={hashes}", "new")
    git = Git(find_repo(str(tmp_path / "new")))
    author = "Ann <ann@example.com> 1700000000 +0100"
    tip = git.build(
        "",
        [
            Commit("One", {ODD_PATH: b"1\n\n", "empty": b""}, author),
            Commit("Two", {ODD_PATH: None, "stored": git.store(b"2")}),
        ],
    )
    one, two = git.log(tip, "--")
    assert (one.message, one.author, two.parents) == ("One\n", author, [one.sha])
    odd, empty = one.changes[ODD_PATH].new, one.changes["empty"].new
    assert two.changes[ODD_PATH] == (odd, None)
    assert git.diff(one.sha, tip) == two.changes
    assert git.read([empty, odd, empty]) == {empty: b"", odd: b"1\n\n"}
    assert git.tree(tip).keys() == {"empty", "stored"}
    assert git.is_ancestor(one.sha, tip)
    assert not git.is_ancestor(tip, one.sha)
    assert git.run("for-each-ref") == ""


def test_a_commit_that_is_not_there_is_no_ancestor_and_cannot_be_read(git):
    assert not git.is_ancestor("1" * 40, git.resolve("HEAD"))
    assert not git.is_ancestor("", git.resolve("HEAD"))
    with pytest.raises(GitError, match="git fsck"):
        git.read(["1" * 40])


def test_a_link_is_no_file_of_a_tree(app, git):
    (app.path / "link").symlink_to("app.py")
    app.git("add", "link")
    assert git.tree(app.git("write-tree")).keys() == {"app.py"}


def test_within_a_git_hook_of_another_repository_the_own_one_is_used(git, tmp_path, monkeypatch):
    own = git.build("", [Commit("Only here", {})])
    other = repository(tmp_path / "other").path
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other))
    assert git.resolve(own) == own
    assert git.is_ancestor(own, git.build(own, [Commit("Next", {})]))


def test_a_lock_is_waited_for_and_no_other_failure(app, git, monkeypatch):
    tip = git.resolve("HEAD")
    lock = app.write(".git/refs/heads/side.lock", "")
    app.git("config", "core.filesRefLockTimeout", "0")
    with pytest.raises(LockedError):
        git.run("branch", "side")
    waits = []
    clock = SimpleNamespace(sleep=lambda seconds: (waits.append(seconds), lock.unlink()))
    monkeypatch.setattr("memkb.store.git.time", clock)
    git.move("refs/heads/side", tip, "")
    with pytest.raises(GitError, match="already exists"):
        git.move("refs/heads/side", tip, "")
    assert len(waits) == 1


def test_another_users_repository_is_refused_and_not_taken_for_empty(git, monkeypatch):
    assert git.resolve("no-such-branch") == ""
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(UntrustedRepositoryError, match=r"safe\.directory"):
        git.resolve("HEAD")


def test_a_path_is_never_taken_for_a_pattern(git):
    tip = git.build("", [Commit("Add", {"kb*/a": b"a", "kb2/a": b"a"})])
    [commit] = git.log(tip, "--", "kb*")
    assert commit.changes.keys() == {"kb*/a"}
