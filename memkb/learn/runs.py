"""What every run that learns has in common: its options and its report."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memkb.util.types import Json

if TYPE_CHECKING:
    from memkb.importers import Imported

Progress = Callable[[int, int], None]  # how much is done, and how much there is


class Options(NamedTuple):
    dry_run: bool = False
    approve: bool = False
    risky: bool = False
    explain: bool = False
    fresh: bool = False
    all_projects: bool = False
    since: float = 0  # leave out files last changed before this time
    progress: Progress | None = None
    tier: str = "rules"
    queries: tuple[str, ...] = ()  # the only ones to put to a model
    estimate: bool = False
    program: tuple[str, str] | None = None  # with its model; asked in place of the endpoint
    reader: str = ""  # each has its own record of how far it has read


class Report:
    def __init__(self) -> None:
        self.incidents: list[Json] = []
        self.lessons: list[Json] = []
        self.revised: list[str] = []  # the ids of lessons that rules have improved
        self.chunks: Counter[tuple[str, str]] = Counter()
        self.updates: Counter[tuple[str, str]] = Counter()
        self.rejected: Counter[str] = Counter()
        self.decisions: list[Json] = []
        self.warnings: list[Json] = []
        self.skipped: list[Json] = []
        self.files: Counter[str] = Counter()
        self.evidence = 0
        self.unjudged = 0
        self.unjudged_reasons: list[Json] = []
        self.derived_excluded = 0

    def imported(self, path: Path, found: "Imported") -> None:
        self.files["read"] += 1
        self.derived_excluded += found.derived
        self.warnings += [
            {"source": str(path), "line": n, "reason": why} for n, why in found.warnings
        ]

    def skip(self, path: Path, error: Exception) -> None:
        reason = (
            f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        )
        self.skipped.append({"source": str(path), "reason": reason})

    def json(self, explain: bool = False) -> Json:
        rates = [
            {
                "id": name[0],
                "tier": name[1],
                "chunks": n,
                "updates": self.updates[name],
                "update_rate": round(self.updates[name] / n, 4) if n else 0.0,
            }
            for name, n in self.chunks.items()
        ]
        return {
            "incidents": self.incidents,
            "lessons": self.lessons,
            "revised": self.revised,
            "evidence": self.evidence,
            "queries": rates,
            "rejected": dict(self.rejected.most_common()),
            "unjudged": self.unjudged,
            "unjudged_reasons": self.unjudged_reasons,
            "derived_excluded": self.derived_excluded,
            "files": {"read": self.files["read"], "unchanged": self.files["unchanged"]},
            "warnings": self.warnings,
            "skipped": self.skipped,
        } | (
            {"decisions": sorted(self.decisions, key=lambda d: (d["source"], d["lines"]))}
            if explain
            else {}
        )
