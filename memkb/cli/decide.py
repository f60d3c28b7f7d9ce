"""`memkb approve`, `reject` and `retire`: decide on lessons by their ids."""

import click

from memkb.cli.common import command, flag
from memkb.cli.output import say
from memkb.kb import KnowledgeBase
from memkb.results.review import ApproveResult, Decision, RejectResult

_reason_option = click.option("--reason", required=True, help="Why, for the audit trail.")


def _show_decision(lesson: Decision) -> None:
    say(f"{lesson['status'].capitalize()} {lesson['id']}: {lesson['title']}")


def _show_approved(result: ApproveResult) -> None:
    for lesson in result["lessons"]:
        _show_decision(lesson)
    for lesson in result["held"]:
        say(
            f"Left {lesson['id']} proposed, as its fix {lesson['risk']}. Name it, or add --risky.",
            fg="yellow",
        )
    if not result["lessons"] and not result["held"]:
        say(
            "Nothing was waiting for approval in this project. "
            "`memkb review --all-projects` covers the others."
        )


@command("approve", "memkb approve kubectl-get-all", _show_approved)
@click.argument("lesson_ids", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Approve all of this project's proposals.")
@flag("--risky", "With --all: also approve fixes that weaken safety.")
def approve(
    kb: KnowledgeBase, lesson_ids: tuple[str, ...], everything: bool, risky: bool
) -> ApproveResult:
    """Commit proposals on the current branch. Your staged and unstaged work stays as it is."""
    if bool(lesson_ids) == everything:
        raise click.UsageError(
            "Give either ids or --all. `memkb list --status proposed` shows the ids."
        )
    return kb.approve(lesson_ids or None, risky=risky)


def _show_rejected(result: RejectResult) -> None:
    for lesson in result["lessons"]:
        if lesson["status"] == "approved":
            # Only a change was turned down, and the title is that change's, so it is left out.
            say(f"Kept as it is: {lesson['id']}")
        else:
            _show_decision(lesson)


@command("reject", 'memkb reject rg-is-not-available --reason "only on my laptop"', _show_rejected)
@click.argument("lesson_ids", metavar="ID...", nargs=-1, required=True)
@_reason_option
def reject(kb: KnowledgeBase, lesson_ids: tuple[str, ...], reason: str) -> RejectResult:
    """Turn proposals down. The same failures are never proposed again."""
    return kb.reject(lesson_ids, reason)


@command(
    "retire", 'memkb retire kubectl-get-all --reason "we no longer use kubectl"', _show_decision
)
@click.argument("lesson_id", metavar="ID")
@_reason_option
def retire(kb: KnowledgeBase, lesson_id: str, reason: str) -> Decision:
    """Withdraw an approved lesson. It moves to rejected/, and no agent is given it again."""
    return kb.retire(lesson_id, reason)
