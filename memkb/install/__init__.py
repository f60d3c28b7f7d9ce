"""Add memkb's hooks, MCP server and skills to coding agents, and take exactly those out again.

Throughout, `root` is the project to install into, or None for the user's own settings.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from memkb.clients import CLIENTS, everyone
from memkb.errors import MemkbError
from memkb.install import targets
from memkb.install.plan import FileChange, InstallPlan, content_of


class InstallResult(TypedDict):
    """The clients that `install` or `uninstall` dealt with, and the files that it changed."""

    clients: list[str]
    changes: list[FileChange]


def detect() -> list[str]:
    """The clients that are on this machine."""
    found = []
    for client in everyone():
        if Path(client.home()).is_dir() or shutil.which(client.program):
            found.append(client.name)
    return found


def is_installed(client: str, root: Path | None) -> bool:
    """Does some file of a client start memkb's hook?"""
    target = targets.target(client, root)
    for path in (*target.settings, *target.files):
        is_skill = path.suffix == ".md"
        if not is_skill and b"memkb-hook" in content_of(path):
            return True
    return False


def _checked(clients: Sequence[str]) -> list[str]:
    """The clients that the user named, each once."""
    if unknown := set(clients) - set(CLIENTS):
        raise MemkbError(f"memkb knows no client {min(unknown)}. Use one of {', '.join(CLIENTS)}.")
    return list(dict.fromkeys(clients))


def _finish(plan: InstallPlan, clients: list[str], dry_run: bool) -> InstallResult:
    # The changes are listed first, as afterwards no file would count as new.
    changes = plan.changes()
    if not dry_run:
        plan.carry_out()
    return {"clients": clients, "changes": changes}


def install(clients: Sequence[str], root: Path | None, dry_run: bool) -> InstallResult:
    """Add memkb to the named clients, or to all that are found."""
    chosen = _checked(clients) or detect()
    if not chosen:
        raise MemkbError(f"No coding agent was found. Name yours: {', '.join(CLIENTS)}.")
    plan = InstallPlan()
    for client in chosen:
        plan.add(client, targets.target(client, root))
    return _finish(plan, chosen, dry_run)


def uninstall(clients: Sequence[str], root: Path | None, dry_run: bool) -> InstallResult:
    """Take memkb out of the named clients, or out of all."""
    chosen = _checked(clients) or list(CLIENTS)
    # Two clients can share a file, such as a project's .mcp.json, and one of them may stay.
    still_used: set[Path] = set()
    for client in CLIENTS:
        if client not in chosen and is_installed(client, root):
            still_used.update(targets.target(client, root).settings)
    plan = InstallPlan()
    for client in chosen:
        plan.remove(client, targets.target(client, root), still_used)
    return _finish(plan, chosen, dry_run)
