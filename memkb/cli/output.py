"""Printing. Lessons and transcripts are anyone's text, so all of it passes through `paint`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from memkb.util.text import visible

if TYPE_CHECKING:
    from memkb.results.learning import SkippedFile
    from memkb.results.review import UnreadFile

UNKNOWN = "–"  # in place of a figure
_BAR_STEPS = 1000


def paint(text: object, **style: Any) -> str:
    """A text that cannot steer the terminal, in a style of ours."""
    safe = visible(str(text))
    if not style or os.environ.get("NO_COLOR"):
        return safe
    return click.style(safe, **style)


def say(text: object = "", **style: Any) -> None:
    """Print a line on stdout."""
    click.echo(paint(text, **style))


def warn(text: str) -> None:
    """Print a warning on stderr."""
    click.echo(f"{paint('Warning:', fg='yellow')} {paint(text)}", err=True)


def near(path: str) -> str:
    """A path from the current folder if it lies below that, and else as it is."""
    here = os.path.join(os.getcwd(), "")
    return path.removeprefix(here)


def first_few(names: Sequence[str], most: int) -> str:
    """Some names in a line, as in "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most} more"
    return listed


def list_first(lines: Sequence[str], most: int, hint: str = "") -> None:
    """Print the first of some painted lines, indented, and then how many more there are."""
    for line in lines[:most]:
        click.echo(f"  {line}")
    if len(lines) > most:
        say(f"  and {len(lines) - most} more{hint}")


def risk_label(risk: str) -> str:
    """The painted note that follows a risky lesson's title."""
    if not risk:
        return ""
    return paint(f"  [risk: {risk}]", fg="red")


def warn_of_unread(warnings: Iterable[UnreadFile]) -> None:
    for warning in warnings:
        place = near(warning["source"])
        if warning["line"]:
            place += f":{warning['line']}"
        warn(f"{place} was passed over: {warning['reason']}.")


def warn_of_skipped(files: Iterable[SkippedFile]) -> None:
    for file in files:
        warn(f"{near(file['source'])} was skipped: {file['reason']}.")


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A function that moves a bar on stderr, if that is a terminal."""
    with ExitStack() as stack:
        bar = None

        def step(done: int, total: int) -> None:
            nonlocal bar
            # The bar appears with the first step, so a run with nothing to do shows none.
            if bar is None:
                hidden = not sys.stderr.isatty()
                bar = stack.enter_context(
                    click.progressbar(
                        length=_BAR_STEPS, label=label, file=sys.stderr, hidden=hidden
                    )
                )
            bar.update(_BAR_STEPS * done // max(1, total) - bar.pos)

        yield step
