"""`memkb backlog` and `memkb teach`: the user's own agent learns from the history."""

import sys
from typing import Any, cast

import click

from memkb import clients
from memkb.cli.common import command, flag, given, stdin_text, together
from memkb.cli.output import near, paint, say, warn
from memkb.cli.spending import program_options
from memkb.errors import FormatError, MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn import backlog, teach
from memkb.results.learning import BacklogResult, DismissResult, TeachResult
from memkb.results.models import BacklogEstimate, TeachingEstimate, TeachWithResult
from memkb.util.encoding import MAX_NOTE_BYTES, decode
from memkb.util.text import count

_EXAMPLE = f"memkb teach --with {next(iter(clients.headless()))}"

_page_options = together(
    click.option(
        "--budget",
        type=click.IntRange(backlog.MIN_BUDGET),
        default=backlog.BUDGET,
        show_default=True,
        help="Most tokens of a page of the backlog.",
    ),
    click.option(
        "--page",
        type=click.IntRange(1),
        default=1,
        show_default=True,
        help="The page of the backlog.",
    ),
)


def _show_backlog(result: BacklogResult | DismissResult) -> None:
    if given("dismiss"):
        dismissed = cast(DismissResult, result)["dismissed"]
        say(f"Dismissed {', '.join(dismissed)}. A family comes back when it grows.")
    else:
        say(backlog.as_text(cast(BacklogResult, result)))


@command("backlog", "memkb backlog --page 2", _show_backlog)
@click.argument("family_ids", metavar="[ID]...", nargs=-1)
@_page_options
@flag("--dismiss", "Keep these IDs out of the backlog: a family until it grows, a rule for good.")
def backlog_(
    kb: KnowledgeBase, family_ids: tuple[str, ...], dismiss: bool, budget: int, page: int
) -> BacklogResult | DismissResult:
    """List this project's families of failures that have no good lesson, the costliest first.

    Then come the imported and hand-written rules that have no trigger.
    """
    if bool(family_ids) != dismiss:
        raise click.UsageError("--dismiss and ids go together: `memkb backlog --dismiss ID...`.")
    if dismiss:
        return kb.dismiss(family_ids)
    return kb.backlog(budget=budget, page=page)


def cost_text(cost: BacklogEstimate) -> str:
    """What would be taught and what that would cost, as the end of a sentence."""
    what = f"{cost['families']} families of failures"
    if cost["families"] == 1:
        what = "1 family of failures"
    if cost["rules"]:
        what += f" and {count(cost['rules'], 'rule')}"
    return (
        f"{what} in {cost['project']}: about {cost['tokens_in']:,} tokens in "
        f"and {cost['tokens_out']:,} out, in at most {count(cost['requests'], 'request')}"
    )


def _show_next_step(result: TeachResult, saved: str = "") -> None:
    if given("dry_run"):
        text = "Nothing was proposed, as this was a dry run."
        if saved:
            text += f" `memkb teach {saved}` proposes these lessons."
        say(text)
    elif proposed := sum(lesson["change"] != "none" for lesson in result["lessons"]):
        say(
            f"Proposed {count(proposed, 'lesson')}. "
            "None guards until a person approves it: `memkb review`."
        )


def show_taught_with(result: TeachWithResult) -> None:
    """Print what a program has taught, and what that cost."""
    estimate = result["estimate"]
    if not estimate["requests"]:
        say(f"The backlog of {estimate['project']} has nothing to send.")
        return
    if not result["asked"]:
        say("Nothing was sent.")
        return
    say(teach.as_text(result))
    if result["problem"]:
        warn(f"{result['problem']}.")
    cost = result["cost"]
    requests = count(cost["requests"], "request")
    say(f"{requests} to {cost['model']}, about {cost['tokens']:,} tokens.")
    _show_next_step(result, result["saved"])


def _show_taught(result: TeachResult) -> None:
    if given("program"):
        show_taught_with(cast(TeachWithResult, result))
        return
    say(teach.as_text(result))
    _show_next_step(result)


def _refused_all(result: TeachResult) -> bool:
    return bool(result["refused"]) and not result["lessons"]


def _read(source: str) -> object:
    """The JSON in a file, or for - in stdin."""
    try:
        if source == "-":
            return teach.parse(stdin_text())
        with open(source, "rb") as file:
            return teach.parse(decode(file.read(MAX_NOTE_BYTES + 1)))
    except FormatError as error:
        where = "stdin" if source == "-" else near(source)
        raise MemkbError(
            f"{where}:{error.line} cannot be read: {error}. "
            "Send a JSON list; in JSON a backslash is written twice."
        ) from None


def _confirm(cost: TeachingEstimate, yes: bool, estimate: bool) -> bool:
    notice = f"This sends {cost['with']} the redacted calls and errors of {cost_text(cost)}."
    click.echo(paint(notice), err=True)
    # --estimate promises that nothing is sent, so it counts for more than --yes.
    if estimate:
        return False
    if yes:
        return True
    if not sys.stdin.isatty():
        raise MemkbError("Nothing was sent, as there is no terminal to ask at. Add --yes to agree.")
    return click.confirm("Go ahead?", err=True)


@command("teach", _EXAMPLE, _show_taught, failed=_refused_all)
@click.argument("source", metavar="[FILE|-]", required=False)
@flag("--dry-run", "Backtest the lessons, and propose nothing.")
@program_options
@flag("--yes", "With --with: send the backlog without asking.")
@flag("--estimate", "With --with: show the cost, and send nothing.")
@_page_options
def teach_(
    kb: KnowledgeBase, source: str | None, yes: bool, estimate: bool, **options: Any
) -> TeachResult:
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
        return kb.teach_with(confirm=lambda cost: _confirm(cost, yes, estimate), **options)
    # At a terminal, a read of stdin would wait with no word of why.
    has_no_input = source is None and sys.stdin.isatty()
    if estimate or options["model"] or has_no_input:
        raise click.UsageError(f"Name a program, as in `{_EXAMPLE}`, or give only a FILE.")
    return kb.teach(_read(source or "-"), dry_run=options["dry_run"])
