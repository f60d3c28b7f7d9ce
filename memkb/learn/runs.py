"""What every run that learns has in common: its options and its report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from memkb.util.types import Json

if TYPE_CHECKING:
    from memkb.importers import Imported

Progress = Callable[[int, int], None]  # how much is done, and how much there is


@dataclass(frozen=True)
class Options:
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


@dataclass
class Report:
    incidents: list[Json] = field(default_factory=list)
    lessons: list[Json] = field(default_factory=list)
    revised: list[str] = field(default_factory=list)  # the ids of lessons that rules have improved
    chunks: Counter[tuple[str, str]] = field(default_factory=Counter)
    updates: Counter[tuple[str, str]] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    decisions: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    skipped: list[Json] = field(default_factory=list)
    files: Counter[str] = field(default_factory=Counter)
    evidence: int = 0
    unjudged: int = 0
    unjudged_reasons: list[Json] = field(default_factory=list)
    derived_excluded: int = 0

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
