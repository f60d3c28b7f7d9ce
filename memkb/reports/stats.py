"""Does the memory help? The team's counts, and figures from this user's journal."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from memkb.env import compaction, journal
from memkb.history import repairs
from memkb.lesson import trust
from memkb.reports import failures
from memkb.review import audit, lookup
from memkb.session import telemetry
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.workspace import Workspace
from memkb.util.types import Json


class _Focus:
    """Tells the rows of one project from the rest. With no project, all are wanted."""

    def __init__(self, space: Workspace, all_projects: bool) -> None:
        self._project = "" if all_projects else space.focus.lower()
        self._ids = lookup.local_ids(space) if self._project else set()

    def has(self, lesson_id: object) -> bool:
        return not self._project or lesson_id in self._ids

    def rows(self, rows: Iterable[Json]) -> list[Json]:
        """A row that names no project belongs where its lesson does."""
        return [
            row
            for row in rows
            if self._project in ("", str(row.get("project")).lower())
            or (not row.get("project") and self.has(str(row.get("lesson"))))
        ]


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None


def _rates(base: Base, decisions: list[Json], focus: _Focus) -> list[Json]:
    """The share of a project's ingested sessions that had each failure, before and after approval."""
    catalog, found = Catalog(base), []
    approved = audit.approvals(base)
    started: dict[str, dict[str, str]] = defaultdict(dict)
    for row in decisions:
        started[str(row.get("project"))][str(row.get("session"))] = str(
            row.get("happened") or row["at"]
        )
    for lesson in (each for each in catalog.approved.lessons() if focus.has(each.id)):
        if (rows := focus.rows(catalog.sightings.of(lesson.id).rows)) and approved.get(lesson.id):
            sessions, failing = (
                started[str(rows[0].get("project"))],
                {row["session"] for row in rows},
            )
            after = {session for session, at in sessions.items() if at > approved[lesson.id]}
            before = sessions.keys() - after
            rates = {
                "before": _share(len(failing & before), len(before)),
                "after": _share(len(failing & after), len(after)),
            }
            found.append(
                {
                    "id": lesson.id,
                    **rates,
                    "sessions_before": len(before),
                    "sessions_after": len(after),
                }
            )
    return found


def update_rates(decisions: list[Json]) -> list[Json]:
    chunks: Counter[str] = Counter()
    updates: Counter[str] = Counter()
    for row in (
        row
        for row in decisions
        if isinstance(row.get("chunks"), int) and isinstance(row.get("updates"), int)
    ):
        chunks[str(row.get("query"))] += row["chunks"]
        updates[str(row.get("query"))] += row["updates"]
    return [
        {"id": name, "chunks": n, "updates": updates[name], "update_rate": _share(updates[name], n)}
        for name, n in chunks.items()
    ]


def _feedback(focus: _Focus) -> Json:
    """Coverage is the share of recalled lessons that got feedback, or an outcome from a hook."""
    outcomes = focus.rows(journal.read("outcomes"))
    counts: Counter[str] = Counter()
    for row in outcomes:
        counts[str(row.get("outcome"))] += journal.times(row)
    recalls = [
        row for row in focus.rows(journal.read("recalls")) if isinstance(row.get("selected"), list)
    ]
    given = {str(each) for row in recalls for each in row["selected"]} | {
        str(r.get("lesson")) for r in outcomes if r.get("outcome") in ("denied", "cautioned")
    }
    judged = {
        str(row.get("lesson"))
        for row in outcomes
        if row.get("outcome") in (*trust.FEEDBACK, "worked", "stale", "regression")
    }
    rated = counts["useful"] + counts["false-positive"]
    return {
        "denied": counts["denied"],
        "repaired": sum(map(journal.times, focus.rows(repairs.rows()))),
        "outcomes": {
            name: counts[name]
            for name in ("worked", "verified", "regression", "stale", "recurred", "misrepaired")
        },
        "recalls": sum(map(journal.times, recalls)),
        "answered": sum(journal.times(row) for row in recalls if row["selected"]),
        "feedback_coverage": _share(len(given & judged), len(given)),
        "usefulness": _share(counts["useful"], rated),
        "false_positive_rate": _share(counts["false-positive"], rated),
        "missed_rate": _share(counts["missed"], counts["useful"] + counts["missed"]),
        "notes": [
            {key: row.get(key) for key in ("at", "verdict", "lesson", "note")}
            for row in focus.rows(journal.read("feedback"))
        ],
    }


def _steps() -> Json:
    rows = telemetry.read()
    decisions: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        decisions[row["decision"]][row["reason"]] += 1
    latencies = [row["latency_ms"] for row in rows] or [0]
    return {
        "count": len(rows),
        "decisions": decisions,
        "tokens": sum(row["tokens"] for row in rows),
        "latency_ms": {"median": median(latencies), "max": max(latencies)},
    }


def stats(space: Workspace, all_projects: bool) -> Json:
    focus = _Focus(space, all_projects)
    decisions = {
        base: focus.rows(compaction.decisions(journal.read("decisions", base.identity)))
        for base in space.bases
        if base.repo
    }
    by_models = [
        row for base in decisions for row in journal.read("model-decisions", base.identity)
    ]
    by_rules = [row for rows in decisions.values() for row in rows]
    return {
        "team": failures.team_figures(space, all_projects),
        **_feedback(focus),
        "failures": [
            rate for base, rows in decisions.items() for rate in _rates(base, rows, focus)
        ],
        "queries": update_rates(by_rules + focus.rows(by_models)),
        "steps": _steps(),
    }
