"""Commands that show lessons and decide on them."""

import click

from memkb.cli.common import command, flag, paint, say
from memkb.kb import KnowledgeBase
from memkb.lesson.evidence import EDITED
from memkb.util.text import count
from memkb.util.types import Json

_COLOURS = {"approved": "green", "proposed": "yellow"}


def _show_list(result: Json) -> None:
    width = max((len(lesson["id"]) for lesson in result["lessons"]), default=0)
    projects = {lesson["key"].lower() for lesson in result["lessons"] if lesson["scope"] == "repo"}
    for lesson in result["lessons"]:
        place = f"  ({lesson['key'] or 'any project'})" if len(projects) > 1 else ""
        notes = {"revise": " [new version]", "retire": " [to retire]"}.get(
            lesson.get("change", ""), ""
        )
        notes += f" [risk: {lesson['risk']}]" if lesson["risk"] else ""
        status = paint(lesson["status"].ljust(8), fg=_COLOURS.get(lesson["status"]))
        click.echo(
            f"{status} {lesson['seen']:>3}× {paint(lesson['id'].ljust(width), fg='cyan')} "
            f" {paint(lesson['title'])}{paint(place, dim=True)}{paint(notes, fg='red')}"
        )
    if not result["lessons"]:
        say("No lessons. `memkb ingest` learns from transcripts.")
    if result["elsewhere"]:
        say(
            f"{result['elsewhere']} more belong to other projects; --all-projects lists them.",
            dim=True,
        )


@command("list", "memkb list --status proposed", _show_list)
@click.option(
    "--status",
    type=click.Choice(["approved", "proposed", "rejected", "retired", "all"], case_sensitive=False),
    help="By default, proposed and approved.",
)
@flag("--all-projects", "Include other projects' lessons in the personal base.")
def list_(kb: KnowledgeBase, status: str | None, all_projects: bool) -> Json:
    """List lessons: status, sessions that showed the failure, id and title."""
    return kb.lessons(status or "", all_projects=all_projects)


def _show_lesson(result: Json) -> None:
    doubt = f"; in doubt: {result['doubt']}" if result["doubt"] else ""
    say(
        f"{result['status'].capitalize()}, seen in {count(result['seen'], 'session')}{doubt}",
        bold=True,
    )
    if result["edited"]:
        say(f"Its working command was {EDITED}.", fg="yellow")
    say(result["text"].rstrip())
    for evidence in result["evidence"]:
        first, last = evidence["lines"]
        say(f"\nEvidence {evidence['path']}: {evidence['source']}, lines {first}–{last}", bold=True)
        if original := evidence.get("original"):
            if original["file"] is None:
                say(
                    "The source is no longer here (--in names a folder to look in). The evidence says:"
                )
                say(evidence["body"])
                continue
            say(
                f"{original['file']} {'still matches' if original['matches'] else 'NO LONGER MATCHES'}."
            )
            for number, line in enumerate(original["lines"], first):
                say(f"{number:>6}  {line}")
        elif click.get_current_context().params["evidence"]:
            say(evidence["body"])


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
) -> Json:
    """Print a lesson. The start or the end of its id is enough."""
    return kb.show(lesson_id, source=folders or (["."] if source else None))


def _show_approved(result: Json) -> None:
    for lesson in result["lessons"]:
        say(f"{lesson['status'].capitalize()} {lesson['id']}: {lesson['title']}")
    for lesson in result["held"]:
        say(
            f"Left {lesson['id']} proposed, as its fix {lesson['risk']}. Name it, or add --risky.",
            fg="yellow",
        )
    if not result["lessons"] and not result["held"]:
        say(
            "Nothing was waiting for approval in this project. `memkb review --all-projects` covers the others."
        )


@command("approve", "memkb approve kubectl-get-all", _show_approved)
@click.argument("lesson_ids", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Approve all of this project's proposals.")
@flag("--risky", "With --all: also approve fixes that weaken safety.")
def approve(kb: KnowledgeBase, lesson_ids: tuple[str, ...], everything: bool, risky: bool) -> Json:
    """Commit proposals on the current branch. Your staged and unstaged work stays as it is."""
    if bool(lesson_ids) == everything:
        raise click.UsageError(
            "Give either ids or --all. `memkb list --status proposed` shows the ids."
        )
    return kb.approve(lesson_ids or None, risky=risky)


def _show_decision(result: Json) -> None:
    if result["status"] == "approved":  # the title is that of the change that was turned down
        say(f"Kept as it is: {result['id']}")
    else:
        say(f"{result['status'].capitalize()} {result['id']}: {result['title']}")


def _show_rejected(result: Json) -> None:
    for lesson in result["lessons"]:
        _show_decision(lesson)


@command("reject", 'memkb reject rg-is-not-available --reason "only on my laptop"', _show_rejected)
@click.argument("lesson_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="Why, for the audit trail.")
def reject(kb: KnowledgeBase, lesson_ids: tuple[str, ...], reason: str) -> Json:
    """Turn proposals down. The same failures are never proposed again."""
    return kb.reject(lesson_ids, reason)


@command(
    "retire", 'memkb retire kubectl-get-all --reason "we no longer use kubectl"', _show_decision
)
@click.argument("lesson_id", metavar="ID")
@click.option("--reason", required=True, help="Why, for the audit trail.")
def retire(kb: KnowledgeBase, lesson_id: str, reason: str) -> Json:
    """Withdraw an approved lesson. It moves to rejected/, and no agent is given it again."""
    return kb.retire(lesson_id, reason)


def _show_log(result: Json) -> None:
    for event in result["events"]:
        when = (event["at"][:16].replace("T", " ") or "date unknown").ljust(16)
        commit = f" in {event['commit'][:8]}" if event["commit"] else ""
        click.echo(
            f"{when}  {paint(event['action'].ljust(8), bold=True)} "
            f"{paint(event['id'], fg='cyan')} by {paint(event['who'])}{commit}"
        )
        if event["why"]:
            say(f"{'':18}{event['why']}", dim=True)
    if not result["events"]:
        say("Git has no history of this yet.")


@command("log", "memkb log kubectl-get-all", _show_log)
@click.argument("lesson_id", metavar="[ID]", default="")
@flag("--all-projects", "Include other projects' lessons in the personal base.")
def log(kb: KnowledgeBase, lesson_id: str, all_projects: bool) -> Json:
    """Show who proposed, approved, changed and retired lessons, when (UTC) and why."""
    return kb.log(lesson_id, all_projects=all_projects)
