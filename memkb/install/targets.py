"""What each client needs: hooks, an MCP entry and skills, and the files that they go in."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from memkb import clients
from memkb.clients.protocol import Client
from memkb.clients.scripted import ScriptedClient
from memkb.install.lines import front_of, hook_lines
from memkb.install.settings import Entries
from memkb.store.setup import template

SKILLS = ("memkb-recall", "memkb-record", "memkb-learn")


@dataclass
class Target:
    """All that memkb puts into one client."""

    settings: dict[Path, Entries] = field(default_factory=dict)  # these go among the user's own
    files: dict[Path, str] = field(default_factory=dict)  # these are memkb's alone


def program(name: str, portable: bool) -> str:
    """This installation's script, or just its name for a file that other machines will get."""
    if portable:
        return name
    folders = [
        os.path.dirname(sys.argv[0]),
        sysconfig.get_path("scripts"),
        os.environ.get("PATH", ""),
    ]
    # An empty first entry would stand for the current folder.
    found = shutil.which(name, path=os.pathsep.join(folders).lstrip(os.pathsep))
    if not found:
        return name
    return os.path.abspath(found)


def hook_entries(
    name: str, hook: str, is_posix_only: bool = False, more_events: Iterable[str] = ()
) -> Entries:
    """What a client's hooks file needs."""
    client = clients.get(name)
    entries: Entries = {(key,): value for key, value in client.settings().items()}
    for event in (*client.events, *more_events):
        lines = hook_lines(hook, client, event, is_posix_only)
        entries["hooks", event] = [client.hook_entry(lines)]
    return entries


def skill_files(folder: Path) -> dict[Path, str]:
    return {folder / name / "SKILL.md": template(f"skills/{name}/SKILL.md") for name in SKILLS}


def _home(client: Client, root: Path | None) -> Path:
    if root:
        return root / client.project_folder
    return Path(client.home())


def hooks_file(client: Client, root: Path | None) -> Path:
    return _home(client, root) / client.hooks_file


def target(name: str, root: Path | None) -> Target:
    """What a client needs in the project at `root`, or for the user."""
    client = clients.get(name)
    home = _home(client, root)
    is_tracked = root is not None
    hook = program("memkb-hook", portable=is_tracked)
    found = Target(files=skill_files(home / "skills"))
    if isinstance(client, ScriptedClient):
        found.files[hooks_file(client, root)] = client.extension(hook, front_of(hook))
    else:
        is_posix_only = os.name == "posix" and not is_tracked
        found.settings[hooks_file(client, root)] = hook_entries(name, hook, is_posix_only)
    # A client may keep its servers in the same file as its hooks.
    mcp_file = Path(client.mcp_file(str(home), str(root or "")))
    entries = found.settings.setdefault(mcp_file, {})
    entries[client.mcp_section, "memkb"] = client.mcp_entry(program("memkb", portable=is_tracked))
    return found
