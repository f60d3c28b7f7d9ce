"""`memkb pr`: choose lessons, look at them, and publish them."""

import re
import shutil
import sys

import click

from memkb.cli.common import command, flag, paint, say, warn
from memkb.cli.team import warn_of_clashes
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.util.text import count, one_line
from memkb.util.types import Json

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_NO_LESSON = (
    "No lesson is waiting, so there is nothing to publish. --counts sends your counts alone."
)
_COLUMNS = f"{'':>3}  seen  stopped/blocked  "


def _remarks(row: Json) -> str:
    found = {
        f"risk: {row['risk']}": row["risk"],
        "edited by hand": row["by_hand"],
        "in the open request": row["in_request"],
    }
    return "".join(f" [{remark}]" for remark, applies in found.items() if applies)


def _table(plan: Json) -> str:
    """The end of an id is enough to name it."""
    room = max(30, shutil.get_terminal_size((120, 0)).columns - len(_COLUMNS) - 10)
    lines = [paint(f"{_COLUMNS}{'id':<10}lesson", bold=True)] if plan["table"] else []
    for number, row in enumerate(plan["table"], 1):
        figures = f"{number:>3}  {row['seen']:>4}  {row['replay']:>15}  "
        name = paint(row["id"][-8:].ljust(10), fg="cyan")
        title = paint(one_line(row["title"], room))
        lines.append(figures + name + title + paint(_remarks(row), fg="yellow"))
    lines += [paint(f"Leaves the open request: {path}") for path in plan["withdrawn"]]
    sizes = f"{count(len(plan['table']), 'lesson')} in {count(len(plan['files']), 'file')}"
    return "\n".join([*lines, paint(f"{sizes}, for a request to {plan['target']}.")])


def _diff(plan: Json) -> str:
    lines = plan["diff"].split("\n")
    return "\n".join(paint(line, fg=_COLOURS.get(line[:1])) for line in lines)


def _numbers(answer: str, most: int) -> list[int]:
    """Nothing unless all of it is numbers and ranges within the table."""
    found: list[int] = []
    for part in answer.replace(",", " ").split():
        span = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= most:
            return []
        found += range(int(span[1]), int(span[2] or span[1]) + 1)
    return found


def _ask(plan: Json) -> bool | list[str]:
    rows = plan["table"]
    choice = "numbers such as 1,3-4, " if len(rows) > 1 else ""
    question = f"Publish? [y]es, {choice}[d]iff, or [n]o"
    while True:
        answer = click.prompt(question, default="n", err=True).strip().lower()
        if answer in ("y", "yes", "a", "all", "n", "no", "q"):
            return answer[0] in "ya"
        if answer in ("d", "diff"):
            click.echo_via_pager(_diff(plan))
        elif numbers := _numbers(answer, len(rows)):
            return [rows[number - 1]["id"] for number in numbers]
        else:
            click.echo("That is none of the choices.", err=True)


def _show(result: Json) -> None:
    warn_of_clashes(result["clashed"])
    if not (result["files"] or result["withdrawn"]):
        say("Nothing is waiting." if click.get_current_context().params["counts"] else _NO_LESSON)
        return
    if not result["pushed"]:
        say("Nothing was pushed.")
        return
    what = count(len(result["lessons"]), "lesson") if result["lessons"] else "no lesson"
    files = count(len(result["files"]), "file")
    say(f"Pushed {what} in {files} to {result['remote']} as {result['branch']}.")
    if not result["files"]:
        say("Nothing is left in the request, so you can close it.")
        return
    if any(row["by_hand"] for row in result["table"]):
        say("Your edits by hand are proposals now. Undo them in your checkout before you pull.")
    if result["problem"]:
        warn(result["problem"])
    if result["opened"]:
        say(result["url"])
        return
    place = f"at {result['url']}" if result["url"] else "from that branch"
    say(f"Open a pull request {place} with this text:\n\n{result['title']}\n\n{result['body']}")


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
) -> Json:
    """Publish the proposals named, or offer the choice, and open or update the pull request.

    Lessons that the open request has already stay in it.
    """

    def confirm(plan: Json) -> bool | list[str]:
        is_json = click.get_current_context().meta["json"]
        if not (is_json and (yes or dry_run)):
            click.echo(_table(plan), err=is_json)
        if dry_run and not is_json:
            click.echo_via_pager(f"\n{_diff(plan)}")
        if yes or dry_run:
            return not dry_run
        if not sys.stdin.isatty():
            raise MemkbError(
                "Nothing was pushed, as there is no terminal to ask at. "
                "--dry-run shows the diff, and --yes publishes."
            )
        return _ask(plan)

    return kb.pr(confirm, lesson_ids, counts=counts, to=to)
