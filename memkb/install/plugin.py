"""The plugin and marketplace files of this repository, made from what `install` uses.

`make generate` writes them, and a test fails if they are out of date.
"""

import json
from pathlib import Path
from typing import Any

from memkb import __version__, clients
from memkb.install import targets
from memkb.install.settings import SettingsFile

_ABOUT = "Stops coding agents from repeating failures. Needs the memkb command on PATH."


def _hooks(client: str, extra: dict[str, Any] | None = None) -> str:
    file = SettingsFile(Path("hooks.json"), b"")
    file.add(targets.hook_entries(client, "memkb-hook"))
    file.content["hooks"] |= extra or {}
    return file.dump().decode()


def _servers(client: str) -> dict[str, Any]:
    return {"mcpServers": {"memkb": clients.get(client).mcp_entry("memkb")}}


def is_its_folder(folder: str) -> bool:
    """Is this a copy of the plugin, in which some clients start its MCP server?"""
    marks = (".claude-plugin/plugin.json", f"skills/{targets.SKILLS[0]}")
    return all(Path(folder, mark).exists() for mark in marks)


def files() -> dict[str, str]:
    """Claude Code and Copilot share one hooks file; `memkb-hook` tells them apart by payload."""
    manifest = {
        "name": "memkb",
        "version": __version__,
        "description": _ABOUT,
        "author": {"name": "The memkb authors"},
        "license": "MIT",
    }
    listing = [{"name": "memkb", "source": "./plugin", "description": _ABOUT}]
    market = {
        "name": "memkb",
        "owner": manifest["author"],
        "metadata": {"description": _ABOUT},
        "plugins": listing,
    }
    documents = {
        ".claude-plugin/marketplace.json": market,
        ".cursor-plugin/marketplace.json": market,
        "plugin/.claude-plugin/plugin.json": manifest,
        "plugin/.cursor-plugin/plugin.json": manifest
        | {"hooks": "./hooks/cursor.json", "mcpServers": "./cursor-mcp.json"},
        "plugin/.codex-plugin/plugin.json": manifest
        | {"hooks": "./hooks/codex.json", "mcpServers": "./.mcp.json", "skills": "./skills"},
        "plugin/.mcp.json": _servers("claude-code"),
        "plugin/cursor-mcp.json": _servers("cursor"),
    }
    compacting = {
        "PreCompact": targets.hook_entries("claude-code", "memkb-hook")["hooks", "Stop"]
    }  # Copilot's only sign
    return {
        **{path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()},
        **{
            path.as_posix(): text
            for path, text in targets.skill_files(Path("plugin/skills")).items()
        },
        "plugin/hooks/hooks.json": _hooks("claude-code", compacting),
        "plugin/hooks/codex.json": _hooks("codex"),
        "plugin/hooks/cursor.json": _hooks("cursor"),
    }
