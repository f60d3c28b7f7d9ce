"""What every run that learns has in common: its options and its report."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

# An ingest that finds nothing new loads this module, and should pay for none of these.
if TYPE_CHECKING:
    from memkb.importers import Imported
    from memkb.results.learning import (
        ExplainedFailure,
        FileCounts,
        Incident,
        IngestResult,
        LineWarning,
        NewLesson,
        QueryRate,
        SkippedFile,
        UnjudgedChunks,
    )

Progress = Callable[[int, int], None]  # how much is done, and how much there is


class Options(NamedTuple):
    """What the user has asked of a run. Callers give the first four by position."""

    dry_run: bool = False
    approve: bool = False
    risky: bool = False  # approve lessons that carry a risk too
    explain: bool = False
    fresh: bool = False  # read each transcript from its start
    all_projects: bool = False
    since: float = 0  # leave out files last changed before this time
    progress: Progress | None = None
    tier: str = "rules"
    queries: tuple[str, ...] = ()  # the only ones to put to a model
    estimate: bool = False
    program: tuple[str, str] | None = None  # with its model; asked in place of the endpoint
    reader: str = ""  # each has its own record of how far it has read


class Report:
    """What a run has found so far. `IngestResult` describes the fields."""

    def __init__(self) -> None:
        self.incidents: list[Incident] = []
        self.lessons: list[NewLesson] = []
        self.revised: list[str] = []
        self.chunks: Counter[tuple[str, str]] = Counter()  # by query and tier
        self.updates: Counter[tuple[str, str]] = Counter()  # the chunks that taught something
        self.rejected: Counter[str] = Counter()
        self.decisions: list[ExplainedFailure] = []
        self.warnings: list[LineWarning] = []
        self.skipped: list[SkippedFile] = []
        self.files: Counter[str] = Counter()
        self.evidence = 0
        self.unjudged = 0
        self.unjudged_reasons: list[UnjudgedChunks] = []
        self.derived_excluded = 0

    def read(self, path: Path, warnings: Iterable[tuple[int, str]]) -> None:
        """Count a file as read. Each warning is a line's number and what is wrong there."""
        self.files["read"] += 1
        for line, reason in warnings:
            self.warnings.append({"source": str(path), "line": line, "reason": reason})

    def imported(self, path: Path, found: "Imported") -> None:
        self.read(path, found.warnings)
        self.derived_excluded += found.derived

    def skip(self, path: Path, error: Exception) -> None:
        reason = str(error)
        if isinstance(error, OSError):
            reason = f"it cannot be read: {error.strerror}"
        self.skipped.append({"source": str(path), "reason": reason})

    @property
    def file_counts(self) -> "FileCounts":
        return {"read": self.files["read"], "unchanged": self.files["unchanged"]}

    def _rate(self, query: str, tier: str) -> "QueryRate":
        chunks = self.chunks[query, tier]
        updates = self.updates[query, tier]
        return {
            "id": query,
            "tier": tier,
            "chunks": chunks,
            "updates": updates,
            "update_rate": round(updates / chunks, 4) if chunks else 0.0,
        }

    def json(self, explain: bool = False) -> "IngestResult":
        result: IngestResult = {
            "incidents": self.incidents,
            "lessons": self.lessons,
            "revised": self.revised,
            "evidence": self.evidence,
            "queries": [self._rate(query, tier) for query, tier in self.chunks],
            "rejected": dict(self.rejected.most_common()),
            "unjudged": self.unjudged,
            "unjudged_reasons": self.unjudged_reasons,
            "derived_excluded": self.derived_excluded,
            "files": self.file_counts,
            "warnings": self.warnings,
            "skipped": self.skipped,
        }
        if explain:
            result["decisions"] = sorted(
                self.decisions, key=lambda each: (each["source"], each["lines"])
            )
        return result
