"""The plugin and marketplace files of this repository, made from what `install` uses.

`make generate` writes them, and a test fails if they are out of date.
"""

import json
from pathlib import Path

from memkb import __version__, clients
from memkb.clients.protocol import Client
from memkb.install import targets
from memkb.install.settings import SettingsFile
from memkb.util.types import Json

_ABOUT = "Stops coding agents from repeating failures. Needs the memkb command on PATH."
_AUTHOR = {"name": "The memkb authors"}
_MANIFEST = {
    "name": "memkb",
    "version": __version__,
    "description": _ABOUT,
    "author": _AUTHOR,
    "license": "MIT",
}
_MARKETPLACE = {
    "name": "memkb",
    "owner": _AUTHOR,
    "metadata": {"description": _ABOUT},
    "plugins": [{"name": "memkb", "source": "./plugin", "description": _ABOUT}],
}


def _with_plugins() -> list[Client]:
    return [client for client in clients.everyone() if client.plugin_folder]


def is_its_folder(folder: str) -> bool:
    """Is this a copy of the plugin, in which some clients start its MCP server?"""
    marks = (_with_plugins()[0].plugin_folder, f"skills/{targets.SKILLS[0]}")
    return all(Path(folder, mark).exists() for mark in marks)


def _hooks(client: Client) -> Json:
    file = SettingsFile(Path("hooks.json"), b"")
    file.add(targets.hook_entries(client.name, "memkb-hook", more_events=client.plugin_events))
    return file.snapshot()


def _documents(client: Client, is_first: bool) -> dict[str, Json]:
    """One client's JSON files, by their paths from the repository's root."""
    # The first client's files have the usual names, under which one with no manifest finds them.
    hooks = "hooks/hooks.json"
    servers = ".mcp.json"
    manifest = dict(_MANIFEST)
    if not is_first:
        hooks = f"hooks/{client.name}.json"
        servers = f"{client.name}-mcp.json"
        manifest |= {"hooks": f"./{hooks}", "mcpServers": f"./{servers}", "skills": "./skills"}
    documents: dict[str, Json] = {
        f"plugin/{client.plugin_folder}/plugin.json": manifest,
        f"plugin/{hooks}": _hooks(client),
        f"plugin/{servers}": {"mcpServers": {"memkb": client.mcp_entry("memkb")}},
    }
    if client.has_marketplace:
        documents[f"{client.plugin_folder}/marketplace.json"] = _MARKETPLACE
    return documents


def files() -> dict[str, str]:
    """The text of each generated file, by its path from the repository's root."""
    skills = targets.skill_files(Path("plugin/skills"))
    found = {path.as_posix(): text for path, text in skills.items()}
    for number, client in enumerate(_with_plugins()):
        for path, document in _documents(client, is_first=number == 0).items():
            found[path] = json.dumps(document, indent=2) + "\n"
    return found
