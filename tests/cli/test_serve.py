"""`memkb mcp`: which project a server answers for."""

import shutil
from unittest import mock

import pytest
from support.folder import KEY, ROOT, Folder, repository

from memkb import MemkbError


def opened(folder, *words, project="", **env):
    """The base that `memkb mcp`, started in a folder, opens for a request."""
    with mock.patch("memkb.mcp.server") as server:
        folder.memkb("mcp", *words, **env)
    [open_kb] = server.call_args.args
    with folder.entered(**env):
        return open_kb(None, project, True)


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (("--folder", "${workspaceFolder}"), {}, "No project is open"),
        ((), {"project": "github.com/acme/blog"}, f"answers for {KEY}"),
        ((), {"MEMKB_DISABLE": "1"}, "turned off"),
    ],
)
def test_a_request_is_refused(shop, words, options, message):
    with pytest.raises(MemkbError, match=message):
        opened(shop, *words, **options)


def test_a_server_that_starts_in_the_plugin_never_records_there(shop, home, tmp_path):
    clone = repository(tmp_path / "memkb", "git@github.com:acme/memkb.git")
    clone.kb.init()
    plugin = Folder(shutil.copytree(ROOT / "plugin", clone.path / "plugin"))
    with pytest.raises(MemkbError, match="plugin's folder"):
        opened(plugin)
    Folder(home).write(".copilot/session-state/s1/workspace.yaml", f"id: s1\ncwd: {shop.path}\n")
    assert opened(plugin, COPILOT_AGENT_SESSION_ID="s1").project == KEY
