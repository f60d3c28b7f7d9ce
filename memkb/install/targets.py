"""What each client needs: hooks, an MCP entry and skills, and the files that they go in."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memkb.install.settings import Keys
from memkb.store.setup import template
from memkb.transcripts.discover import client_home
from memkb.util.types import Json

SKILLS = ("memkb-recall", "memkb-record")
PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "copilot": "copilot",
    "cursor": "cursor-agent",
    "gemini": "gemini",
    "pi": "pi",
    "opencode": "opencode",
}
# Each event, with the matcher of a tool event.
_EVENTS = {
    "claude-code": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash|PowerShell",
        "PostToolUse": "Bash|PowerShell",
        "PostToolUseFailure": "Bash|PowerShell",
        "Stop": "",
    },
    "codex": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": "Bash",
        "Stop": "",
    },
    "copilot": {
        "sessionStart": "",
        "userPromptSubmitted": "",
        "preToolUse": "bash|powershell",
        "postToolUse": "bash|powershell",
        "preCompact": "",
        "agentStop": "",
    },
    "cursor": {
        "sessionStart": "",
        "beforeShellExecution": "",
        "postToolUse": "Shell",
        "postToolUseFailure": "Shell",
        "preCompact": "",
        "stop": "",
    },
    "gemini": {
        "SessionStart": "",
        "BeforeAgent": "",
        "BeforeTool": "run_shell_command",
        "AfterTool": "run_shell_command",
        "AfterAgent": "",
    },
}


@dataclass
class Target:
    settings: dict[Path, dict[Keys, Any]] = field(default_factory=dict)  # entries among the user's
    files: dict[Path, str] = field(default_factory=dict)  # all memkb's


def program(name: str, portable: bool) -> str:
    """This installation's script, or for a tracked file just its name."""
    folders = os.pathsep.join(
        [os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    )
    found = None if portable else shutil.which(name, path=folders.lstrip(os.pathsep))
    return os.path.abspath(found) if found else name


def command(hook: str, client: str, event: str, powershell: bool = False) -> str:
    """A shell line that succeeds whatever happens, as a failing hook can block every command."""
    arguments = f"{client} {event}" if client in ("copilot", "cursor") else client
    fallback = """echo '{"permission": "allow"}'""" if event == "beforeShellExecution" else "true"
    if powershell:
        quoted = hook.replace("'", "''")
        return f"try {{ & '{quoted}' {arguments} }} catch {{ {fallback.removeprefix('true')} }}; exit 0"
    return f"{shlex.quote(hook)} {arguments} 2>/dev/null || {fallback}"


def hook_entries(client: str, hook: str, windows: bool = False) -> dict[Keys, Any]:
    entries: dict[Keys, Any] = {("version",): 1} if client in ("copilot", "cursor") else {}
    for event, matcher in _EVENTS[client].items():
        line = command(
            hook, client, event, windows and client not in ("claude-code", "copilot")
        )  # Git Bash
        entry: Json = {"matcher": matcher} if matcher else {}
        if client == "copilot":
            entry |= {
                "type": "command",
                "bash": line,
                "powershell": command(hook, client, event, True),
                "timeoutSec": 10,
            }
        elif client == "cursor":
            entry |= {"command": line, "timeout": 10}
        else:
            entry["hooks"] = [
                {
                    "type": "command",
                    "command": line,
                    "timeout": 10_000 if client == "gemini" else 10,
                }
            ]
        entries["hooks", event] = [entry]
    return entries


def home_of(client: str) -> Path:
    return {
        "claude-code": client_home("CLAUDE_CONFIG_DIR", ".claude"),
        "codex": client_home("CODEX_HOME", ".codex"),
        "copilot": client_home("COPILOT_HOME", ".copilot"),
        "cursor": Path.home() / ".cursor",
        "gemini": client_home("GEMINI_CLI_HOME", "") / ".gemini",
        "pi": client_home("PI_CODING_AGENT_DIR", ".pi/agent"),
        "opencode": client_home("XDG_CONFIG_HOME", ".config") / "opencode",
    }[client]


def skill_files(folder: Path) -> dict[Path, str]:
    return {folder / name / "SKILL.md": template(f"skills/{name}/SKILL.md") for name in SKILLS}


def target(client: str, root: Path | None) -> Target:
    """For the project at `root`, or for the user."""
    hook, server = program("memkb-hook", bool(root)), program("memkb", bool(root))
    folder = {"claude-code": ".claude", "copilot": ".github"}.get(client, f".{client}")
    home = root / folder if root else home_of(client)
    claude_state = (
        home / ".claude.json"
        if os.environ.get("CLAUDE_CONFIG_DIR")
        else Path.home() / ".claude.json"
    )
    hooks_file, mcp_file = {
        "claude-code": ("settings.json", root / ".mcp.json" if root else claude_state),
        "codex": ("hooks.json", home / "config.toml"),
        "copilot": ("hooks/memkb.json", root / ".mcp.json" if root else home / "mcp-config.json"),
        "cursor": ("hooks.json", home / "mcp.json"),
        "gemini": ("settings.json", home / "settings.json"),
        "pi": ("extensions/memkb.ts", home / "mcp.json"),
        "opencode": ("plugins/memkb.js", (root or home) / "opencode.json"),
    }[client]
    found = Target(files=skill_files(home / "skills"))
    if client in _EVENTS:
        found.settings[home / hooks_file] = hook_entries(client, hook, os.name == "nt" and not root)
    else:
        script = template("ask.js").replace("@CLIENT@", client).replace("@HOOK@", json.dumps(hook))
        found.files[home / hooks_file] = script + template(f"{client}.js")
    entry: Json = {"command": server, "args": ["mcp"]} | (
        {"exposure": "direct"} if client == "pi" else {}
    )
    if client == "opencode":
        entry = {"type": "local", "command": [server, "mcp"]}
    section = {"codex": "mcp_servers", "opencode": "mcp"}.get(client, "mcpServers")
    found.settings.setdefault(mcp_file, {})[section, "memkb"] = entry
    return found
