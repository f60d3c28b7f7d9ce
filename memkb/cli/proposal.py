"""A proposal on the screen, with all that a person needs to decide on it."""

import click

from memkb.cli.common import paint, say
from memkb.lesson import evidence, guard_words
from memkb.review import check, replay
from memkb.store.catalog import Catalog, Entry
from memkb.util.text import count, ends

REPLAYED = 200  # transcripts, so that the first screen is as quick after years


def field(name: str, text: str, **style: object) -> None:
    if text:
        click.echo(
            paint(f"  {name:<9}", dim=True)
            + paint(ends(text, 700).replace("\n", "\n" + " " * 11), **style)
        )


def describe(entry: Entry, past: replay.Past) -> None:
    lesson, catalog = entry.lesson, Catalog(entry.base)
    proofs = catalog.evidence(lesson.id).values()
    say(
        {"revise": "New version: ", "retire": "Retire: "}.get(entry.change, "") + lesson.title,
        bold=True,
    )
    field("Why", lesson.reason, fg="yellow")
    field("Failed", lesson.failed, fg="red")
    field("Error", lesson.error)
    field("Worked", lesson.worked, fg="green")
    if evidence.is_edited(lesson, (each.body for each in proofs)):
        field("", evidence.EDITED, fg="yellow")
    field("Cause", lesson.cause)
    field("Tip", lesson.tip)
    field("Risk", lesson.risk, fg="red", bold=True)
    field(
        "Scope", " ".join([lesson.scope, lesson.key, *(f"on {name}" for name in lesson.platform)])
    )
    sources = [f"{each.client} {each.source}:{each.lines[0]}" for each in proofs]
    field(
        "Evidence",
        f"{count(catalog.seen(lesson), 'session')}"
        + "".join(f"; {source}" for source in sources[:1])
        + (", written by a model" if lesson.by_model else ""),
    )
    counts = past.counts(lesson)
    replayed = (
        "in recent sessions, would have stopped {stopped} and blocked {blocked}".format(**counts)
        if counts
        else "no history to try it on"
    )
    if lesson.trigger:
        field("Guard", f"stops {guard_words.phrase(lesson.trigger)}\n{replayed}")
    else:
        field("Guard", "none; it is given after the error, and for tasks")
    field("Pattern", lesson.error_pattern)
    field("Replaces", ", ".join(lesson.supersedes))
    for _, _, problem in check.trigger_problems(lesson):
        field("Problem", problem, fg="red", bold=True)
