"""Commands that look lessons up."""

from typing import Any

import click

from memkb.cli.common import Command, command, flag, paint, say, words
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.lesson.model import PLATFORMS, SCOPES
from memkb.lesson.trust import FEEDBACK
from memkb.util.types import Json

_TEXT = {"ignore_unknown_options": True}  # a query may be a flag: `memkb search --all`


def _scope_options(function: Command) -> Command:
    for name in reversed(SCOPES[2:]):
        detected = " Detected if left out." if name in ("language", "runtime", "agent") else ""
        function = click.option(
            f"--{name}",
            multiple=True,
            metavar="KEY",
            help=f"Include lessons for this {name}.{detected}",
        )(function)
    return function


def _show_context(result: Json) -> None:
    if result["text"]:
        say(result["text"])
    for each in result.get("explain", ()):
        verdict = paint("returned", fg="green") if each["returned"] else "dropped "
        click.echo(
            f"{verdict} tier {each['tier']} {each['score']:5.2f} {paint(each['id'], fg='cyan')}: {paint(each['why'])}"
        )
    if result.get("explain") == []:
        say("Nothing in scope shares a word with the query.")


@command(
    "context",
    'memkb context "list the pods in every namespace"',
    _show_context,
    context_settings=_TEXT,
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
@_scope_options
@flag("--explain", "Say why each candidate was returned or dropped.")
def context(
    kb: KnowledgeBase,
    text: tuple[str, ...],
    budget: int,
    limit: int,
    platform: str | None,
    explain: bool,
    **keys: Any,
) -> Json:
    """Print what an agent should know about a task or an error, or nothing. - reads stdin."""
    scopes = {name.replace("_", "-"): values for name, values in keys.items()}
    return kb.context(
        words(text),
        budget=budget,
        limit=limit,
        scopes=scopes,
        platform=platform or "",
        explain=explain,
    )


def _show_hits(result: Json) -> None:
    for hit in result["hits"]:
        click.echo(f"{paint(hit['id'], fg='cyan')}  {paint(hit['title'], bold=True)}")
        if hit["superseded_by"]:
            say(f"    superseded by {hit['superseded_by']}", fg="yellow")
        snippet, parts, done = hit["snippet"], [], 0
        for start, end in hit["highlights"]:
            parts += [
                paint(snippet[done:start]),
                paint(snippet[max(start, done) : end], fg="yellow", bold=True),
            ]
            done = max(done, end)
        click.echo("    " + "".join(parts) + paint(snippet[done:]))
        if click.get_current_context().params["explain"]:
            say(f"    tier {hit['tier']}, {hit['score']:.2f}: {hit['why']}", dim=True)
    if not result["hits"]:
        say("No lesson matches.")


@command("search", "memkb search timeout --tool pytest", _show_hits, context_settings=_TEXT)
@click.argument("text", nargs=-1)
@click.option("--tag", "tags", multiple=True, help="Only lessons with this tag.")
@click.option("--category", default="", help="Only lessons of this category.")
@click.option("--tool", default="", help="Only lessons about this program.")
@flag("--all-projects", "Include other projects' lessons in the personal base.")
@click.option(
    "--limit", type=click.IntRange(0), default=10, show_default=True, help="Most lessons to print."
)
@flag("--explain", "Say why each lesson matches.")
def search(kb: KnowledgeBase, text: tuple[str, ...], explain: bool, **options: Any) -> Json:
    """List approved lessons, best first, with the matching words marked. - reads stdin."""
    return kb.search(words(text), **options)


@command(
    "feedback",
    'memkb feedback missed "nothing warned that make seed needs a schema"',
    lambda result: say("Recorded." + " `memkb stats` shows the note." * bool(result.get("note"))),
)
@click.argument("verdict", type=click.Choice(FEEDBACK, case_sensitive=False))
@click.argument("said", metavar="[ID] [NOTE]", nargs=-1)
@click.option("--note", default="", help="What was missed, or wrong, in your own words.")
def feedback(kb: KnowledgeBase, verdict: str, said: tuple[str, ...], note: str) -> Json:
    """Say that a recalled lesson helped or was off the point, or that one should have come.

    After `missed`, a text of several words, in quotes, is a note and no id.
    """
    has_id = said and not (verdict == "missed" and len(said[0].split()) > 1)
    lesson_id, rest = (said[0], said[1:]) if has_id else ("", said)
    try:
        return kb.feedback(verdict, lesson_id, note=" ".join([*rest, note]).strip())
    except MemkbError as error:
        hint = " For a note with no lesson, use --note." if verdict == "missed" else ""
        raise MemkbError(f"{error}{hint}") from None
