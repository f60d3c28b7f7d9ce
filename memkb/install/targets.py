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

from memkb import clients
from memkb.clients.protocol import Moment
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


def _front_of(hook: str) -> str:
    return os.path.join(os.path.dirname(hook), "memkb-front")


def command(hook: str, client: str, event: str, powershell: bool = False) -> str:
    """A shell line that succeeds whatever happens, as a failing hook can block every command."""
    arguments = clients.get(client).hook_arguments(event)
    silence = clients.get(client).silence(event)
    fallback = silence and f"echo '{silence}'"
    if powershell:
        quoted = hook.replace("'", "''")
        return f"try {{ & '{quoted}' {arguments} }} catch {{ {fallback} }}; exit 0"
    tries, kind = [shlex.quote(hook)], Moment(client, event, client).kind
    if kind in ("before", "after") and not event.endswith("Failure"):
        tries.insert(0, f"{shlex.quote(_front_of(hook))} {kind}")
    return "".join(f"{each} {arguments} 2>/dev/null || " for each in tries) + (fallback or "true")


def hook_entries(name: str, hook: str, windows: bool = False) -> dict[Keys, Any]:
    client = clients.get(name)
    entries: dict[Keys, Any] = {(key,): value for key, value in client.settings().items()}
    for event in client.events:
        posix, powershell = command(hook, name, event), command(hook, name, event, powershell=True)
        entries["hooks", event] = [client.hook_entry(posix, powershell, windows)]
    return entries


def skill_files(folder: Path) -> dict[Path, str]:
    return {folder / name / "SKILL.md": template(f"skills/{name}/SKILL.md") for name in SKILLS}


def target(name: str, root: Path | None) -> Target:
    """For the project at `root`, or for the user."""
    client = clients.get(name)
    hook, server = program("memkb-hook", bool(root)), program("memkb", bool(root))
    home = root / client.project_folder if root else Path(client.home())
    found = Target(files=skill_files(home / "skills"))
    if client.script:
        asking = template("ask.js").replace("@CLIENT@", name).replace("@HOOK@", json.dumps(hook))
        asking = asking.replace("@FRONT@", json.dumps(_front_of(hook)))
        found.files[home / client.hooks_file] = asking + template(client.script)
    else:
        windows = os.name == "nt" and not root
        found.settings[home / client.hooks_file] = hook_entries(name, hook, windows)
    mcp_file = Path(client.mcp_file(str(home), str(root or "")))
    found.settings.setdefault(mcp_file, {})[client.mcp_section, "memkb"] = client.mcp_entry(server)
    return found
