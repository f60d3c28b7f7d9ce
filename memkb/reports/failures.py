"""The failure report: what keeps going wrong, and what would end it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from memkb.env import journal
from memkb.lesson.model import Lesson
from memkb.reports import instructions
from memkb.results.reports import (
    FailureReport,
    RecentFailure,
    RepeatedFailure,
    ReportResult,
    ReportTotals,
    SinceApproval,
    TeachingLine,
)
from memkb.results.review import FailureCost, TeamFigures
from memkb.review import cost, counts, lookup
from memkb.review.counts import Figures
from memkb.review.replay import Past
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util.text import one_line

_LIVE = ("approved", "proposed")
_RECENT_DAYS = 7
_QUOTE_CHARS = 200
_TEXT_CHARS = 300  # of a cause, or of a piece of advice
_PLACES_NAMED = 3  # in a systemic fix; `taught_by` has them all


@dataclass(frozen=True)
class ReportRow:
    """One lesson, with all that the report knows of it."""

    lesson: Lesson
    status: str
    figures: Figures
    # This comes from the user's private history, so a published report has none.
    cost: FailureCost | None = None

    @property
    def seen(self) -> int:
        return self.figures.seen

    @property
    def since(self) -> SinceApproval | None:
        if self.status != "approved":
            return None
        return {
            "stopped": self.figures.stopped,
            "repaired": self.figures.repaired,
            "recurred": self.figures.recurred,
        }


def _systemic_fix(lesson: Lesson, taught_by: list[TeachingLine]) -> str:
    """The change to the project after which no agent would need the lesson."""
    advice = one_line(lesson.prevention, _TEXT_CHARS) or lesson.tip
    if taught_by:
        places = [f"{each['path']}:{each['line']}" for each in taught_by[:_PLACES_NAMED]]
        return f"Correct {', '.join(places)}, which teaches the failing command. {advice}"
    if lesson.trigger and "missing" in lesson.trigger and "program" in lesson.trigger:
        program = lesson.trigger["program"]
        return f"Install {program} in the development environment, or say in AGENTS.md: {advice}"
    if lesson.change and lesson.change.get("kind") == "first":
        return f"Make this part of the project's set-up script: {lesson.tip}"
    if lesson.prevention:
        return advice
    return f"Say in AGENTS.md: {advice}"


def _repeated_failure(row: ReportRow, lines: list[instructions.InstructionLine]) -> RepeatedFailure:
    lesson = row.lesson
    taught_by: list[TeachingLine] = []
    for line in lines:
        if instructions.teaches(line.text, lesson):
            quote = one_line(line.text, _QUOTE_CHARS)
            taught_by.append({"path": line.path, "line": line.number, "text": quote})
    return {
        "id": lesson.id,
        "title": lesson.title,
        "status": row.status,
        "seen": row.seen,
        "category": lesson.category or None,
        "cause": one_line(lesson.cause or lesson.error, _TEXT_CHARS),
        "has_root_cause": bool(lesson.cause),
        "systemic_fix": _systemic_fix(lesson, taught_by).strip(),
        "taught_by": taught_by,
        "cost": row.cost,
        "since": row.since,
    }


def _repeated_failures(live: list[ReportRow], root: str) -> list[RepeatedFailure]:
    repeated = [row for row in live if row.seen > 1]
    lines = []
    if repeated and root:
        lines = list(instructions.lines_of(root))
    return [_repeated_failure(row, lines) for row in repeated]


def _recent_failures(live: list[ReportRow], today: str) -> list[RecentFailure]:
    first_day = (date.fromisoformat(today) - timedelta(days=_RECENT_DAYS - 1)).isoformat()
    recent: list[RecentFailure] = []
    for row in live:
        times = sum(n for day, n in row.figures.days.items() if first_day <= day <= today)
        if times:
            recent.append({"id": row.lesson.id, "title": row.lesson.title, "times": times})
    return recent


def _categories(live: list[ReportRow]) -> dict[str, int]:
    """The sessions of each category, the most first."""
    sessions: Counter[str] = Counter()
    for row in live:
        if row.lesson.category:
            sessions[row.lesson.category] += row.seen
    return dict(sessions.most_common())


def _totals(rows: list[ReportRow], live: list[ReportRow]) -> ReportTotals:
    statuses = Counter(row.status for row in rows)
    return {
        "approved": statuses["approved"],
        "proposed": statuses["proposed"],
        "rejected": statuses["rejected"],
        "retired": statuses["retired"],
        "failures": sum(row.seen for row in live),
    }


def report(rows: list[ReportRow], root: str, today: str) -> FailureReport:
    """The report on some lessons. `root` is the project whose instructions may be a cause, if any."""
    live = [row for row in rows if row.status in _LIVE]
    live.sort(key=lambda row: (-row.seen, row.lesson.id))
    categories = _categories(live)
    return {
        "totals": _totals(rows, live),
        "top_category": next(iter(categories), None),
        "categories": categories,
        "patterns": _repeated_failures(live, root),
        "last_7_days": _recent_failures(live, today),
        "until": today,
    }


def team_figures(space: Workspace, all_projects: bool = False) -> TeamFigures:
    """The shared figures of the base whose site would be built here."""
    base = space.bases[0] if space.bases else Base(space.roots[0])

    def is_wanted(lesson: Lesson) -> bool:
        return all_projects or lookup.is_local(space, Entry(base, lesson, "approved"))

    return counts.of_team(Catalog(base, landed=True), is_wanted)


def _local_entries(space: Workspace) -> Iterator[Entry]:
    """This project's lessons. A proposal to change one is left out, or it would count twice."""
    for entry in lookup.entries(space):
        if lookup.is_local(space, entry) and entry.change in ("", "new"):
            yield entry


def _rows(space: Workspace) -> Iterator[ReportRow]:
    entries = list(_local_entries(space))
    costs = cost.Ledger(Past())
    for base in space.bases:
        catalog = Catalog(base)
        own = {entry.lesson.id: entry for entry in entries if entry.base.root == base.root}
        known = counts.Counts(catalog.approved.files)
        known.include_own(catalog, own)
        lessons = [entry.lesson for entry in own.values()]
        figures = counts.of_lessons(known, lessons, catalog.evidence(*own))
        for lesson_id, entry in own.items():
            # A cost takes a search of the history, and only a repeated failure shows one.
            spent = None
            if entry.status in _LIVE and figures[lesson_id].seen > 1:
                spent = costs.of(entry.lesson)
            yield ReportRow(entry.lesson, entry.status, figures[lesson_id], spent)


def of_project(space: Workspace, root: str) -> ReportResult:
    """The report on the lessons that serve the project at `root`."""
    today = journal.now().partition("T")[0]
    return {**report(list(_rows(space)), root, today), "team": team_figures(space)}
