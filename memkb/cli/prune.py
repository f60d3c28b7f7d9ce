"""`memkb prune`: find what has gone stale."""

from collections.abc import Sequence

from memkb.cli.common import command, flag, given
from memkb.cli.output import say
from memkb.kb import KnowledgeBase
from memkb.results.review import NamedLesson, PruneResult
from memkb.review.upkeep import ABANDONED_DAYS, UNVERIFIED_DAYS


def _show_group(heading: str, lessons: Sequence[NamedLesson]) -> None:
    if lessons:
        say(heading, bold=True)
    for lesson in lessons:
        say(f"  {lesson['id']}  {lesson.get('reason') or lesson['title']}")


def _show(result: PruneResult) -> None:
    if given("dry_run"):
        retired = "Would propose to retire"
        dropped = "Would drop"
    else:
        retired = "Proposed to retire (decide with `memkb review`)"
        dropped = "Dropped"
    _show_group(f"{retired}:", result["retire"])
    _show_group(f"Not seen to work for {UNVERIFIED_DAYS} days:", result["unverified"])
    _show_group(f"{dropped}, as seen once and left for {ABANDONED_DAYS} days:", result["dropped"])
    if not any(result.values()):
        say("Nothing has gone stale.")


@command("prune", "memkb prune --dry-run", _show)
@flag("--dry-run", "Show what would be done, and write nothing.")
def prune(kb: KnowledgeBase, dry_run: bool) -> PruneResult:
    """Propose to retire contradicted lessons, list unverified ones, and drop abandoned proposals."""
    return kb.prune(dry_run=dry_run)
