"""The failure report as Markdown."""

from memkb.results.reports import RecentFailure, RepeatedFailure, ReportResult
from memkb.results.review import TeamFigures
from memkb.review import cost, counts
from memkb.util.markdown import code, escape
from memkb.util.text import count


def _team(team: TeamFigures) -> list[str]:
    blocks = ["## The team, as on the site", counts.in_words(team)]
    lines = []
    for lesson in team["recurring"]:
        lines.append(
            f"- {escape(lesson['title'])}: {count(lesson['recurred'], 'session')} since its "
            f"approval, and {lesson['stopped']} stopped ({code(lesson['id'])})"
        )
    if lines:
        blocks += ["### Recurring in spite of a lesson", "\n".join(lines)]
    return blocks


def _totals(report: ReportResult) -> str:
    totals = report["totals"]
    text = (
        f"{count(totals['approved'], 'approved lesson')}, {totals['proposed']} "
        f"proposed, {totals['rejected']} rejected and {totals['retired']} retired. "
        f"Their failures were seen {count(totals['failures'], 'time')}. From here on, your "
        "proposals, your personal lessons and what you have not shared count too."
    )
    if report["top_category"]:
        text += f" Top category: {escape(report['top_category'])}."
    return text


def _failure(failure: RepeatedFailure) -> str:
    lines = [
        f"#### {escape(failure['title'])}\n",
        f"- Seen in {failure['seen']} sessions ({failure['status']}, {code(failure['id'])})",
    ]
    if spent := failure["cost"]:
        lines.append(f"- Cost: {cost.in_words(spent)}")
    if since := failure["since"]:
        lines.append(
            f"- Since its lesson: {since['stopped']} stopped, {since['repaired']} repaired, "
            f"{since['recurred']} failed again"
        )
    if failure["has_root_cause"]:
        lines.append(f"- Cause: {failure['cause']}")
    else:
        lines.append(f"- Error: {code(failure['cause'] or 'not recorded')}")
    lines.append(f"- Systemic fix: {failure['systemic_fix']}")
    return "\n".join(lines)


def _repeated(report: ReportResult) -> list[str]:
    """The repeated failures under their categories, the commonest category first."""
    by_category: dict[str, list[str]] = {name: [] for name in report["categories"]}
    for failure in report["patterns"]:
        by_category.setdefault(failure["category"] or "other", []).append(_failure(failure))
    blocks = []
    for category, failures in by_category.items():
        if failures:
            blocks += [f"### {escape(category.capitalize())}", *failures]
    return blocks or ["None."]


def _recent(failures: list[RecentFailure]) -> str:
    lines = [f"- {escape(each['title'])} ({count(each['times'], 'time')})" for each in failures]
    return "\n".join(lines) or "No failures."


def as_markdown(report: ReportResult) -> str:
    blocks = [
        "# Failure report",
        *_team(report["team"]),
        "## With your own sessions",
        _totals(report),
        "## Seen twice or more",
        *_repeated(report),
        "## The last seven days",
        _recent(report["last_7_days"]),
    ]
    return "\n\n".join(blocks) + "\n"
