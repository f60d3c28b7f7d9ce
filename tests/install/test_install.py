"""`install` adds only memkb's entries, and `uninstall` takes exactly those out."""

import json
import stat
import tomllib

import pytest
from support import transcripts as t
from support.folder import BIN, Folder, repository, state

from memkb import clients, install
from memkb.errors import MemkbError

OWN = {
    "model": "x",
    "permissions": {"deny": ["Read(.env)"]},
    "hooks": {
        "Notification": [],
        "PostToolUse": [{"hooks": [{"type": "command", "command": "fmt"}]}],
    },
}


def files(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".local" not in path.parts
    }


def test_install_keeps_the_rest_repeats_cleanly_and_uninstall_restores(home):
    user = Folder(home)
    settings = user.write(".claude/settings.json", json.dumps(OWN, indent=4).replace("\n", "\r\n"))
    codex = user.write(".codex/config.toml", '# mine\nmodel = "x"\n')
    before = files(home)
    assert user.json("install", "--dry-run", *clients.CLIENTS)["changes"] and files(home) == before
    user.memkb("install", *clients.CLIENTS)
    now = json.loads(settings.read_text())
    assert (
        now["permissions"] == OWN["permissions"]
        and now["hooks"]["PostToolUse"][0] == OWN["hooks"]["PostToolUse"][0]
    )
    assert tomllib.loads(codex.read_text())["mcp_servers"]["memkb"]["args"] == ["mcp"]
    assert user.json("install", *clients.CLIENTS)["changes"] == []
    user.memkb("uninstall")
    assert files(home) == before and not (home / ".gemini").exists()


def test_a_file_that_cannot_be_parsed_stops_everything(home):
    user = Folder(home)
    user.write(".gemini/settings.json", '{\n "model": "x",\n}')
    before = files(home)
    assert (
        "settings.json:" in user.error("install", "claude-code", "gemini") and files(home) == before
    )


def test_the_users_own_server_entry_and_skill_are_left_alone(home):
    user = Folder(home)
    user.write(
        ".claude.json", '{"mcpServers": {"memkb": {"command": "uvx", "args": ["memkb", "mcp"]}}}'
    )
    user.write(".claude/skills/memkb-recall/SKILL.md", "Mine.")
    before = files(home)
    for command in ("install", "uninstall"):
        user.memkb(command, "claude-code")
        assert before.items() <= files(home).items()


def test_tracked_settings_are_portable_and_do_nothing_without_memkb(shop):
    shop.memkb("install", "--level", "project", *clients.CLIENTS)
    assert not any(
        str(BIN).encode() in data
        for path, data in files(shop.path).items()
        if ".git/" not in str(path)
    )
    [entry] = json.loads((shop.path / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    line = entry["hooks"][0]["command"]
    done = shop.run("/bin/sh", "-c", line, PATH="/nonexistent")
    assert done.stdout + done.stderr == ""
    shop.memkb("uninstall", "--level", "project", "claude-code")
    assert (shop.path / ".mcp.json").exists()  # Copilot still uses it
    shop.memkb("uninstall", "--level", "project")
    assert shop.git("status", "--porcelain") == ""


def test_the_entries_of_an_earlier_release_are_replaced(home):
    user, line = Folder(home), "/old/memkb-hook cursor stop 2>/dev/null || true"
    hooks = user.write(".cursor/hooks.json", json.dumps({"hooks": {"stop": [{"command": line}]}}))
    server = {"command": "/old/memkb", "args": ["mcp"]}
    servers = user.write(".cursor/mcp.json", json.dumps({"mcpServers": {"memkb": server}}))
    user.memkb("install", "cursor")
    assert "/old/" not in hooks.read_text() + servers.read_text()
    assert "${workspaceFolder}" in json.loads(servers.read_text())["mcpServers"]["memkb"]["args"]
    user.memkb("uninstall", "cursor")
    assert "memkb" not in hooks.read_text()


def test_start_fills_the_personal_base_and_touches_no_repository(shop, home, tmp_path):
    other = repository(tmp_path / "other", "git@github.com:acme/other.git")
    for n, (app, calls) in enumerate([(shop, t.PODS), (shop, t.PODS), (other, t.SUDO)], 1):
        Folder(home).write(
            f".claude/projects/p/{n}.jsonl",
            t.claude(calls, cwd=str(app.path), session=str(n), day=n),
        )
    refs = shop.git("for-each-ref")
    shown = shop.json("start")
    assert [(each["seen"], each["stopped"]) for each in shown["lessons"]] == [(2, 2), (1, None)]
    assert shown["approved"] == shown["changes"] == []
    assert len(shop.json("start", "--yes")["approved"]) == 1
    assert "memkb-hook" in (home / ".claude/settings.json").read_text()
    assert shop.denial(t.PODS[0][0]) and not other.denial(t.PODS[0][0])
    assert (
        shop.git("for-each-ref") == refs
        and shop.git("status", "--porcelain") == other.git("status", "--porcelain") == ""
    )


def test_settings_keep_their_mode_and_stay_a_link(home):
    real = Folder(home).write("dotfiles/settings.json", "{}")
    real.chmod(0o600)
    link = home / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    install.install(["gemini"], None, dry_run=False)
    assert link.is_symlink() and "memkb-hook" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_teammate_can_uninstall_without_the_record_of_the_install(tmp_path):
    project = tmp_path / "app"
    install.install(["copilot"], project, dry_run=False)
    state("installed.json").unlink()
    install.uninstall(["copilot"], project, dry_run=False)
    assert files(project) == {}


def test_an_unknown_client_is_refused():
    with pytest.raises(MemkbError, match="knows no client nobody"):
        install.install(["nobody"], None, dry_run=True)


def test_an_empty_file_of_the_users_is_not_deleted(home):
    settings = Folder(home).write(".gemini/settings.json", "{}\n")
    install.install(["gemini"], None, dry_run=False)
    install.uninstall(["gemini"], None, dry_run=False)
    assert settings.read_text() == "{}\n"


def test_uninstall_says_that_a_projects_hooks_remain(shop):
    shop.memkb("install", "codex", "--level", "project")
    assert "--level project" in shop.memkb("uninstall")
    shop.memkb("uninstall", "--level", "project")
    assert "--level project" not in shop.memkb("uninstall")
