"""Every hook command that memkb writes, through each shell and transport that its client uses."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import transcripts as t
from support.folder import ROOT, Folder

from memkb import clients
from memkb.clients.scripted import ScriptedClient
from memkb.install import targets

PAYLOAD = json.dumps({"command": "echo $HOME `é` \\ 商"}, ensure_ascii=False)
WITH_COMMANDS = [each.name for each in clients.everyone() if not isinstance(each, ScriptedClient)]
PLUGIN_FILES = {"hooks.json": "claude-code", "codex.json": "codex", "cursor.json": "cursor"}
POSIX_KEYS, POWERSHELL_KEYS = ("bash", "command"), ("powershell", "commandWindows", "command")


def lines_in(entries, keys):
    """Of each entry in some settings, the line that a shell gets."""
    hooks = [hook for listed in entries for entry in listed for hook in entry.get("hooks", [entry])]
    return sorted({next(hook[key] for key in keys if key in hook) for hook in hooks})


def written(name, hook, is_posix_only=False):
    entries = targets.hook_entries(name, str(hook), is_posix_only)
    return [listed for keys, listed in entries.items() if keys[0] == "hooks"]


def tracked(name):
    """What a project's settings hold, and what the plugin does."""
    files = [file for file, client in PLUGIN_FILES.items() if client == name]
    documents = [json.loads((ROOT / "plugin/hooks" / file).read_text()) for file in files]
    return written(name, "memkb-hook") + [v for each in documents for v in each["hooks"].values()]


def programs(folder):
    """The real front, and a hook that answers with what it was given."""
    hook = Folder(folder).write("memkb-hook", '#!/bin/sh\nprintf "%s " "$1"\n/bin/cat\n')
    hook.chmod(0o755)
    shutil.copy(ROOT / "bin/memkb-front", folder)
    return hook


def sh_stdin(line, shell):
    return [shell, "-c", line], PAYLOAD


def sh_here_document(line, shell):
    return [shell, "-c", f"{line} <<'CURSOR_HOOK_EOF'\n{PAYLOAD}\nCURSOR_HOOK_EOF"], ""


def powershell_stdin(line, shell):
    return [shell, "-NoProfile", "-NonInteractive", "-Command", line], PAYLOAD


def powershell_pipe(line, shell):
    return powershell_stdin(f"'{PAYLOAD}' | & {{ $input | {line} }}", shell)[0], ""


def powershell_here_string(line, shell):
    return powershell_stdin(f"@'\n{PAYLOAD}\n'@ | & {line}", shell)[0], ""


def check(lines, transport, shell, name, path, is_there):
    assert lines
    expected = [f"{name} {PAYLOAD}"] if is_there else ["", clients.get(name).silence]
    for line in lines:
        command, stdin = transport(line, shell)
        env = os.environ | {
            "PATH": f"{path}:/usr/bin:/bin",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        }
        done = subprocess.run(command, input=stdin, env=env, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, ""), line
        assert done.stdout.strip() in expected, line


def check_everywhere(name, transport, shell, keys, folder):
    hook = programs(folder / "My Tools (x86)" / "it's here")
    own = lines_in(written(name, hook, is_posix_only=keys == POSIX_KEYS), keys)
    shared = lines_in(tracked(name), keys)
    if keys == POWERSHELL_KEYS:  # it is slow to start, and the lines differ only in the event
        own, shared = own[:1], shared[:1] + shared[-1:]
    check(own + shared, transport, shell, name, hook.parent, is_there=True)
    shutil.rmtree(hook.parent)
    check(own + shared, transport, shell, name, hook.parent, is_there=False)


def transports(usual, *of_cursor):
    """Cursor also runs Claude Code's hooks."""
    pairs = [(name, usual) for name in WITH_COMMANDS]
    return pairs + [(name, each) for name in ("cursor", "claude-code") for each in of_cursor]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(("name", "transport"), transports(sh_stdin, sh_here_document))
def test_in_a_posix_shell(name, transport, shell, tmp_path):
    check_everywhere(name, transport, shutil.which(shell), POSIX_KEYS, tmp_path)


@pytest.mark.tools
@pytest.mark.parametrize(("name", "transport"), transports(sh_stdin, sh_here_document))
def test_in_zsh(name, transport, tmp_path):
    check_everywhere(name, transport, Path(os.environ["TEST_TOOLS"], "zsh"), POSIX_KEYS, tmp_path)


@pytest.mark.tools
@pytest.mark.parametrize(
    ("name", "transport"), transports(powershell_stdin, powershell_pipe, powershell_here_string)
)
def test_in_powershell(name, transport, tmp_path):
    pwsh = Path(os.environ["TEST_TOOLS"], "pwsh")
    check_everywhere(name, transport, pwsh, POWERSHELL_KEYS, tmp_path)


@pytest.mark.tools
def test_the_real_hook_denies_under_powershell(taught):
    [line] = lines_in(
        [targets.hook_entries("claude-code", "memkb-hook")["hooks", "PreToolUse"]], POWERSHELL_KEYS
    )
    payload = json.dumps({"hook_event_name": "PreToolUse", "tool_input": {"command": t.PODS[0][0]}})
    command, _ = powershell_stdin(line, Path(os.environ["TEST_TOOLS"], "pwsh"))
    done = taught.run(*command, stdin=payload, DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize("name", ["claude-code", "cursor", "gemini"])
def test_a_users_own_line_on_windows_also_runs_in_git_bash(name, tmp_path):
    hook = programs(tmp_path / "it's Program Files")
    check(
        lines_in(written(name, hook), POSIX_KEYS),
        sh_stdin,
        shutil.which("bash"),
        name,
        hook.parent,
        True,
    )
