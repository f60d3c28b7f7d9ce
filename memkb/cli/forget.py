"""`memkb forget`."""

import sys

import click

from memkb.cli.common import command, near, say, stdin_text
from memkb.kb import KnowledgeBase
from memkb.util.text import count
from memkb.util.types import Json

_LISTED = 10


def _list(lines: list[str]) -> None:
    for line in lines[:_LISTED]:
        say(f"  {line}")
    if len(lines) > _LISTED:
        say(f"  and {len(lines) - _LISTED} more")


def _show(result: Json) -> None:
    is_secret = click.get_current_context().params["secret"] is not None
    say(f"Taken out of {count(len(result['removed']), 'file')} of memkb's own.")
    if result["files"]:
        remedy = "`memkb check --fix` redacts them" if is_secret else "`git rm` removes them"
        say(f"These checked-out files remain. {remedy}; then commit.", bold=True)
        _list([near(path) for path in result["files"]])
    if commits := result["commits"]:
        say("These commits remain:", bold=True)
        _list([f"{c['commit']} {'(pushed) ' * c['pushed']}{c['subject']}" for c in commits])
        say(
            "To be rid of them, rewrite the history with git filter-repo and force-push it, and have "
            "the forge and each clone drop the old commits."
            if any(each["pushed"] for each in commits)
            else "None is on a remote as last fetched. Drop them with `git rebase -i` before you push."
        )
    else:
        say("No commit of this clone holds it.")
    say(
        "Your agent's transcripts still have it, so revoke it. memkb will not learn it from them again."
        if is_secret
        else "If the failure recurs, it may be proposed again; `memkb reject` prevents that."
    )


@command("forget", "memkb forget --secret -", _show)
@click.argument("lesson_id", metavar="[ID]", default="")
@click.option("--secret", help="The secret. With -, it is asked for, or read from stdin.")
def forget(kb: KnowledgeBase, lesson_id: str, secret: str | None) -> Json:
    """Take a lesson or a secret out of proposals, rejections, the history, the journal and the indexes.

    It then says which files and commits still hold it, and what to do about those.
    """
    if secret == "-":
        is_asked = sys.stdin.isatty()
        secret = click.prompt("Secret", hide_input=True, err=True) if is_asked else stdin_text()
    return kb.forget(lesson_id, secret=(secret or "").strip())
