"""What the commands that ask a model share: their options, the user's consent, and the cost."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memkb import clients
from memkb.cli.common import flag, together
from memkb.cli.output import near, paint, say, warn
from memkb.util.text import count

if TYPE_CHECKING:
    from memkb.results.learning import IngestResult, ModelCost

Run = TypeVar("Run", bound="IngestResult")

program_options = together(
    click.option(
        "--with",
        "program",
        default="",
        metavar="PROGRAM",
        help=f"Ask a logged-in client ({', '.join(clients.headless())}), "
        "or a program that your config names.",
    ),
    click.option(
        "--model",
        default="",
        metavar="NAME",
        help="With --with: its model, in place of its default.",
    ),
)
model_options = together(
    click.option(
        "--query", "queries", multiple=True, metavar="ID", help="Put only this query to the model."
    ),
    flag("--estimate", "Show what the model would cost, and ask it nothing."),
    program_options,
    flag("--yes", "With --with: do not ask, after showing the cost."),
)


def is_estimate(result: IngestResult) -> bool:
    """Is this what a run would cost, and not what it did?"""
    return "cost" in result and "cap" in result["cost"]


def _estimate_text(cost: ModelCost) -> str:
    return (
        f"{count(cost['requests'], 'request')} to {cost['model']}: "
        f"at most {cost['most_tokens_in']:,} tokens in and {cost['most_tokens_out']:,} out. "
        f"A run stops at {cost['cap']:,}."
    )


def agreed_run(run: Callable[..., Run], yes: bool, **options: Any) -> Run:
    """Call `run` with the options. With a program, first show the cost, and at a terminal ask."""
    # A program spends the user's own allowance with their agent.
    if options["program"] and not options["estimate"]:
        cost = run(**options | {"estimate": True})["cost"]
        # This goes to stderr, so that with --json stdout holds JSON alone.
        click.echo(paint(_estimate_text(cost)), err=True)
        if cost["requests"] and not yes and sys.stdin.isatty():
            click.confirm("Go ahead?", abort=True, err=True)
    return run(**options)


def show_model_run(result: IngestResult) -> None:
    """Print what the model cost or would cost, and which of its answers were of no use."""
    if dropped := result["rejected"].get("ungrounded"):
        say(f"Dropped {dropped} as ungrounded: the model quoted what its source does not hold.")
    cost = result["cost"]
    if is_estimate(result):
        say(_estimate_text(cost))
        return
    say(f"{count(cost['requests'], 'request')} to {cost['model']}, {cost['tokens']:,} tokens.")
    for each in result["unjudged_reasons"]:
        chunks = count(each["chunks"], "chunk")
        warn(f"{near(each['source'])}: {chunks} unjudged for {each['query']}: {each['reason']}.")
    if result["unjudged"]:
        say(f"{count(result['unjudged'], 'chunk')} unjudged. The next run tries again.")
