"""`memkb edit`: correct a lesson in an editor, or from a file."""

import sys
from typing import IO

import click

from memkb.cli.common import command, flag, space_of
from memkb.cli.output import near, say, warn
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.results.review import EditResult
from memkb.review import edit as editing
from memkb.util.encoding import MAX_NOTE_BYTES, decode


def _show_problems(result: EditResult) -> None:
    for problem in result["problems"]:
        say(f"{problem}.", fg="red")


def _show_backtest(result: EditResult) -> None:
    if tried := result["backtest"]:
        figures = f"would have stopped {tried['stopped']} and blocked {tried['blocked']}"
        say(f"Guard: stops {result['guard']}; in your history it {figures}.")
        for line in tried["blocked_commands"]:
            say(f"  would block: {line}", fg="yellow")
    elif result["guard"]:
        say(f"Guard: stops {result['guard']}; there is no history to try it on.")
    if result["risk"]:
        say(f"Risk: {result['risk']}.", fg="red")
    for remark in result["remarks"]:
        say(remark, fg="yellow")


def _next_step(result: EditResult) -> str:
    if result["status"] == "approved":
        return "It is committed."
    if result.get("checked_out"):
        return f"{near(result['path'])} is changed. Commit it, and push it to the request."
    if result["review"] == "pr":
        return f"It is proposed. Next: `memkb pr {result['id']}`."
    return f"It is proposed. Next: `memkb approve {result['id']}`."


def _show(result: EditResult) -> None:
    name = result["id"]
    if result["problems"]:
        _show_problems(result)
        say(f"The lesson is unchanged, and your text is kept: `memkb edit {name}` opens it again.")
    elif not result["changed"]:
        say("Nothing was changed.")
    else:
        say(f"Edited {name}: {result['title']}")
        _show_backtest(result)
        say(_next_step(result))


def in_editor(kb: KnowledgeBase, lesson_id: str) -> EditResult:
    """Open a lesson in the editor, until its text passes the check or the user gives up."""
    entry = editing.find(space_of(kb), lesson_id)
    text = entry.lesson.text
    if kept := editing.draft_of(entry).on_top_of(text):
        text = kept.text
        warn("This goes on from the text that was kept. --afresh starts from the lesson instead.")
        if kept.has_clash:
            warn("The lesson has changed since. Your text stands in place of some of that change.")
    while True:
        text = click.edit(text, extension=".md", require_save=False) or text
        result = kb.edit(entry.lesson.id, text)
        # With no terminal there is nobody to ask, and the text is kept for the next run.
        if not (result["problems"] and sys.stdin.isatty()):
            return result
        _show_problems(result)
        if not click.confirm("Edit it again?", default=True):
            return result


@command("edit", "memkb edit kubectl-get-all", _show, failed=lambda result: result["problems"])
@click.argument("lesson_id", metavar="ID")
@click.option(
    "--from",
    "source",
    type=click.File("rb"),
    metavar="FILE",
    help="Take the whole new text from FILE (- for stdin), and open no editor.",
)
@flag("--afresh", "Drop the text that was kept from an edit that failed the check.")
def edit(kb: KnowledgeBase, lesson_id: str, source: IO[bytes] | None, afresh: bool) -> EditResult:
    """Correct a proposal or an approved lesson in $EDITOR, then check and backtest it.

    With local review, the edit of an approved lesson is committed. Every other edit is a proposal.
    """
    if afresh:
        editing.draft_of(editing.find(space_of(kb), lesson_id)).discard()
    if source is None:
        return in_editor(kb, lesson_id)
    # The one byte past the limit lets a text that is too long be refused, and not cut.
    text = decode(source.read(MAX_NOTE_BYTES + 1))
    if not text.strip():
        raise MemkbError("The new text is empty. `memkb show --json` gives the old one as `text`.")
    return kb.edit(lesson_id, text)
