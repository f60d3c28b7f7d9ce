"""`memkb list`, `show` and `log`: look at lessons."""

import click

from memkb.cli.common import all_projects_option, command, flag, given
from memkb.cli.output import paint, say
from memkb.kb import KnowledgeBase
from memkb.lesson.evidence import EDITED
from memkb.results.review import (
    LessonsResult,
    LessonSummary,
    LogEvent,
    LogResult,
    ShownEvidence,
    ShowResult,
)
from memkb.util.text import count

_STATUS_COLOURS = {"approved": "green", "proposed": "yellow"}
_CHANGE_NOTES = {"revise": " [new version]", "retire": " [to retire]"}
_WORD_WIDTH = len("approved")  # of a status or an action
_TIME_WIDTH = len("2026-01-31 12:00")
_COMMIT_CHARS = 8


def _row(lesson: LessonSummary, id_width: int, with_project: bool) -> str:
    status = paint(lesson["status"].ljust(_WORD_WIDTH), fg=_STATUS_COLOURS.get(lesson["status"]))
    name = paint(lesson["id"].ljust(id_width), fg="cyan")
    row = f"{status} {lesson['seen']:>3}× {name}  {paint(lesson['title'])}"
    if with_project:
        row += paint(f"  ({lesson['key'] or 'any project'})", dim=True)
    notes = _CHANGE_NOTES.get(lesson.get("change", ""), "")
    if lesson["risk"]:
        notes += f" [risk: {lesson['risk']}]"
    return row + paint(notes, fg="red")


def _show_list(result: LessonsResult) -> None:
    lessons = result["lessons"]
    id_width = max((len(lesson["id"]) for lesson in lessons), default=0)
    # A lesson's project is worth its room only if the list has more than one.
    projects = {lesson["key"].lower() for lesson in lessons if lesson["scope"] == "repo"}
    for lesson in lessons:
        click.echo(_row(lesson, id_width, with_project=len(projects) > 1))
    if not lessons:
        say("No lessons. `memkb ingest` learns from transcripts.")
    if elsewhere := result["elsewhere"]:
        say(f"{elsewhere} more belong to other projects; --all-projects lists them.", dim=True)


@command("list", "memkb list --status proposed", _show_list)
@click.option(
    "--status",
    type=click.Choice(["approved", "proposed", "rejected", "retired", "all"], case_sensitive=False),
    help="By default, proposed and approved.",
)
@all_projects_option
def list_(kb: KnowledgeBase, status: str | None, all_projects: bool) -> LessonsResult:
    """List lessons: status, sessions that showed the failure, id and title."""
    return kb.lessons(status or "", all_projects=all_projects)


def _show_evidence(evidence: ShownEvidence) -> None:
    first, last = evidence["lines"]
    say(f"\nEvidence {evidence['path']}: {evidence['source']}, lines {first}–{last}", bold=True)
    original = evidence.get("original")
    if not original:
        say(evidence["body"])
        return
    if original["file"] is None:
        say("The source is no longer here (--in names a folder to look in). The evidence says:")
        say(evidence["body"])
        return
    verdict = "still matches" if original["matches"] else "NO LONGER MATCHES"
    say(f"{original['file']} {verdict}.")
    for number, line in enumerate(original["lines"], first):
        say(f"{number:>6}  {line}")


def _show_lesson(result: ShowResult) -> None:
    heading = f"{result['status'].capitalize()}, seen in {count(result['seen'], 'session')}"
    if result["doubt"]:
        heading += f"; in doubt: {result['doubt']}"
    say(heading, bold=True)
    if result["edited"]:
        say(f"Its working command was {EDITED}.", fg="yellow")
    say(result["text"].rstrip())
    if given("evidence") or given("source") or given("folders"):
        for evidence in result["evidence"]:
            _show_evidence(evidence)
    elif result["evidence"]:
        say(
            f"\nIts evidence is {count(len(result['evidence']), 'excerpt')}, which --evidence prints.",
            dim=True,
        )


@command("show", "memkb show kubectl-get-all --evidence", _show_lesson)
@click.argument("lesson_id", metavar="ID")
@flag("--evidence", "Print the evidence too.")
@flag("--source", "Print the original span, and say whether it still matches.")
@click.option(
    "--in",
    "folders",
    multiple=True,
    metavar="PATH",
    help="With --source: look here, not in the current folder.",
)
def show(
    kb: KnowledgeBase, lesson_id: str, evidence: bool, source: bool, folders: tuple[str, ...]
) -> ShowResult:
    """Print a lesson. The start or the end of its id is enough."""
    if source and not folders:
        folders = (".",)
    return kb.show(lesson_id, source=folders or None)


def _show_event(event: LogEvent) -> None:
    # A shallow clone may not know the date.
    when = event["at"][:_TIME_WIDTH].replace("T", " ") or "date unknown"
    action = paint(event["action"].ljust(_WORD_WIDTH), bold=True)
    name = paint(event["id"], fg="cyan")
    line = f"{when:<{_TIME_WIDTH}}  {action} {name} by {paint(event['who'])}"
    if event["commit"]:
        line += f" in {event['commit'][:_COMMIT_CHARS]}"
    click.echo(line)
    if event["why"]:
        say(f"{'':{_TIME_WIDTH}}  {event['why']}", dim=True)


def _show_log(result: LogResult) -> None:
    for event in result["events"]:
        _show_event(event)
    if not result["events"]:
        say("Git has no history of this yet.")


@command("log", "memkb log kubectl-get-all", _show_log)
@click.argument("lesson_id", metavar="[ID]", default="")
@all_projects_option
def log(kb: KnowledgeBase, lesson_id: str, all_projects: bool) -> LogResult:
    """Show who proposed, approved, changed and retired lessons, when (UTC) and why."""
    return kb.log(lesson_id, all_projects=all_projects)
