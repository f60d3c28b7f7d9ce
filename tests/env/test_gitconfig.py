"""Remotes come from git, which is asked only when the config has changed."""

from pathlib import Path
from unittest import mock

import pytest
from support.folder import repository, state

from memkb.env import answers, paths, project

URL = "git@github.com:acme/shop.git"


@pytest.fixture
def app(tmp_path):
    state().mkdir(parents=True)
    return repository(tmp_path / "app", commit=False)


def remotes(folder):
    return project.remotes(paths.find_repo(str(folder.path)))


def test_origin_comes_first_with_the_url_that_git_fetches_from(app):
    config = '[Remote "a.b"]\nURL = /a ; a comment\n[remote "origin"]\nurl = /b\nurl = /c\n'
    app.write(".git/config", config)
    assert list(remotes(app).items()) == [("origin", "/b"), ("a.b", "/a")]


def test_git_is_asked_once_for_each_change(app):
    with mock.patch.object(answers, "ask_git", wraps=answers.ask_git) as asked:
        assert remotes(app) == remotes(app) == {"origin": URL}
        app.git("remote", "remove", "origin")
        assert remotes(app) == remotes(app) == {}
    assert asked.call_count == 2


@pytest.mark.parametrize("key", ["include.path", "includeIf.gitdir:app/.path"])
def test_an_included_file_counts_from_when_it_is_written(app, home, key):
    app.git("config", key, "~/more")
    assert remotes(app) == {"origin": URL}
    (home / "more").write_text('[remote "backup"]\nurl = /backup\n')
    assert remotes(app) == {"origin": URL, "backup": "/backup"}


def test_no_credentials_are_kept(app):
    app.git("remote", "set-url", "origin", "https://me:x7Kp2@git.test/shop?token=x7Kp2")
    assert remotes(app) == {"origin": "https://git.test/shop"}
    [kept] = Path(paths.user_dir("cache", "remotes")).iterdir()
    assert "x7Kp2" not in kept.read_text()


def test_without_git_the_last_answer_stands_but_is_not_kept_as_new(app):
    remotes(app)
    app.git("remote", "set-url", "origin", "/new")
    with app.entered(PATH=""):
        assert remotes(app) == {"origin": URL}
    assert remotes(app) == {"origin": "/new"}


def test_nothing_is_written_for_a_new_user_until_memkb_has_other_records(app):
    state().rmdir()
    cache = Path(paths.user_dir("cache"))
    remotes(app)
    assert not cache.exists()
    state().mkdir()
    with mock.patch.object(answers, "ask_git", side_effect=AssertionError):
        assert remotes(app) == {"origin": URL}
    assert cache.exists()
