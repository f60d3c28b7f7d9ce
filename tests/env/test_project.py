"""Project keys, which must be the same everywhere and for good."""

import os
import shutil

import pytest
from support.folder import KEY, repository

from memkb.env import paths, project


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://u:p@github.com/Acme/shop",
        "ssh://git@github.com:22/acme/shop.git/",
    ],
)
def test_every_spelling_of_a_remote_is_one_key(url):
    assert project.normalise_remote(url) == KEY


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("/srv/a:b.git", "/srv/a:b"),
        ("file:///home/ann/Shop.git", "~/Shop"),
        ("D:\\shop", "D:/shop"),
    ],
)
def test_a_remote_that_is_a_folder_has_its_path_as_key(url, key):
    assert project.normalise_remote(url) == key


def test_a_kept_key_outlasts_a_new_remote_and_the_folder(tmp_path):
    app = repository(tmp_path / "app")
    project.keep_key(str(app.path))
    app.git("remote", "set-url", "origin", "git@github.com:acme/renamed.git")
    assert project.project_key(str(app.path)) == KEY
    shutil.rmtree(app.path)
    assert project.kept_key_of_removed(str(app.path / "src")) == KEY


def short_name(app):
    app.git("config", "url.git@github.com:.insteadOf", "gh:")
    app.git("remote", "add", "origin", "gh:acme/shop")
    return KEY, "gh/acme/shop"


def included_file(app):
    app.write(".git/more", f'[remote "origin"]\nurl = https://{KEY}\n')
    app.git("config", "include.path", "more")
    return KEY, app.git("rev-parse", "HEAD")[:16]


def backslashes(app):
    app.git("remote", "add", "origin", "D:\\shop")
    return "D:/shop", "D://shop"


@pytest.mark.parametrize("add_remote", [short_name, included_file, backslashes])
def test_a_remote_is_read_as_git_reads_it_unless_another_key_has_a_history(tmp_path, add_remote):
    app = repository(tmp_path / "app", remote="")
    key, earlier_key = add_remote(app)
    assert project.project_key(str(app.path)) == key
    os.makedirs(paths.history_dir(earlier_key))
    assert project.project_key(str(app.path)) == earlier_key
