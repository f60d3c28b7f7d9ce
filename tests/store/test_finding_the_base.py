"""A base and its project are found from worktrees, monorepos and copies, whatever the remote is."""

import shutil

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, repository

BAD = t.PODS[0][0]


@pytest.mark.parametrize("review", ["pr", "local"])
def test_a_worktree_older_than_the_base_has_its_lessons(shop, tmp_path, review):
    shop.learn(*t.PODS, approve=True)
    shop.memkb("init", "--review", review)
    shop.git(
        "worktree",
        "add",
        "-q",
        "--detach",
        "../old",
        shop.git("rev-list", "--max-parents=0", "HEAD"),
    )
    old = Folder(tmp_path / "old")
    assert old.denial(BAD)
    [diff] = old.learn(*t.DIFF, name="two")["lessons"]
    assert shop.ids("proposed") == [diff["id"]]
    assert diff["base"] == str(old.path / "kb")
    assert ("older than the base" in old.error("approve", "--all", status=None)) == (
        review == "local"
    )


def test_a_base_in_a_part_of_a_monorepo_is_found(tmp_path):
    top = repository(tmp_path / "top")
    Folder(top.path / "web").memkb("init", "kb")
    for number, folder in enumerate((Folder(top.path / "web/src"), top)):
        [lesson] = folder.learn(*(t.PODS, t.DIFF)[number], name=f"s{number}", approve=True)[
            "lessons"
        ]
        assert lesson["base"] == str(top.path / "web/kb")
    top.git("clone", "-q", ".", "../clone")
    Folder(tmp_path / "clone").git("remote", "set-url", "origin", "git@github.com:acme/shop.git")
    assert Folder(tmp_path / "clone").denial(BAD)


def test_a_project_keeps_its_lessons_when_its_remote_changes(tmp_path):
    app = repository(tmp_path / "app", remote="")
    app.learn(*t.PODS, approve=True)
    for number, verb in enumerate(("add", "set-url")):
        app.git("remote", verb, "origin", f"git@github.com:acme/name{number}.git")
        assert app.denial(BAD, session=verb)
        assert len(app.ids()) == 1


def test_a_short_name_for_a_remote_is_the_url_that_git_makes_of_it(tmp_path):
    app = repository(tmp_path / "app", remote="gh:acme/shop")
    app.git("config", "--global", "url.git@github.com:.insteadOf", "gh:")
    assert app.kb.project == KEY


@pytest.mark.parametrize(("name", "is_ours"), [("my shop-fix", True), ("another", False)])
def test_a_session_in_a_removed_worktree_is_its_repositorys(shop, tmp_path, name, is_ours):
    shop.git("worktree", "add", "-q", "--detach", tmp_path / name)
    path = Folder(tmp_path / name).transcript(*t.PODS)
    shop.git("worktree", "remove", tmp_path / name)
    assert (shop.json("ingest", path)["lessons"][0]["project"] == KEY) == is_ours


def test_init_stays_out_of_a_home_that_is_a_repository(home):
    dotfiles = repository(home)
    Folder(home / "plain").memkb("init")
    assert (home / "plain/kb/memkb.toml").exists()
    assert dotfiles.git("rev-list", "--count", "HEAD") == "1"
    assert "Made" in dotfiles.memkb("init", home / ".cache/memkb-trial")


def test_init_changes_the_review_of_a_base_only_when_told_to(shop):
    assert [shop.json("init", *flags)["review"] for flags in (["--review", "pr"], [])] == [
        "pr",
        "pr",
    ]
    assert shop.git("status", "--porcelain") == ""


def test_a_copy_of_a_repository_watches_its_own_files(taught, tmp_path):
    copy = Folder(shutil.copytree(taught.path, tmp_path / "copy"))
    (copy.path / f"kb/lessons/{taught.id}.md").unlink()
    assert copy.denial(BAD) == ""
    assert taught.denial(BAD)
