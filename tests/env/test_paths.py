"""The user's folders, and names that are stored and so must never change."""

import os
import sys

import pytest

from memkb.env import paths


def test_a_relative_xdg_folder_is_ignored(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    monkeypatch.setenv("XDG_CACHE_HOME", "/elsewhere")
    assert paths.user_dir("state", "a") == str(home / ".local/state/memkb/a")
    assert paths.user_dir("cache") == "/elsewhere/memkb"


def test_a_file_name_is_safe_and_stable():
    assert paths.file_name("123456789") == "123456789-cbf43926"
    assert paths.file_name("../é/a b").startswith("a-b-")


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "place/folder").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        paths.write_atomic(tmp_path / "place/folder", b"text")
    assert os.listdir(tmp_path / "place") == ["folder"]
