"""Commands that set memkb up."""

import os
import sys
from pathlib import Path

import click

from memkb.cli.common import Command, command, flag, near, paint, progress, say, space_of, warn
from memkb.clients import CLIENTS
from memkb.env import paths
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.store.workspace import Workspace
from memkb.util.text import count
from memkb.util.types import Json


def _show_init(result: Json) -> None:
    created, where = result["created"], near(result["path"])
    if not any(path.endswith("memkb.toml") for path in created):
        say(f"{where} is already a knowledge base.")
    else:
        say(
            f"Made a knowledge base in {where}"
            + (f" for {result['project']}." if result["project"] else ".")
        )
        say("Keep formatters off its evidence/ folder, for example in .prettierignore.")
    for path in (path for path in created if path.startswith(".github/")):
        say(f"Wrote {path}. Set the repository variable MEMKB_SOURCE to where pip gets memkb from.")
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
    default="local",
    show_default=True,
    help="How lessons are approved.",
)
@click.option(
    "--workflow",
    "workflows",
    multiple=True,
    type=click.Choice(["check", "pages"], case_sensitive=False),
    help="Also write this GitHub workflow.",
)
def init(kb: KnowledgeBase, folder: str | None, review: str, workflows: tuple[str, ...]) -> Json:
    """Make a knowledge base in DIR, or in kb/ of this repository, and commit it."""
    return kb.init(folder, review=review, workflows=workflows)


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
        "clients", metavar="[CLIENT]...", nargs=-1, type=click.Choice(CLIENTS, case_sensitive=False)
    )(function)


def _root(level: str) -> Path | None:
    repo = paths.find_repo(os.getcwd())
    if level == "project" and repo is None:
        raise MemkbError("--level project needs a git repository. Run it inside one.")
    return Path(repo.root) if repo and level == "project" else None


def _show_changes(result: Json) -> None:
    dry = click.get_current_context().params.get("dry_run")
    for change in result["changes"]:
        done = {"create": "Created", "edit": "Edited", "remove": "Removed"}[change["action"]]
        say(f"{'Would ' + change['action'] if dry else done} {near(change['path'])}")
    if not result["changes"]:
        say("Nothing needed to change.")
    elif (
        not dry
        and any(c["client"] == "codex" and c["action"] != "remove" for c in result["changes"])
        and click.get_current_context().command.name != "uninstall"
    ):
        say("Codex runs hooks only once you trust them: start it, and approve them when it asks.")


@command("install", "memkb install claude-code codex --dry-run", _show_changes)
@_client_options
def install(kb: KnowledgeBase, clients: tuple[str, ...], level: str, dry_run: bool) -> Json:
    """Add hooks, the MCP server and three skills to each CLIENT, or to all that are found.

    A CLIENT is claude-code, codex, copilot, cursor, gemini, pi or opencode.
    """
    from memkb.install import install

    return install(clients, _root(level), dry_run)


@command("uninstall", "memkb uninstall codex", _show_changes)
@_client_options
def uninstall(kb: KnowledgeBase, clients: tuple[str, ...], level: str, dry_run: bool) -> Json:
    """Remove what `install` added to each CLIENT, or to all. Lessons stay."""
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


def _show_top(result: Json) -> None:
    say(
        f"Read {count(result['files'], 'transcript')}; {count(result['proposed'], 'lesson')} proposed."
    )
    if result["lessons"]:
        say("\nThe most repeated failures, and what a guard would have done:", bold=True)
        say("  seen stopped blocked")
    for each in result["lessons"]:
        stopped, blocked = (
            "–" if each[key] is None else each[key] for key in ("stopped", "blocked")
        )
        risk = f"  [risk: {each['risk']}]" if each["risk"] else ""
        click.echo(
            f"  {each['seen']:>4} {stopped:>7} {blocked:>7}  {paint(each['title'])} "
            f"{paint('in ' + each['key'].rpartition('/')[2], dim=True)}{paint(risk, fg='red')}"
        )


def _show_start(result: Json) -> None:
    if (cost := result["backlog"]) and cost["with"]:
        say(f"Later: `memkb teach --with {cost['with']}` in that project.")
    elif cost:
        say("Once memkb is installed in it, ask it to use the memkb-learn skill in that project.")
    if result["approved"]:
        say(f"Approved {count(len(result['approved']), 'lesson')}.")
    if result["changes"]:
        _show_changes(result)
    if left := result["proposed"] - len(result["approved"]):
        say(f"\n{count(left, 'proposal')} still to review: `memkb review --all-projects`.")
    say(
        "\nNext: `memkb install` adds the hooks."
        if not result["changes"]
        else "\nYour agents now learn as they work. `memkb review` shows what they propose."
    )


def _offer_teaching(home: Workspace, here: str, may_ask: bool) -> Json:
    """--yes does not answer this question, as no token is spent unasked."""
    from memkb.cli.teach import cost_text, show_taught
    from memkb.learn import firstrun
    from memkb.llm import programs, teacher

    if not (page := firstrun.costliest_backlog(home, here)):
        return {"backlog": None}
    cost, program = teacher.estimate(page), next(iter(programs.installed()), "")
    if not click.get_current_context().meta["json"]:
        say(f"\nYour own agent can write lessons for {cost_text(cost)}.")
    if not (
        program and may_ask and click.confirm(f"Send their redacted calls and errors to {program}?")
    ):
        return {"backlog": cost | {"with": program}}
    try:
        kb = KnowledgeBase(home.named, project=page["project"])
        show_taught(kb.teach_with(program, lambda cost: True))
    except MemkbError as error:
        warn(str(error))
    return {"backlog": None}


@command("start", "memkb start", _show_start)
@flag("--yes", "Approve and install without asking.")
def start(kb: KnowledgeBase, yes: bool) -> Json:
    """Learn from all your agents' past sessions, then offer to approve the lessons and add hooks.

    It also offers to have your agent teach from the backlog, to which --yes does not agree.
    Lessons go to your personal base. None of your repositories is touched.
    """
    from memkb import install
    from memkb.learn import firstrun

    context = click.get_current_context()
    quiet, home = context.meta["json"], firstrun.workspace(space_of(kb))
    with progress("Reading") as step:
        result: Json = firstrun.survey(home, step) | {"approved": [], "changes": []}

    def agreed(question: str) -> bool:
        return yes or (not quiet and sys.stdin.isatty() and click.confirm(question, default=True))

    if not quiet:
        _show_top(result)
    safe = [each["id"] for each in result["lessons"] if not (each["risk"] or each["by_model"])]
    which = (
        "these"
        if len(safe) == len(result["lessons"])
        else f"the {len(safe)} that rules found, without a risk"
    )
    if safe and agreed(f"\nApprove {which}?"):
        result["approved"] = [
            each["id"] for each in KnowledgeBase(home.named).approve(safe)["lessons"]
        ]
    if (clients := install.detect()) and agreed(
        f"Add memkb's hooks, MCP server and skills to {', '.join(clients)}?"
    ):
        result["changes"] = install.install(clients, None, dry_run=False)["changes"]
    return result | _offer_teaching(
        home, space_of(kb).project, may_ask=not (yes or quiet) and sys.stdin.isatty()
    )
