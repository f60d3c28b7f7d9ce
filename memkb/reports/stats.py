"""Does the memory help? Figures from this user's journal."""

from collections import Counter, defaultdict
from statistics import median

from memkb.env import compaction, journal
from memkb.history import repairs
from memkb.lesson import trust
from memkb.review import audit
from memkb.session import telemetry
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.util.types import Json


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None


def _rates(base: Base, decisions: list[Json]) -> list[Json]:
    """The share of a project's ingested sessions that had each failure, before and after approval."""
    catalog, found = Catalog(base), []
    approved = {
        event["id"]: event["at"]
        for event in reversed(audit.trail(base, pending=False))
        if event["action"] == "approved"
    }
    started: dict[str, dict[str, str]] = defaultdict(dict)
    for row in decisions:
        started[str(row.get("project"))][str(row.get("session"))] = str(
            row.get("happened") or row["at"]
        )
    for lesson in catalog.approved.lessons():
        if (rows := catalog.sightings.of(lesson.id).rows) and lesson.id in approved:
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


def _feedback() -> Json:
    """Coverage is the share of recalled lessons that got feedback, or an outcome from a hook."""
    outcomes = journal.read("outcomes")
    counts: Counter[str] = Counter()
    for row in outcomes:
        counts[str(row.get("outcome"))] += journal.times(row)
    recalls = [row for row in journal.read("recalls") if isinstance(row.get("selected"), list)]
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
        "repaired": sum(map(journal.times, repairs.rows())),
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


def stats(bases: list[Base]) -> Json:
    decisions = {
        base: list(compaction.decisions(journal.read("decisions", base.identity)))
        for base in bases
        if base.repo
    }
    return {
        **_feedback(),
        "failures": [rate for base, rows in decisions.items() for rate in _rates(base, rows)],
        "queries": update_rates(
            [
                row
                for base, rows in decisions.items()
                for row in rows + journal.read("model-decisions", base.identity)
            ]
        ),
        "steps": _steps(),
    }
