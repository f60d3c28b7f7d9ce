"""`memkb install` and `memkb uninstall`: change the settings of the user's agents."""

import os
from pathlib import Path

import click

from memkb import clients, install
from memkb.cli.common import command, flag, given, together
from memkb.cli.output import near, say
from memkb.clients import CLIENTS
from memkb.env import paths
from memkb.errors import MemkbError
from memkb.install import InstallResult
from memkb.install.plan import FileChange
from memkb.kb import KnowledgeBase

_DONE = {"create": "Created", "edit": "Edited", "remove": "Removed"}

_client_options = together(
    click.argument(
        "names",
        metavar=f"[{'|'.join(CLIENTS)}]...",
        nargs=-1,
        type=click.Choice(CLIENTS, case_sensitive=False),
    ),
    click.option(
        "--level",
        type=click.Choice(["user", "project"], case_sensitive=False),
        default="user",
        show_default=True,
        help="Your own settings, or this repository's tracked ones.",
    ),
    flag("--dry-run", "Show what would change, and write nothing."),
)


def _root(level: str) -> Path | None:
    """The repository whose settings are meant, or None for the user's own."""
    if level == "user":
        return None
    repo = paths.find_repo(os.getcwd())
    if repo is None:
        raise MemkbError("--level project needs a git repository. Run it inside one.")
    return Path(repo.root)


def _show_changes(changes: list[FileChange]) -> None:
    for change in changes:
        if given("dry_run"):
            say(f"Would {change['action']} {near(change['path'])}")
        else:
            say(f"{_DONE[change['action']]} {near(change['path'])}")
    if not changes:
        say("Nothing needed to change.")


def show_installed(changes: list[FileChange]) -> None:
    """Print the files that were changed, and what a client needs before it runs its hooks."""
    _show_changes(changes)
    if given("dry_run"):
        return
    for name in dict.fromkeys(change["client"] for change in changes):
        client = clients.get(name)
        if client.asks_to_trust_hooks:
            say(client.trust_advice)


def _show_install(result: InstallResult) -> None:
    show_installed(result["changes"])


@command("install", f"memkb install {CLIENTS[0]} --dry-run", _show_install)
@_client_options
def install_(kb: KnowledgeBase, names: tuple[str, ...], level: str, dry_run: bool) -> InstallResult:
    """Add hooks, the MCP server and three skills to each named client, or to all that are found."""
    return install.install(names, _root(level), dry_run)


def _show_uninstall(result: InstallResult) -> None:
    _show_changes(result["changes"])
    repo = paths.find_repo(os.getcwd())
    if repo is None or given("level") == "project" or given("dry_run"):
        return
    if any(install.is_installed(name, Path(repo.root)) for name in given("names") or CLIENTS):
        say("This project's own settings still have memkb. `--level project` removes it there.")


@command("uninstall", f"memkb uninstall {CLIENTS[0]}", _show_uninstall)
@_client_options
def uninstall(
    kb: KnowledgeBase, names: tuple[str, ...], level: str, dry_run: bool
) -> InstallResult:
    """Remove what `install` added to each named client, or to all. Lessons stay."""
    return install.uninstall(names, _root(level), dry_run)
