"""`memkb check`: check a base's files, at a terminal or in CI."""

import os

import click

from memkb.cli.common import command, flag, wants_json
from memkb.cli.output import near, say
from memkb.kb import KnowledgeBase
from memkb.results.review import CheckProblem, CheckResult, FixedFile
from memkb.util.text import count

# A workflow command is one line, and colons and commas part its properties.
_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}


def _annotation(problem: CheckProblem) -> str:
    """The line by which GitHub Actions marks a problem in the request's diff."""
    path = os.path.relpath(problem["path"], os.environ.get("GITHUB_WORKSPACE", "."))
    file = path.translate(str.maketrans(_PROPERTY_ESCAPES))
    message = problem["message"].translate(str.maketrans(_MESSAGE_ESCAPES))
    return f"::error file={file},line={problem['line']}::{message}"


def _show_fixed(file: FixedFile) -> None:
    path = near(file["path"])
    if not file["redacted"]:
        say(f"Stated the risk of {path}; read it, and commit it.")
    elif commits := ", ".join(file["still_in_commits"]):
        say(f"Redacted {path}; commit it. History still holds the secret, in {commits}: revoke it.")
    else:
        say(f"Redacted {path}; commit it. No commit holds the secret.")


def _show(result: CheckResult) -> None:
    for file in result["fixed"]:
        _show_fixed(file)
    for problem in result["problems"]:
        if os.environ.get("GITHUB_ACTIONS") == "true":
            say(_annotation(problem))
        else:
            say(f"{near(problem['path'])}:{problem['line']}: {problem['message']}.")
    if result["problems"]:
        say(f"{count(len(result['problems']), 'problem')}.")
    else:
        say("No problems.")


def _write_summary(text: str, destination: str) -> None:
    if destination != "-":
        # GitHub's summary file may hold other text of the same step, so this is added to it.
        with open(destination, "a", encoding="utf-8") as page:
            page.write(text)
    elif not wants_json():
        say(text or "This checkout has the default branch's lessons.")


@command("check", "memkb check --fix", _show, failed=lambda result: result["problems"])
@flag("--fix", "Redact secrets that were missed, and state risks.")
@click.option(
    "--summary",
    metavar="FILE",
    envvar="GITHUB_STEP_SUMMARY",
    help="Add to FILE (- prints it) what this checkout does to the default branch's lessons. "
    "In GitHub Actions, it goes to the job's page.",
)
def check(kb: KnowledgeBase, fix: bool, summary: str | None) -> CheckResult:
    """Check schema, ids, evidence, triggers, risks, secrets and hidden characters. Exits 1 on a problem."""
    result = kb.check(fix=fix, summary=bool(summary))
    if summary:
        _write_summary(result["summary"], summary)
    return result
