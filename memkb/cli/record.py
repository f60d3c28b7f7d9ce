"""`memkb add`: record a failure by flags, as JSON, or in an editor."""

import re
import sys
from typing import Any

import click

from memkb.cli.common import Command, command, flag, say, stdin_text
from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn.record import FIELDS, as_text
from memkb.util import jsonio
from memkb.util.types import Json


def _field_options(function: Command) -> Command:
    for name, text in reversed(FIELDS.items()):
        function = click.option(f"--{name}", help=text)(function)
    return function


def _from_editor() -> Json:
    form = "".join(f"## {name}\n<!-- {text} -->\n\n" for name, text in FIELDS.items())
    written = click.edit(form, extension=".md") or ""
    parts = re.split(rf"(?m)^## ({'|'.join(FIELDS)})[ \t]*\r?$", written)
    fields = {
        name: text.replace(f"<!-- {FIELDS[name]} -->", "").strip()
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    if not any(fields.values()):
        raise MemkbError("The form came back empty, so nothing was recorded.")
    if fields.get("title") or fields.get("failed"):
        return fields
    return fields | {"title": next(filter(None, fields.values())).split("\n")[0]}


def _from_stdin() -> Json:
    try:
        fields = jsonio.loads_shallow(stdin_text().encode())
    except FormatError as error:
        raise MemkbError(
            f"stdin cannot be read: {error}. Send one JSON object, or use the options."
        ) from None
    if not isinstance(fields, dict):
        raise MemkbError(
            "stdin must hold one JSON object, with the fields that `memkb add --help` names."
        )
    return fields


def _as_options(reason: str) -> str:
    return re.sub(rf"`({'|'.join(FIELDS)})`", r"--\1", reason)


def _show(result: Json) -> None:
    for row in result.get("evaluations", ()):
        say(
            f"{row['at'][:10]} {row.get('decision'):<8} "
            f"{row.get('classification'):<18} {row.get('fields', {}).get('title')}"
        )
    if "evaluations" in result:
        return
    if result["decision"] == "proposed":
        say(f"Proposed {result['id']}. `memkb review` approves it.")
    elif result["decision"] == "deferred":
        say(f"Deferred, so nothing is proposed yet: {_as_options(result['reason'])}.")
    else:
        say(
            f"{result['decision'].capitalize()} ({result['id'] or result['classification']}): "
            f"{result['reason']}. `memkb add --history` keeps it."
        )
    for line in as_text(result):
        say(line)


@command(
    "add",
    'memkb add --failed "make seed" --error "no such table" --worked "make migrate seed"',
    _show,
)
@click.argument("source", metavar="[-]", required=False, type=click.Choice(["-"]))
@_field_options
@flag("--history", "List this project's past evaluations, rejected and deferred ones too.")
def add(kb: KnowledgeBase, source: str | None, history: bool, **given: Any) -> Json:
    """Propose a lesson from options, from JSON on stdin, or with neither in $EDITOR.

    For a command, --failed, --error and --worked are enough. Any other failure needs a title, an
    expectation, a mismatch, an impact, a cause and a prevention.

    A user's correction needs only --title and --trigger.
    """
    if history:
        return {
            "evaluations": [
                row
                for row in journal.read("evaluations", kb.project)
                if row.get("project") == kb.project
            ]
        }
    fields = {name: value for name, value in given.items() if value is not None}
    if source or not (fields or sys.stdin.isatty()):
        fields = _from_stdin() | fields
    return kb.add(fields or _from_editor())
