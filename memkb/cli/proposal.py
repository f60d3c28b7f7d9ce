"""A proposal on the screen, with all that a person needs to decide on it."""

import click

from memkb.cli.output import paint, say
from memkb.lesson import evidence, guard_words
from memkb.lesson.model import Lesson
from memkb.review import check, replay
from memkb.store.catalog import Catalog, Entry
from memkb.util.text import count, ends

REPLAYED = 200  # transcripts, so that the first screen is as quick after years
_NAME_WIDTH = 9
_FIELD_CHARS = 700
_CHANGES = {"revise": "New version: ", "retire": "Retire: "}


def field(name: str, text: str, **style: object) -> None:
    """Print a named text, if there is one, with all its lines in one column."""
    if not text:
        return
    label = f"  {name:<{_NAME_WIDTH}}"
    indented = ends(text, _FIELD_CHARS).replace("\n", "\n" + " " * len(label))
    click.echo(paint(label, dim=True) + paint(indented, **style))


def _scope(lesson: Lesson) -> str:
    words = [lesson.scope, lesson.key]
    for platform in lesson.platform:
        words.append(f"on {platform}")
    return " ".join(words)


def _guard(lesson: Lesson, past: replay.Past) -> str:
    if not lesson.trigger:
        return "none; it is given after the error, and for tasks"
    stops = f"stops {guard_words.phrase(lesson.trigger)}"
    counts = past.counts(lesson)
    if not counts:
        return f"{stops}\nno history to try it on"
    figures = f"stopped {counts['stopped']} and blocked {counts['blocked']}"
    return f"{stops}\nin recent sessions, would have {figures}"


def describe(entry: Entry, past: replay.Past) -> None:
    """Print a proposal, with what its guard would have done in the past."""
    lesson = entry.lesson
    catalog = Catalog(entry.base)
    proofs = list(catalog.evidence(lesson.id).values())
    seen = count(catalog.seen(lesson), "session")
    if proofs:
        first = proofs[0]
        seen += f"; {first.client} {first.source}:{first.lines[0]}"
    if lesson.by_model:
        seen += ", written by a model"

    say(_CHANGES.get(entry.change, "") + lesson.title, bold=True)
    field("Why", lesson.reason, fg="yellow")
    field("Failed", lesson.failed, fg="red")
    field("Error", lesson.error)
    field("Worked", lesson.worked, fg="green")
    if evidence.is_edited(lesson, [proof.body for proof in proofs]):
        field("", evidence.EDITED, fg="yellow")
    field("Cause", lesson.cause)
    field("Tip", lesson.tip)
    field("Risk", lesson.risk, fg="red", bold=True)
    field("Scope", _scope(lesson))
    field("Evidence", seen)
    field("Guard", _guard(lesson, past))
    field("Pattern", lesson.error_pattern)
    field("Replaces", ", ".join(lesson.supersedes))
    for _, _, problem in check.trigger_problems(lesson):
        field("Problem", problem, fg="red", bold=True)
