"""`memkb add`: record a failure by options, as JSON, or in an editor."""

import re
import sys
from typing import TypedDict, cast

import click

from memkb.cli.common import command, flag, stdin_text, together
from memkb.cli.output import say
from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.kb import KnowledgeBase
from memkb.learn.record import FIELDS, as_text
from memkb.results.learning import AddResult
from memkb.util import jsonio
from memkb.util.types import Json

_ANY_FIELD = "|".join(FIELDS)
_FORM_HEADING = re.compile(rf"^## ({_ANY_FIELD})[ \t]*\r?$", re.MULTILINE)
_FIELD_IN_BACKTICKS = re.compile(rf"`({_ANY_FIELD})`")
_DATE_CHARS = len("2026-01-31")


class _Evaluations(TypedDict):
    evaluations: list[Json]  # rows of the journal


def _hint(name: str) -> str:
    return f"<!-- {FIELDS[name]} -->"


def _from_editor() -> dict[str, str]:
    form = "".join(f"## {name}\n{_hint(name)}\n\n" for name in FIELDS)
    written = click.edit(form, extension=".md") or ""
    # The split gives what stands before the first heading, and then each name and its text.
    _, *parts = _FORM_HEADING.split(written)
    fields = {}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        fields[name] = text.replace(_hint(name), "").strip()
    filled = [text for text in fields.values() if text]
    if not filled:
        raise MemkbError("The form came back empty, so nothing was recorded.")
    if not (fields.get("title") or fields.get("failed")):
        # What the user has typed would otherwise be refused, and lost.
        fields["title"] = filled[0].partition("\n")[0]
    return fields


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


def _evaluations(project: str) -> _Evaluations:
    rows = journal.read("evaluations", project)
    return {"evaluations": [row for row in rows if row.get("project") == project]}


def _verdict(result: AddResult) -> str:
    decision = result["decision"]
    if decision == "proposed":
        return f"Proposed {result['id']}. `memkb review` approves it."
    if decision == "deferred":
        # The reason names fields, which on the command line are options.
        reason = _FIELD_IN_BACKTICKS.sub(r"--\1", result["reason"])
        return f"Deferred, so nothing is proposed yet: {reason}."
    return (
        f"{decision.capitalize()} ({result['id'] or result['classification']}): "
        f"{result['reason']}. `memkb add --history` keeps it."
    )


def _show(result: AddResult | _Evaluations) -> None:
    if "evaluations" in result:
        for row in cast(_Evaluations, result)["evaluations"]:
            day = row["at"][:_DATE_CHARS]
            title = row.get("fields", {}).get("title")
            say(f"{day} {row.get('decision'):<8} {row.get('classification'):<18} {title}")
        return
    say(_verdict(result))
    for line in as_text(result):
        say(line)


@command(
    "add",
    'memkb add --failed "make seed" --error "no such table" --worked "make migrate seed"',
    _show,
)
@click.argument("source", metavar="[-]", required=False, type=click.Choice(["-"]))
@together(*[click.option(f"--{name}", help=text) for name, text in FIELDS.items()])
@flag("--history", "List this project's past evaluations, rejected and deferred ones too.")
def add(
    kb: KnowledgeBase, source: str | None, history: bool, **options: str | None
) -> AddResult | _Evaluations:
    """Propose a lesson from options, from JSON on stdin, or with neither in $EDITOR.

    For a command, --failed, --error and --worked are enough. Any other failure needs a title, an
    expectation, a mismatch, an impact, a cause and a prevention.

    A user's correction needs only --title and --trigger.
    """
    if history:
        return _evaluations(kb.project)
    fields = {name: value for name, value in options.items() if value is not None}
    is_piped = not fields and not sys.stdin.isatty()
    if source or is_piped:
        fields = _from_stdin() | fields
    return kb.add(fields or _from_editor())
