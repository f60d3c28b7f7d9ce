"""What each client needs: hooks, an MCP entry and skills, and the files that they go in."""

import json
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memkb import clients
from memkb.clients.protocol import Client
from memkb.install.lines import front_of, hook_lines
from memkb.install.settings import Keys
from memkb.store.setup import template

SKILLS = ("memkb-recall", "memkb-record", "memkb-learn")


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


def hook_entries(name: str, hook: str, is_posix_only: bool = False) -> dict[Keys, Any]:
    client = clients.get(name)
    entries: dict[Keys, Any] = {(key,): value for key, value in client.settings().items()}
    for event in client.events:
        lines = hook_lines(hook, client, event, is_posix_only)
        entries["hooks", event] = [client.hook_entry(lines)]
    return entries


def skill_files(folder: Path) -> dict[Path, str]:
    return {folder / name / "SKILL.md": template(f"skills/{name}/SKILL.md") for name in SKILLS}


def _home(client: Client, root: Path | None) -> Path:
    return root / client.project_folder if root else Path(client.home())


def hooks_file(client: Client, root: Path | None) -> Path:
    return _home(client, root) / client.hooks_file


def target(name: str, root: Path | None) -> Target:
    """For the project at `root`, or for the user."""
    client = clients.get(name)
    hook, server = program("memkb-hook", bool(root)), program("memkb", bool(root))
    home = _home(client, root)
    found = Target(files=skill_files(home / "skills"))
    if client.script:
        asking = template("ask.js").replace("@CLIENT@", name).replace("@HOOK@", json.dumps(hook))
        asking = asking.replace("@FRONT@", json.dumps(front_of(hook)))
        found.files[hooks_file(client, root)] = asking + template(client.script)
    else:
        is_posix_only = os.name == "posix" and not root
        found.settings[hooks_file(client, root)] = hook_entries(name, hook, is_posix_only)
    mcp_file = Path(client.mcp_file(str(home), str(root or "")))
    found.settings.setdefault(mcp_file, {})[client.mcp_section, "memkb"] = client.mcp_entry(server)
    return found
