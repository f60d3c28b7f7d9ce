"""`memkb context` and `memkb search`: look lessons up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from memkb.cli.common import all_projects_option, command, flag, given, stdin_text, together
from memkb.cli.output import paint, say
from memkb.kb import KnowledgeBase
from memkb.lesson.model import PLATFORMS
from memkb.lesson.scope import SCOPES

if TYPE_CHECKING:
    from memkb.results.recall import ContextResult, Explanation, SearchHit, SearchResult

# A query may look like an option, as in `memkb search --all`.
_ANY_WORDS = {"ignore_unknown_options": True}
_SCOPES_WITH_KEYS = [name for name in SCOPES if name not in ("global", "repo")]
_DETECTED_SCOPES = ("language", "runtime", "agent")


def _scope_option(name: str) -> Any:
    text = f"Include lessons for this {name}."
    if name in _DETECTED_SCOPES:
        text += " Detected if left out."
    return click.option(f"--{name}", multiple=True, metavar="KEY", help=text)


def _query(words: tuple[str, ...]) -> str:
    if words == ("-",):
        return stdin_text()
    return " ".join(words)


def _show_explanation(candidate: Explanation) -> None:
    verdict = paint("returned", fg="green") if candidate["returned"] else "dropped "
    rank = f"tier {candidate['tier']} {candidate['score']:5.2f}"
    click.echo(f"{verdict} {rank} {paint(candidate['id'], fg='cyan')}: {paint(candidate['why'])}")


def _show_context(result: ContextResult) -> None:
    if result["text"]:
        say(result["text"])
    if "explain" not in result:
        return
    for candidate in result["explain"]:
        _show_explanation(candidate)
    if not result["explain"]:
        say("Nothing in scope shares a word with the query.")


@command(
    "context",
    'memkb context "list the pods in every namespace"',
    _show_context,
    context_settings=_ANY_WORDS,
)
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--budget", type=click.IntRange(0), default=400, show_default=True, help="Most tokens to print."
)
@click.option(
    "--limit", type=click.IntRange(0), default=5, show_default=True, help="Most items to print."
)
@click.option(
    "--platform",
    type=click.Choice(PLATFORMS, case_sensitive=False),
    help="By default, this machine's.",
)
@together(*[_scope_option(name) for name in _SCOPES_WITH_KEYS])
@flag("--explain", "Say why each candidate was returned or dropped.")
def context(
    kb: KnowledgeBase,
    text: tuple[str, ...],
    budget: int,
    limit: int,
    platform: str | None,
    explain: bool,
    **keys: tuple[str, ...],
) -> ContextResult:
    """Print what an agent should know about a task or an error, or nothing. - reads stdin."""
    # Click has turned each dash of a scope's name into an underscore.
    scopes = {name.replace("_", "-"): values for name, values in keys.items()}
    return kb.context(
        _query(text),
        budget=budget,
        limit=limit,
        scopes=scopes,
        platform=platform or "",
        explain=explain,
    )


def _highlighted(hit: SearchHit) -> str:
    snippet = hit["snippet"]
    painted = ""
    done = 0
    for start, end in hit["highlights"]:
        painted += paint(snippet[done:start])
        # Highlights may overlap, and no character is to be printed twice.
        painted += paint(snippet[max(start, done) : end], fg="yellow", bold=True)
        done = max(done, end)
    return painted + paint(snippet[done:])


def _show_hits(result: SearchResult) -> None:
    for hit in result["hits"]:
        click.echo(f"{paint(hit['id'], fg='cyan')}  {paint(hit['title'], bold=True)}")
        if hit["superseded_by"]:
            say(f"    superseded by {hit['superseded_by']}", fg="yellow")
        click.echo(f"    {_highlighted(hit)}")
        if given("explain"):
            say(f"    tier {hit['tier']}, {hit['score']:.2f}: {hit['why']}", dim=True)
    if not result["hits"]:
        say("No lesson matches.")


@command("search", "memkb search timeout --tool pytest", _show_hits, context_settings=_ANY_WORDS)
@click.argument("text", nargs=-1)
@click.option("--tag", "tags", multiple=True, help="Only lessons with this tag.")
@click.option("--category", default="", help="Only lessons of this category.")
@click.option("--tool", default="", help="Only lessons about this program.")
@all_projects_option
@click.option(
    "--limit", type=click.IntRange(0), default=10, show_default=True, help="Most lessons to print."
)
@flag("--explain", "Say why each lesson matches.")
def search(kb: KnowledgeBase, text: tuple[str, ...], explain: bool, **options: Any) -> SearchResult:
    """List approved lessons, best first, with the matching words marked. - reads stdin."""
    return kb.search(_query(text), **options)
