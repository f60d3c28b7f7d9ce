"""`memkb replay`: try the guards on past calls."""

from memkb.cli.common import all_projects_option, command, flag, paths_argument
from memkb.cli.output import say, warn_of_skipped
from memkb.kb import KnowledgeBase
from memkb.results.review import ReplayResult
from memkb.util.text import count

_HEADINGS = "stopped blocked"


def _show(result: ReplayResult) -> None:
    say(f"Replayed {count(result['calls'], 'call')} of {count(result['sessions'], 'session')}.")
    if result["lessons"]:
        say(_HEADINGS, bold=True)
    else:
        say("No lesson here has a trigger. --proposed includes proposals.", bold=True)
    for lesson in result["lessons"]:
        say(f"{lesson['stopped']:>7} {lesson['blocked']:>7}  {lesson['id']}  {lesson['title']}")
        for line in lesson["blocked_commands"]:
            say(f"{' ' * len(_HEADINGS)}  would block: {line}", fg="yellow")
    warn_of_skipped(result["skipped"])


def _read_nothing(result: ReplayResult) -> bool:
    return bool(result["skipped"]) and not result["calls"]


@command("replay", "memkb replay --proposed", _show, failed=_read_nothing)
@paths_argument
@flag("--proposed", "Include proposals.")
@all_projects_option
def replay(
    kb: KnowledgeBase, paths: tuple[str, ...], proposed: bool, all_projects: bool
) -> ReplayResult:
    """Count, for each lesson, the past failures that its guard would stop and the good calls it would block.

    It reads the history, or with PATH those transcripts.
    """
    return kb.replay(paths, proposed=proposed, all_projects=all_projects)
