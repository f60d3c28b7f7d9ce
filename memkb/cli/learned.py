"""What `ingest`, `resolve`, `import` and `synthesize` share: their options, and their new lessons."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from memkb.cli.common import flag, given, together
from memkb.cli.output import list_first, paint, risk_label, say, warn_of_skipped
from memkb.env.paths import personal_base
from memkb.util.text import count, one_line

if TYPE_CHECKING:
    from memkb.results.learning import ImportResult, IngestResult, NewLesson

ENOUGH_CHUNKS = 20  # for an update rate to say anything
MOST_LISTED = 30
_PROJECTS_CHARS = 100

writing_options = together(
    flag("--dry-run", "Read everything afresh and write nothing."),
    flag("--approve", "Approve what is learned, without review."),
    flag("--risky", "With --approve: also approve fixes that weaken safety."),
)


def check_writing_options() -> None:
    if given("dry_run") and given("approve"):
        raise click.UsageError("--dry-run writes nothing, so it cannot go with --approve.")


def has_failed(result: IngestResult | ImportResult) -> bool:
    """Did the run leave chunks unjudged, or skip every file that it was given?"""
    if result.get("unjudged"):
        return True
    return bool(result["skipped"]) and not any(result["files"].values())


def _line(lesson: NewLesson) -> str:
    name = paint(lesson["id"], fg="cyan")
    return f"{name}  {paint(lesson['title'])}{risk_label(lesson['risk'])}"


def show_new(result: IngestResult | ImportResult) -> None:
    """Print the new lessons, and what was left out."""
    for status in ("approved", "proposed"):
        lines = [_line(lesson) for lesson in result["lessons"] if lesson["status"] == status]
        if lines:
            verb = "Would propose" if given("dry_run") else status.capitalize()
            say(f"{verb} {count(len(lines), 'lesson')}:", bold=True)
            list_first(lines, MOST_LISTED)
    if not result["lessons"]:
        say("No new lessons.")
    if result["derived_excluded"]:
        say(f"Left out {count(result['derived_excluded'], 'text')} that memkb itself wrote.")
    warn_of_skipped(result["skipped"])


def show_next_step(lessons: list[NewLesson]) -> None:
    """Print where the new lessons went, and how to review them."""
    if given("dry_run"):
        return
    personal = [lesson for lesson in lessons if lesson["base"] == personal_base()]
    projects = {lesson["project"] for lesson in personal}
    if personal:
        went = f"{len(personal)} went to your personal base"
        # A global lesson has no project.
        if named := sorted(projects - {""}):
            went += f", for {one_line(', '.join(named), _PROJECTS_CHARS)}"
        say(f"{went}.")
    if any(lesson["status"] == "proposed" for lesson in lessons):
        review = "memkb review"
        # By itself, `review` offers the proposals of the current project alone.
        if len(projects) > 1:
            review += " --all-projects"
        say(f"Next: `{review}`, or `memkb show ID` and `memkb approve ID`.")
