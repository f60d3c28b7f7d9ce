"""Commands that set memkb up."""

import os
from pathlib import Path

import click

from memkb.cli.common import Command, command, flag, near, paint, say, space_of, warn
from memkb.clients import CLIENTS
from memkb.clients import get as get_client
from memkb.env import paths
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.util.types import Json


def _show_init(result: Json) -> None:
    created, where = result["created"], near(result["path"])
    if not any(path.endswith("memkb.toml") for path in created):
        say(f'{where} is already a knowledge base. It has review = "{result["review"]}".')
        if click.get_current_context().params["review"] not in (None, result["review"]):
            say("The change is committed, and counts once the remote's default branch has it.")
    else:
        say(
            f"Made a knowledge base in {where}"
            + (f" for {result['project']}." if result["project"] else ".")
        )
        say("Keep formatters off its evidence/ folder, for example in .prettierignore.")
    for path in (path for path in created if path.startswith(".github/")):
        where_from = result["source"] or "the repository variable MEMKB_SOURCE"
        say(f"Wrote {path}. It installs memkb from {where_from}.")
        if not result["source"]:
            warn("Set that variable. Requests from forks get none: for them, fill in SOURCE there.")
    if any(path.endswith("pages.yml") for path in created):
        warn(
            "GitHub Pages may be public even if the repository is private, and lessons "
            "quote your commands and errors. Check Settings > Pages before you push."
        )
    say("Next: `memkb ingest` learns from this project's transcripts.")


@command("init", "memkb init --review pr --workflow check", _show_init)
@click.argument("folder", metavar="[DIR]", required=False)
@click.option(
    "--review",
    type=click.Choice(["local", "pr"], case_sensitive=False),
    help="How lessons are approved, also in a base that exists.  [default: local]",
)
@click.option(
    "--workflow",
    "workflows",
    multiple=True,
    type=click.Choice(["check", "pages"], case_sensitive=False),
    help="Also write this GitHub workflow.",
)
@click.option(
    "--source",
    default="",
    metavar="URL",
    help="Where a workflow's pip gets memkb from. By default, the URL that this one came from.",
)
def init(
    kb: KnowledgeBase,
    folder: str | None,
    review: str | None,
    workflows: tuple[str, ...],
    source: str,
) -> Json:
    """Make a knowledge base in DIR, or in kb/ of this repository, and commit it."""
    return kb.init(folder, review=review or "", workflows=workflows, source=source)


def _client_options(function: Command) -> Command:
    function = flag("--dry-run", "Show what would change, and write nothing.")(function)
    levels = click.Choice(["user", "project"], case_sensitive=False)
    function = click.option(
        "--level",
        type=levels,
        default="user",
        show_default=True,
        help="Your own settings, or this repository's tracked ones.",
    )(function)
    return click.argument(
        "clients",
        metavar=f"[{'|'.join(CLIENTS)}]...",
        nargs=-1,
        type=click.Choice(CLIENTS, case_sensitive=False),
    )(function)


def _root(level: str) -> Path | None:
    repo = paths.find_repo(os.getcwd())
    if level == "project" and repo is None:
        raise MemkbError("--level project needs a git repository. Run it inside one.")
    return Path(repo.root) if repo and level == "project" else None


def show_changes(result: Json) -> None:
    dry = click.get_current_context().params.get("dry_run")
    for change in result["changes"]:
        done = {"create": "Created", "edit": "Edited", "remove": "Removed"}[change["action"]]
        say(f"{'Would ' + change['action'] if dry else done} {near(change['path'])}")
    if not result["changes"]:
        say("Nothing needed to change.")
    if dry or click.get_current_context().command.name == "uninstall":
        return
    for name in dict.fromkeys(change["client"] for change in result["changes"]):
        if get_client(name).asks_to_trust_hooks:
            say(get_client(name).trust_advice)


@command("install", f"memkb install {CLIENTS[0]} --dry-run", show_changes)
@_client_options
def install(kb: KnowledgeBase, clients: tuple[str, ...], level: str, dry_run: bool) -> Json:
    """Add hooks, the MCP server and three skills to each named client, or to all that are found."""
    from memkb.install import install

    return install(clients, _root(level), dry_run)


@command("uninstall", f"memkb uninstall {CLIENTS[0]}", show_changes)
@_client_options
def uninstall(kb: KnowledgeBase, clients: tuple[str, ...], level: str, dry_run: bool) -> Json:
    """Remove what `install` added to each named client, or to all. Lessons stay."""
    from memkb.install import uninstall

    return uninstall(clients, _root(level), dry_run)


def _show_checks(result: Json) -> None:
    for each in result["checks"]:
        mark = paint("ok     ", fg="green") if each["ok"] else paint("problem", fg="red")
        click.echo(f"{mark} {each['area']:<9} {paint(each['state'])}")
        if each["remedy"]:
            say(f"{'':18}{each['remedy']}", bold=True)


@command("doctor", "memkb doctor", _show_checks, lambda result: result["problems"])
def doctor(kb: KnowledgeBase) -> Json:
    """Check the bases, indexes, journal, retrieval mode and hooks, and name each remedy."""
    from memkb.reports.doctor import doctor

    return doctor(space_of(kb))
