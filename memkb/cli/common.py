"""What commands share: their common options, and safe printing."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from memkb.kb import KnowledgeBase
from memkb.store.workspace import Workspace
from memkb.util.text import MIB, as_saved, visible
from memkb.util.types import Json

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def command(
    name: str,
    example: str,
    show: Callable[[Json], None] | None = None,
    failed: Callable[[Json], object] | None = None,
    **settings: Any,
) -> Callable[[Command], click.Command]:
    """A command whose function takes a KnowledgeBase first.

    With `show`, it returns its result, which `show` prints for people and `--json` for programs.
    `failed` says from the result whether to exit with 1.
    """

    def decorate(function: Command) -> click.Command:
        @functools.wraps(function)
        def run(
            kb: str | None, project: str | None, as_json: bool = False, **arguments: Any
        ) -> None:
            context = click.get_current_context()
            outer, context.meta["json"] = context.find_root().params, as_json
            result = function(
                KnowledgeBase(kb or outer["kb"], project=project or outer["project"]), **arguments
            )
            if as_json:
                click.echo(json.dumps(result, indent=2))
            elif show:
                show(result)
                for warning in result.get("warnings", ()):
                    warn(passed_over(warning))
            if failed and failed(result):
                sys.exit(1)

        made: click.Command = click.command(name, epilog=f"\b\nExample:\n  {example}", **settings)(
            run
        )
        made.params += (
            [click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON.")]
            if show
            else []
        )
        made.params.append(
            click.Option(["--kb"], metavar="DIR", help="Use this base and no other.")
        )
        made.params.append(click.Option(["--project"], metavar="KEY", help="Act for this project."))
        return made

    return decorate


def space_of(kb: KnowledgeBase) -> Workspace:
    """For the commands that talk with a person, and so are no part of the public API."""
    return kb._space


def flag(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, help=text)


def paint(text: object, **style: Any) -> str:
    """Anyone's text, unable to steer the terminal, in a style of ours."""
    safe = visible(str(text))
    return click.style(safe, **style) if style and not os.environ.get("NO_COLOR") else safe


def say(text: object = "", **style: Any) -> None:
    click.echo(paint(text, **style))


def warn(text: str) -> None:
    click.echo(f"{paint('Warning:', fg='yellow')} {paint(text)}", err=True)


def passed_over(warning: Json) -> str:
    line = f":{warning['line']}" if warning["line"] else ""
    return f"{near(warning['source'])}{line} was passed over: {warning['reason']}."


def near(path: str) -> str:
    """A path as short as it can be from here."""
    here = os.path.join(os.getcwd(), "")
    return path.removeprefix(here)


def stdin_text() -> str:
    """Of a stream past the limit for notes, the head and the tail."""
    data, tail = sys.stdin.buffer.read(10 * MIB), b""
    while part := sys.stdin.buffer.read(MIB):
        tail = (tail + part)[-MIB:]
    return as_saved(data + tail).text


def words(text: tuple[str, ...]) -> str:
    return stdin_text() if text == ("-",) else " ".join(text)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, if that is a terminal, which appears with the first step."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def step(done: int, total: int) -> None:
            if not bars:
                bars.append(
                    stack.enter_context(
                        click.progressbar(
                            length=1000,
                            label=label,
                            file=sys.stderr,
                            hidden=not sys.stderr.isatty(),
                        )
                    )
                )
            bars[0].update(1000 * done // max(1, total) - bars[0].pos)

        yield step
