"""How a command is made: its common options, its KnowledgeBase, and its input."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from memkb.cli.output import warn_of_unread
from memkb.kb import KnowledgeBase
from memkb.util.encoding import as_saved
from memkb.util.text import MIB

if TYPE_CHECKING:
    from memkb.results.review import UnreadFile
    from memkb.store.workspace import Workspace

Result = TypeVar("Result", bound=Mapping[str, object])
Function = TypeVar("Function", bound=Callable[..., Any])

_HEAD_BYTES = 10 * MIB
_BEYOND_ASCII = bytes(range(128, 256))
_TAIL_BYTES = MIB


def example(line: str) -> str:
    """The end of a command's help."""
    # Click does not wrap a paragraph that starts with \b.
    return f"\b\nExample:\n  {line}"


def command_without_json(
    name: str, usage: str, **settings: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function that takes a KnowledgeBase first, and prints for itself."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(kb: str | None, project: str | None, **arguments: Any) -> None:
            # Both options may also stand before the command's name.
            outer = click.get_current_context().find_root().params
            opened = KnowledgeBase(kb or outer["kb"], project=project or outer["project"])
            function(opened, **arguments)

        made: click.Command = click.command(name, epilog=example(usage), **settings)(run)
        made.params += [
            click.Option(["--kb"], metavar="DIR", help="Use this base and no other."),
            click.Option(["--project"], metavar="KEY", help="Act for this project."),
        ]
        return made

    return decorate


def command(
    name: str,
    usage: str,
    show: Callable[[Result], None],
    failed: Callable[[Result], object] | None = None,
    **settings: Any,
) -> Callable[[Callable[..., Result]], click.Command]:
    """Make a command of a function that takes a KnowledgeBase first, and returns a result.

    `show` prints that for people, and `--json` for programs. If it has `failed`, the exit is 1.
    """

    def decorate(function: Callable[..., Result]) -> click.Command:
        @functools.wraps(function)
        def run(kb: KnowledgeBase, as_json: bool, **arguments: Any) -> None:
            result = function(kb, **arguments)
            if as_json:
                click.echo(json.dumps(result, indent=2))
            else:
                show(result)
                warn_of_unread(cast("list[UnreadFile]", result.get("warnings", [])))
            if failed and failed(result):
                sys.exit(1)

        made = command_without_json(name, usage, **settings)(run)
        as_json = click.Option(
            ["--json", "as_json"], is_flag=True, help="Print the result as JSON."
        )
        made.params.insert(-2, as_json)  # before --kb and --project
        return made

    return decorate


def flag(name: str, text: str) -> Callable[[Function], Function]:
    """An option that takes no value."""
    return click.option(name, is_flag=True, help=text)


def together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Several options as one decorator, in the order in which the help lists them."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def given(name: str) -> Any:
    """The value of a parameter of the running command; None if it has none of that name."""
    return click.get_current_context().params.get(name)


def wants_json() -> bool:
    """Was `--json` given? Then nothing else may go to stdout."""
    return bool(given("as_json"))


def space_of(kb: KnowledgeBase) -> Workspace:
    """The bases themselves, for the commands that are no part of the public API."""
    return kb._space


def stdin_text() -> str:
    """All of stdin, or of a very long stream its head and its tail."""
    head = sys.stdin.buffer.read(_HEAD_BYTES)
    tail = b""
    while part := sys.stdin.buffer.read(_TAIL_BYTES):
        tail = (tail + part)[-_TAIL_BYTES:]
    # A cut within a character would make all of the text read as another encoding.
    if len(tail) == _TAIL_BYTES:
        head = head.rstrip(_BEYOND_ASCII)
        tail = tail.lstrip(_BEYOND_ASCII)
    return as_saved(head + tail).text


all_projects_option = flag(
    "--all-projects", "Include other projects' lessons in the personal base."
)
paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
