"""Commands for review as a team: replay, sync and CI."""

import os

import click

from memkb.cli.common import command, flag, near, say, warn
from memkb.kb import KnowledgeBase
from memkb.util.text import count
from memkb.util.types import Json


def _show_replay(result: Json) -> None:
    say(f"Replayed {count(result['calls'], 'call')} of {count(result['sessions'], 'session')}.")
    say(
        "stopped blocked"
        if result["lessons"]
        else "No lesson here has a trigger. --proposed includes proposals.",
        bold=True,
    )
    for each in result["lessons"]:
        say(f"{each['stopped']:>7} {each['blocked']:>7}  {each['id']}  {each['title']}")
        for line in each["blocked_commands"]:
            say(f"{'':17}would block: {line}", fg="yellow")
    for skipped in result["skipped"]:
        warn(f"{near(skipped['source'])} was skipped: {skipped['reason']}.")


@command(
    "replay",
    "memkb replay --proposed",
    _show_replay,
    lambda result: result["skipped"] and not result["calls"],
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@flag("--proposed", "Include proposals.")
@flag("--all-projects", "Include other projects' lessons in the personal base.")
def replay(kb: KnowledgeBase, paths: tuple[str, ...], proposed: bool, all_projects: bool) -> Json:
    """Count, for each lesson, the past failures that its guard would stop and the good calls it would block.

    It reads the history, or with PATH those transcripts.
    """
    return kb.replay(paths, proposed=proposed, all_projects=all_projects)


def warn_of_clashes(lesson_ids: list[str]) -> None:
    for name in lesson_ids:
        warn(
            f"Someone else changed {name} in the same place as you, and their text stands. "
            f"Yours is kept: `memkb edit {name}` opens it."
        )


def _show_sync(result: Json) -> None:
    for base in result["bases"]:
        done = ", ".join(
            f"{len(base[key])} {key}"
            for key in ("landed", "rejected", "edited", "overridden")
            if base[key]
        )
        state = ("pushed" if base["pushed"] else "fetched") if base["remote"] else "no remote"
        say(
            f"{near(base['path'])}: {state}; {done + '; ' if done else ''}{count(base['waiting'], 'proposal')} waiting."
        )
        for path in base["overridden"]:
            warn(
                f"{path} was changed on both sides. The remote's text is kept; yours is in git history."
            )
        warn_of_clashes(base["clashed"])
        if base["closed"]:
            say(
                "Your pull request's branch is gone, unmerged. "
                "Its lessons are still proposed: `memkb reject` them, or `memkb pr` again."
            )
        if base["refresh_pr"]:
            say(
                "The default branch has overtaken part of your open pull request. `memkb pr` brings it up to date."
            )
    if not result["bases"]:
        say("There is no knowledge base to sync yet.")


@command("sync", "memkb sync", _show_sync)
def sync(kb: KnowledgeBase) -> Json:
    """Fetch, take in what was merged, edited or removed in review, and push a base that has its own repository."""
    return kb.sync()


def _annotation(text: str, is_property: bool = False) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text


def _show_problems(result: Json) -> None:
    for each in result["fixed"]:
        if not each["redacted"]:
            say(f"Stated the risk of {near(each['path'])}; read it, and commit it.")
            continue
        history = ", ".join(each["still_in_commits"])
        say(
            f"Redacted {near(each['path'])}; commit it."
            + (
                f" History still holds the secret, in {history}: revoke it."
                if history
                else " No commit holds the secret."
            )
        )
    for each in result["problems"]:
        if os.environ.get("GITHUB_ACTIONS") == "true":
            path = os.path.relpath(each["path"], os.environ.get("GITHUB_WORKSPACE", "."))
            say(
                f"::error file={_annotation(path, True)},line={each['line']}::{_annotation(each['message'])}"
            )
        else:
            say(f"{near(each['path'])}:{each['line']}: {each['message']}.")
    say(f"{count(len(result['problems']), 'problem')}." if result["problems"] else "No problems.")


@command("check", "memkb check --fix", _show_problems, lambda result: result["problems"])
@flag("--fix", "Redact secrets that were missed, and state risks.")
@click.option(
    "--summary",
    metavar="FILE",
    envvar="GITHUB_STEP_SUMMARY",
    help="Add to FILE (- prints it) what this checkout does to the default branch's lessons. "
    "In GitHub Actions, it goes to the job's page.",
)
def check(kb: KnowledgeBase, fix: bool, summary: str | None) -> Json:
    """Check schema, ids, evidence, triggers, risks, secrets and hidden characters. Exits 1 on a problem."""
    result = kb.check(fix=fix, summary=bool(summary))
    if summary == "-" and not click.get_current_context().meta["json"]:
        say(result["summary"] or "This checkout has the default branch's lessons.")
    elif summary and summary != "-":
        with open(summary, "a", encoding="utf-8") as page:
            page.write(result["summary"])
    return result
