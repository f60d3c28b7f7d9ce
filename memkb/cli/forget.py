"""`memkb forget`: take a lesson or a secret out, and say where it remains."""

import sys

import click

from memkb.cli.common import command, given, stdin_text
from memkb.cli.output import list_first, near, paint, say
from memkb.kb import KnowledgeBase
from memkb.results.review import ForgetResult, HoldingCommit
from memkb.util.text import count

_MOST_LISTED = 10


def _commit_line(commit: HoldingCommit) -> str:
    if commit["pushed"]:
        return paint(f"{commit['commit']} (pushed) {commit['subject']}")
    return paint(f"{commit['commit']} {commit['subject']}")


def _show_commits(commits: list[HoldingCommit]) -> None:
    if not commits:
        say("No commit of this clone holds it.")
        return
    say("These commits remain:", bold=True)
    list_first([_commit_line(commit) for commit in commits], _MOST_LISTED)
    if any(commit["pushed"] for commit in commits):
        say(
            "To be rid of them, rewrite the history with git filter-repo and force-push it, "
            "and have the forge and each clone drop the old commits."
        )
    else:
        say("None is on a remote as last fetched. Drop them with `git rebase -i` before you push.")


def _show(result: ForgetResult) -> None:
    if given("secret") is None:
        remedy = "`git rm` removes them"
        outlook = "If the failure recurs, it may be proposed again; `memkb reject` prevents that."
    else:
        remedy = "`memkb check --fix` redacts them"
        outlook = (
            "Your agent's transcripts still have it, so revoke it. "
            "memkb will not learn it from them again."
        )
    say(f"Taken out of {count(len(result['removed']), 'file')} of memkb's own.")
    if result["files"]:
        say(f"These checked-out files remain. {remedy}; then commit.", bold=True)
        list_first([paint(near(path)) for path in result["files"]], _MOST_LISTED)
    _show_commits(result["commits"])
    say(outlook)


def _read_secret() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Secret", hide_input=True, err=True))
    return stdin_text()


@command("forget", "memkb forget --secret -", _show)
@click.argument("lesson_id", metavar="[ID]", default="")
@click.option("--secret", help="The secret. With -, it is asked for, or read from stdin.")
def forget(kb: KnowledgeBase, lesson_id: str, secret: str | None) -> ForgetResult:
    """Take a lesson or a secret out of proposals, rejections, the history, the journal and the indexes.

    It then says which files and commits still hold it, and what to do about those.
    """
    # A secret on the command line would stay in the shell's history.
    if secret == "-":
        secret = _read_secret()
    return kb.forget(lesson_id, secret=(secret or "").strip())
