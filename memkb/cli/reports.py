"""`memkb report` and `memkb stats`: what goes wrong, and whether the lessons help."""

from collections.abc import Mapping

from memkb.cli.common import command, flag
from memkb.cli.learned import ENOUGH_CHUNKS
from memkb.cli.output import UNKNOWN, say
from memkb.kb import KnowledgeBase
from memkb.results.reports import FailureRate, ReportResult, StatsResult, StepFigures, UsageFigures
from memkb.results.review import TeamFigures
from memkb.util.text import count

_LATEST_NOTES = 10
_DATE_CHARS = len("2026-01-31")


def _show_report(result: ReportResult) -> None:
    from memkb.reports.failures_text import as_markdown

    say(as_markdown(result).rstrip())


@command("report", "memkb report > failures.md", _show_report)
def report(kb: KnowledgeBase) -> ReportResult:
    """Print, as Markdown, what keeps going wrong here and what would end it."""
    return kb.report()


def _percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    return f"{share:.0%}"


def _tally(counts: Mapping[str, object]) -> str:
    return ", ".join(f"{number} {name}" for name, number in counts.items())


def _show_team(team: TeamFigures) -> None:
    from memkb.review.counts import in_words

    say("The team, as on the site:", bold=True)
    say(in_words(team))
    for lesson in team["recurring"]:
        sessions = count(lesson["recurred"], "session")
        say(f"  failed again in {sessions}: {lesson['title']}", fg="yellow")


def _show_usage(usage: UsageFigures) -> None:
    say("Your own sessions:", bold=True)
    say(f"Repeats denied: {usage['denied']}")
    say(f"Repeats repaired: {usage['repaired']}")
    say(f"Outcomes: {_tally(usage['outcomes'])}")
    say(f"Recalls: {usage['recalls']}, of which {usage['answered']} answered")
    say(f"Feedback coverage: {_percent(usage['feedback_coverage'])}")
    say(f"Usefulness: {_percent(usage['usefulness'])}")
    say(f"False positive rate: {_percent(usage['false_positive_rate'])}")
    say(f"Missed rate: {_percent(usage['missed_rate'])}")
    for note in usage["notes"][-_LATEST_NOTES:]:
        say(f"  {note['at'][:_DATE_CHARS]} {note['verdict']}: {note['note']}")


def _show_failures(failures: list[FailureRate]) -> None:
    if failures:
        say("Sessions with each failure, before and after its lesson:", bold=True)
    for failure in failures:
        before = f"{_percent(failure['before']):>4} of {failure['sessions_before']:<4}"
        after = f"{_percent(failure['after']):>4} of {failure['sessions_after']:<4}"
        say(f"  {before} {after} {failure['id']}")


def _show_steps(steps: StepFigures) -> None:
    if steps["count"]:
        latency = steps["latency_ms"]
        say(
            f"Steps within sessions: {steps['count']}, {count(steps['tokens'], 'token')}, "
            f"{latency['median']:g} ms in the median, {latency['max']} ms at most",
            bold=True,
        )
    for decision, reasons in steps["decisions"].items():
        say(f"  {decision}: {_tally(reasons)}")


def _show_stats(result: StatsResult) -> None:
    _show_team(result["team"])
    _show_usage(result)
    _show_failures(result["failures"])
    for query in result["queries"]:
        if query["chunks"] < ENOUGH_CHUNKS:
            continue
        chunks = count(query["chunks"], "chunk")
        say(f"Update rate of {query['id']}: {_percent(query['update_rate'])} of {chunks}")
    _show_steps(result["steps"])


@command("stats", "memkb stats --json", _show_stats)
@flag("--all-projects", "Include your other projects.")
def stats(kb: KnowledgeBase, all_projects: bool) -> StatsResult:
    """Show whether this project's lessons help, from the team's counts and your own journal."""
    return kb.stats(all_projects=all_projects)
