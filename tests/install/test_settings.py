"""Editing one settings file."""

import json
from pathlib import Path

import pytest

from memkb.errors import MemkbError
from memkb.install.settings import SettingsFile

OURS = {"type": "command", "command": "memkb-hook gemini"}
THEIRS = {"type": "command", "command": "fmt"}
ENTRIES = {("hooks", "Stop"): [{"hooks": [OURS]}]}


def opened(content):
    return SettingsFile(Path("settings.json"), json.dumps(content).encode())


def test_a_users_hook_inside_memkbs_group_survives():
    file = opened({"hooks": {"Stop": [{"hooks": [OURS, THEIRS]}]}})
    file.remove(ENTRIES, None)
    assert file.snapshot() == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_a_hook_that_is_up_to_date_keeps_its_place():
    content = {"hooks": {"Stop": [{"hooks": [OURS]}, {"hooks": [THEIRS]}]}}
    file = opened(content)
    assert file.add(ENTRIES) == []
    assert file.snapshot() == content


def test_an_empty_list_of_the_users_stays():
    file = opened({"hooks": {"Stop": []}})
    file.remove(ENTRIES, file.add(ENTRIES))
    assert file.dump() == b'{"hooks": {"Stop": []}}'


@pytest.mark.parametrize("content", [[], {"hooks": []}, {"hooks": {"Stop": {}}}])
def test_settings_of_another_shape_are_refused(content):
    with pytest.raises(MemkbError, match=r"something unexpected at hooks\.Stop"):
        opened(content).add(ENTRIES)


def test_a_server_that_the_user_starts_through_a_wrapper_is_theirs():
    content = {"servers": {"memkb": {"command": "my-wrapper", "args": ["mcp"]}}}
    file = opened(content)
    file.add({("servers", "memkb"): {"command": "memkb", "args": ["mcp"]}})
    assert file.snapshot() == content
