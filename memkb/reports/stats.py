"""Does the memory help? The team's counts, and figures from this user's journal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import median

from memkb.env import compaction, journal
from memkb.history import repairs
from memkb.lesson import trust
from memkb.reports import failures
from memkb.results.reports import (
    FailureRate,
    FeedbackNote,
    StatsResult,
    StepFigures,
    UpdateRate,
    UsageFigures,
)
from memkb.review import audit, lookup
from memkb.session import telemetry
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.workspace import Workspace
from memkb.util.types import Json

# The outcomes which say that a hook gave a lesson, and those which say how good one was.
_GIVEN = ("denied", "cautioned")
_JUDGED = (*trust.FEEDBACK, "worked", "stale", "regression")


class _Focus:
    """Tells the journal's rows of one project from the rest. With no project, all are wanted."""

    def __init__(self, space: Workspace, all_projects: bool) -> None:
        self._project = ""
        self._lesson_ids: set[str] = set()
        if space.focus and not all_projects:
            self._project = space.focus.lower()
            self._lesson_ids = lookup.local_ids(space)

    def has_lesson(self, lesson_id: str) -> bool:
        return not self._project or lesson_id in self._lesson_ids

    def _has_row(self, row: Json) -> bool:
        if self._project in ("", str(row.get("project")).lower()):
            return True
        # A row that names no project belongs where its lesson does.
        return not row.get("project") and self.has_lesson(str(row.get("lesson")))

    def rows(self, rows: Iterable[Json]) -> list[Json]:
        return [row for row in rows if self._has_row(row)]


def _share(part: int, whole: int) -> float | None:
    if not whole:
        return None
    return round(part / whole, 3)


def _session_times(decisions: list[Json]) -> dict[str, dict[str, str]]:
    """For each project, when each of its ingested sessions took place."""
    times: dict[str, dict[str, str]] = defaultdict(dict)
    for row in decisions:
        happened = str(row.get("happened") or row["at"])
        times[str(row.get("project"))][str(row.get("session"))] = happened
    return times


def _failure_rates(base: Base, decisions: list[Json], focus: _Focus) -> Iterator[FailureRate]:
    catalog = Catalog(base)
    approved_at = audit.approvals(base)
    times = _session_times(decisions)
    for lesson in catalog.approved.lessons():
        if not (focus.has_lesson(lesson.id) and approved_at.get(lesson.id)):
            continue
        sightings = focus.rows(catalog.sightings.of(lesson.id).rows)
        if not sightings:
            continue
        sessions = times[str(sightings[0].get("project"))]
        failing = {row["session"] for row in sightings}
        after = {session for session, at in sessions.items() if at > approved_at[lesson.id]}
        before = sessions.keys() - after
        yield {
            "id": lesson.id,
            "before": _share(len(failing & before), len(before)),
            "after": _share(len(failing & after), len(after)),
            "sessions_before": len(before),
            "sessions_after": len(after),
        }


def update_rates(decisions: list[Json]) -> list[UpdateRate]:
    """The totals of each standing query, over rows that have `query`, `chunks` and `updates`."""
    chunks: Counter[str] = Counter()
    updates: Counter[str] = Counter()
    for row in decisions:
        if isinstance(row.get("chunks"), int) and isinstance(row.get("updates"), int):
            query = str(row.get("query"))
            chunks[query] += row["chunks"]
            updates[query] += row["updates"]
    rates: list[UpdateRate] = []
    for query, seen in chunks.items():
        rate = _share(updates[query], seen)
        rates.append({"id": query, "chunks": seen, "updates": updates[query], "update_rate": rate})
    return rates


def _times(rows: Iterable[Json]) -> int:
    """How many events some rows stand for, as compaction folds many into one."""
    return sum(journal.times(row) for row in rows)


def _coverage(recalls: list[Json], outcomes: list[Json]) -> float | None:
    """The share of the lessons given to an agent that got feedback, or an outcome from a hook."""
    given: set[str] = set()
    judged: set[str] = set()
    for row in recalls:
        given.update(map(str, row["selected"]))
    for row in outcomes:
        if row.get("outcome") in _GIVEN:
            given.add(str(row.get("lesson")))
        elif row.get("outcome") in _JUDGED:
            judged.add(str(row.get("lesson")))
    return _share(len(given & judged), len(given))


def _note(row: Json) -> FeedbackNote:
    return {
        "at": row["at"],
        "verdict": row.get("verdict"),
        "lesson": row.get("lesson"),
        "note": row.get("note"),
    }


def _usage(focus: _Focus) -> UsageFigures:
    outcomes = focus.rows(journal.read("outcomes"))
    counts: Counter[str] = Counter()
    for row in outcomes:
        counts[str(row.get("outcome"))] += journal.times(row)
    recalls = focus.rows(journal.read("recalls"))
    recalls = [row for row in recalls if isinstance(row.get("selected"), list)]
    rated = counts["useful"] + counts["false-positive"]
    return {
        "denied": counts["denied"],
        "repaired": _times(focus.rows(repairs.rows())),
        "outcomes": {
            "worked": counts["worked"],
            "verified": counts["verified"],
            "regression": counts["regression"],
            "stale": counts["stale"],
            "recurred": counts["recurred"],
            "misrepaired": counts["misrepaired"],
        },
        "recalls": _times(recalls),
        "answered": _times(row for row in recalls if row["selected"]),
        "feedback_coverage": _coverage(recalls, outcomes),
        "usefulness": _share(counts["useful"], rated),
        "false_positive_rate": _share(counts["false-positive"], rated),
        "missed_rate": _share(counts["missed"], counts["useful"] + counts["missed"]),
        "notes": [_note(row) for row in focus.rows(journal.read("feedback"))],
    }


def _steps() -> StepFigures:
    rows = telemetry.read()
    decisions: dict[str, dict[str, int]] = defaultdict(Counter)
    for row in rows:
        decisions[row["decision"]][row["reason"]] += 1
    latencies = [row["latency_ms"] for row in rows] or [0]
    return {
        "count": len(rows),
        "decisions": decisions,
        "tokens": sum(row["tokens"] for row in rows),
        "latency_ms": {"median": median(latencies), "max": max(latencies)},
    }


def stats(space: Workspace, all_projects: bool) -> StatsResult:
    focus = _Focus(space, all_projects)
    by_rules: list[Json] = []
    by_models: list[Json] = []
    failure_rates: list[FailureRate] = []
    for base in space.bases:
        if not base.repo:
            continue
        decisions = focus.rows(compaction.decisions(journal.read("decisions", base.identity)))
        failure_rates += _failure_rates(base, decisions, focus)
        by_rules += decisions
        by_models += focus.rows(journal.read("model-decisions", base.identity))
    return {
        "team": failures.team_figures(space, all_projects),
        **_usage(focus),
        "failures": failure_rates,
        "queries": update_rates(by_rules + by_models),
        "steps": _steps(),
    }
