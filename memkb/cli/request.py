"""`memkb pr`: choose lessons, look at them, and publish them."""

import re
import shutil
import sys

import click

from memkb.cli.common import command, flag, given, wants_json
from memkb.cli.output import paint, say, warn
from memkb.cli.sync import warn_of_clashes
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.results.review import OfferedLesson, PrResult
from memkb.util.text import count, one_line

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_HEADINGS = "     seen  stopped/blocked  id        "
_ID_CHARS = 8  # from its end, which is enough to name a lesson
_USUAL_COLUMNS = 120
_LEAST_TITLE_CHARS = 30
_RANGE = re.compile(r"(?P<first>\d{1,6})(?:-(?P<last>\d{1,6}))?")


def _remarks(row: OfferedLesson) -> str:
    remarks = ""
    if row["risk"]:
        remarks += f" [risk: {row['risk']}]"
    if row["by_hand"]:
        remarks += " [edited by hand]"
    if row["in_request"]:
        remarks += " [in the open request]"
    return remarks


def _table(plan: PrResult) -> str:
    """The lessons on offer, with the numbers by which the user chooses."""
    columns = shutil.get_terminal_size((_USUAL_COLUMNS, 0)).columns
    title_chars = max(_LEAST_TITLE_CHARS, columns - len(_HEADINGS))
    lines = []
    if plan["table"]:
        lines.append(paint(f"{_HEADINGS}lesson", bold=True))
    for number, row in enumerate(plan["table"], 1):
        figures = f"{number:>3}  {row['seen']:>4}  {row['replay']:>15}"
        name = paint(row["id"][-_ID_CHARS:].ljust(_ID_CHARS), fg="cyan")
        title = paint(one_line(row["title"], title_chars))
        lines.append(f"{figures}  {name}  {title}{paint(_remarks(row), fg='yellow')}")
    for path in plan["withdrawn"]:
        lines.append(paint(f"Leaves the open request: {path}"))
    sizes = f"{count(len(plan['table']), 'lesson')} in {count(len(plan['files']), 'file')}"
    lines.append(paint(f"{sizes}, for a request to {plan['target']}."))
    return "\n".join(lines)


def _diff(plan: PrResult) -> str:
    lines = plan["diff"].split("\n")
    return "\n".join(paint(line, fg=_DIFF_COLOURS.get(line[:1])) for line in lines)


def _numbers(answer: str, most: int) -> list[int]:
    """The numbers in an answer such as 1,3-4; none unless all of it is numbers up to `most`."""
    numbers: list[int] = []
    for part in answer.replace(",", " ").split():
        span = _RANGE.fullmatch(part)
        if not span:
            return []
        first = int(span["first"])
        last = int(span["last"] or first)
        if not 1 <= first <= last <= most:
            return []
        numbers += range(first, last + 1)
    return numbers


def _ask(plan: PrResult) -> bool | list[str]:
    """The user's answer: yes, no, or the ids of the lessons to publish."""
    rows = plan["table"]
    question = "Publish? [y]es, [d]iff, or [n]o"
    if len(rows) > 1:
        question = "Publish? [y]es, numbers such as 1,3-4, [d]iff, or [n]o"
    while True:
        answer = click.prompt(question, default="n", err=True).strip().lower()
        if answer in ("y", "yes", "a", "all"):
            return True
        if answer in ("n", "no", "q"):
            return False
        if answer in ("d", "diff"):
            click.echo_via_pager(_diff(plan))
        elif numbers := _numbers(answer, len(rows)):
            return [rows[number - 1]["id"] for number in numbers]
        else:
            click.echo("That is none of the choices.", err=True)


def _confirm(plan: PrResult, yes: bool, dry_run: bool) -> bool | list[str]:
    if not wants_json():
        click.echo(_table(plan))
        if dry_run:
            click.echo_via_pager(f"\n{_diff(plan)}")
    # A dry run counts for more than --yes.
    if dry_run:
        return False
    if yes:
        return True
    if wants_json():
        # The question is about the table, and stdout is kept for the JSON.
        click.echo(_table(plan), err=True)
    if not sys.stdin.isatty():
        raise MemkbError(
            "Nothing was pushed, as there is no terminal to ask at. "
            "--dry-run shows the diff, and --yes publishes."
        )
    return _ask(plan)


def _show_request(result: PrResult) -> None:
    """Print the request's address, or how to open it by hand."""
    if result["problem"]:
        warn(result["problem"])
    if result["opened"]:
        say(result["url"])
        return
    place = f"at {result['url']}" if result["url"] else "from that branch"
    say(f"Open a pull request {place} with this text:\n\n{result['title']}\n\n{result['body']}")


def _show_pushed(result: PrResult) -> None:
    lessons = "no lesson"
    if result["lessons"]:
        lessons = count(len(result["lessons"]), "lesson")
    files = count(len(result["files"]), "file")
    say(f"Pushed {lessons} in {files} to {result['remote']} as {result['branch']}.")
    if not result["files"]:
        say("Nothing is left in the request, so you can close it.")
        return
    if any(row["by_hand"] for row in result["table"]):
        say("Your edits by hand are proposals now. Undo them in your checkout before you pull.")
    _show_request(result)


def _show(result: PrResult) -> None:
    warn_of_clashes(result["clashed"])
    has_changes = result["files"] or result["withdrawn"]
    if has_changes and result["pushed"]:
        _show_pushed(result)
    elif has_changes:
        say("Nothing was pushed.")
    elif given("counts"):
        say("Nothing is waiting.")
    else:
        say(
            "No lesson is waiting, so there is nothing to publish. --counts sends your counts alone."
        )


@command("pr", "memkb pr kubectl-get-all 4eee42c5", _show)
@click.argument("lesson_ids", metavar="[ID]...", nargs=-1)
@flag("--yes", "Publish without asking.")
@flag("--dry-run", "Show what would be published, with its diff, and push nothing.")
@flag("--counts", "Publish your counts and new evidence, even with no lesson.")
@click.option(
    "--to",
    metavar="REMOTE",
    default="",
    help="Open the request there.  [default: upstream or origin]",
)
def pr(
    kb: KnowledgeBase, lesson_ids: tuple[str, ...], yes: bool, dry_run: bool, counts: bool, to: str
) -> PrResult:
    """Publish the proposals named, or offer the choice, and open or update the pull request.

    Lessons that the open request has already stay in it.
    """
    return kb.pr(lambda plan: _confirm(plan, yes, dry_run), lesson_ids, counts=counts, to=to)
