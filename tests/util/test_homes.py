"""Whose home folder becomes a tilde."""

import pytest

from memkb.util.homes import SETTLED, user_at, without_homes
from memkb.util.redact import redact


@pytest.mark.parametrize(
    "folder",
    [
        "/home/ann",
        "/Users/ann.lee",
        "C:\\Users\\ann",
        "C:\\\\Users\\\\ann",
        "/mnt/c/Users/ann",
        "/c/Users/ann",
        "/root",
    ],
)
def test_home_folders_become_a_tilde(folder):
    assert redact(f"cd {folder}/shop && ls '{folder}'") == "cd ~/shop && ls '~'"


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("Ann", "ls ~ /home/bob /root -w /root"),
        ("root", "ls /home/ann /home/bob ~ -w /root"),
        (None, "ls ~ ~ ~ -w /root"),
        (SETTLED, "ls /home/ann /home/bob /root -w /root"),
    ],
)
def test_only_the_users_own_home_goes_if_the_user_is_known(user, expected):
    assert without_homes("ls /home/ann /home/bob /root -w /root", user) == expected


def test_a_folder_tells_its_user():
    assert [user_at(path) for path in ("/Users/ann/a", "/root", "/srv")] == ["ann", "root", None]
