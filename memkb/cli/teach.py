"""Commands by which the user's own agent learns from the history."""

import sys
from typing import Any

import click

from memkb import clients
from memkb.cli.common import command, flag, near, say, stdin_text, warn
from memkb.cli.learn import program_options
from memkb.errors import FormatError, MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn import backlog, teach
from memkb.util.text import MAX_NOTE_BYTES, count, decode, visible
from memkb.util.types import Json

_EXAMPLE = f"memkb teach --with {next(iter(clients.headless()))}"
_budget = click.option(
    "--budget",
    type=click.IntRange(backlog.MIN_BUDGET),
    default=backlog.BUDGET,
    show_default=True,
    help="Most tokens of a page of the backlog.",
)
_page = click.option(
    "--page", type=click.IntRange(1), default=1, show_default=True, help="The page of the backlog."
)


def _show_backlog(result: Json) -> None:
    if "dismissed" in result:
        say(f"Dismissed {', '.join(result['dismissed'])}. A family comes back when it grows.")
    else:
        say(backlog.as_text(result))


@command("backlog", "memkb backlog --page 2", _show_backlog)
@click.argument("family_ids", metavar="[ID]...", nargs=-1)
@_budget
@_page
@flag("--dismiss", "Keep these IDs out of the backlog: a family until it grows, a rule for good.")
def backlog_(
    kb: KnowledgeBase, family_ids: tuple[str, ...], dismiss: bool, budget: int, page: int
) -> Json:
    """List this project's families of failures that have no good lesson, the costliest first.

    Then come the imported and hand-written rules that have no trigger.
    """
    if bool(family_ids) != dismiss:
        raise click.UsageError("--dismiss and ids go together: `memkb backlog --dismiss ID...`.")
    return kb.dismiss(family_ids) if dismiss else kb.backlog(budget=budget, page=page)


def cost_text(cost: Json) -> str:
    families = "1 family" if cost["families"] == 1 else f"{cost['families']} families"
    rules = f" and {count(cost['rules'], 'rule')}" if cost["rules"] else ""
    return (
        f"{families} of failures{rules} in {cost['project']}: about {cost['tokens_in']:,} tokens in "
        f"and {cost['tokens_out']:,} out, in at most {count(cost['requests'], 'request')}"
    )


def show_taught(result: Json) -> None:
    if "estimate" in result and not result["asked"]:
        cost = result["estimate"]
        say(
            "Nothing was sent."
            if cost["requests"]
            else f"The backlog of {cost['project']} has nothing to send."
        )
        return
    say(teach.as_text(result))
    if result.get("problem"):
        warn(f"{result['problem']}.")
    if cost := result.get("cost"):
        say(
            f"{count(cost['requests'], 'request')} to {cost['model']}, about {cost['tokens']:,} tokens."
        )
    proposed = sum(lesson["change"] != "none" for lesson in result["lessons"])
    if click.get_current_context().params.get("dry_run"):
        kept = (
            f" `memkb teach {result['saved']}` proposes these lessons." if "saved" in result else ""
        )
        say(f"Nothing was proposed, as this was a dry run.{kept}")
    elif proposed:
        say(
            f"Proposed {count(proposed, 'lesson')}. None guards until a person approves it: `memkb review`."
        )


def _read(source: str) -> object:
    try:
        if source == "-":
            return teach.parse(stdin_text())
        with open(source, "rb") as file:
            return teach.parse(decode(file.read(MAX_NOTE_BYTES + 1)))
    except FormatError as error:
        where = "stdin" if source == "-" else near(source)
        raise MemkbError(
            f"{where}:{error.line} cannot be read: {error}. Send a JSON list; in JSON a backslash is written twice."
        ) from None


def _confirmed(cost: Json, yes: bool, estimate: bool) -> bool:
    click.echo(
        f"This sends {cost['with']} the redacted calls and errors of {visible(cost_text(cost))}.",
        err=True,
    )
    if estimate or yes:
        return not estimate
    if not sys.stdin.isatty():
        raise MemkbError("Nothing was sent, as there is no terminal to ask at. Add --yes to agree.")
    return click.confirm("Go ahead?", err=True)


@command(
    "teach",
    _EXAMPLE,
    show_taught,
    lambda result: result["refused"] and not result["lessons"],
)
@click.argument("source", metavar="[FILE|-]", required=False)
@flag("--dry-run", "Backtest the lessons, and propose nothing.")
@program_options
@flag("--yes", "With --with: send the backlog without asking.")
@flag("--estimate", "With --with: show the cost, and send nothing.")
@_budget
@_page
def teach_(
    kb: KnowledgeBase, source: str | None, yes: bool, estimate: bool, **options: Any
) -> Json:
    """Backtest lessons for the backlog's families, and propose them.

    They come from your own agent with --with, or as a JSON list from FILE or stdin. The last two
    keys are optional:

    \b
    [{"families": ["ID"], "title": "...", "cause": "...", "tip": "...",
      "trigger": {"program": "kubectl", "has": ["--all"]}, "error": "unknown flag: --all"}]

    A rule from the backlog needs only a trigger:

    \b
    [{"rule": "ID", "trigger": {"program": "npm", "args": ["install"]}}]
    """
    if options["program"]:
        if source:
            raise click.UsageError("Give either FILE or --with.")
        return kb.teach_with(confirm=lambda cost: _confirmed(cost, yes, estimate), **options)
    if estimate or options["model"] or (source is None and sys.stdin.isatty()):
        raise click.UsageError(f"Name a program, as in `{_EXAMPLE}`, or give only a FILE.")
    return kb.teach(_read(source or "-"), dry_run=options["dry_run"])


def _show_history(result: Json) -> None:
    for each in result["projects"]:
        days = f", from {each['first']} to {each['last']}" if each["first"] else ""
        say(
            f"{'Erased ' * result['erased']}{each['project']}: {count(each['calls'], 'call')} of "
            f"{count(each['sessions'], 'session')}{days}; {each['failures']} failed. "
            f"{each['bytes'] / 1000:,.0f} kB in {each['path']}"
        )
    if not result["projects"]:
        say("There is no history here. `memkb ingest` keeps one; --all-projects shows the others.")


@command("history", "memkb history --erase --all-projects", _show_history)
@flag("--erase", "Delete it. Lessons stay. `ingest --fresh` takes the same calls in again.")
@flag("--all-projects", "Every project's history, and not only this one's.")
def history(kb: KnowledgeBase, erase: bool, all_projects: bool) -> Json:
    """Show or erase the private history of calls that the backlog and backtests read."""
    return kb.history(all_projects=all_projects, erase=erase)
