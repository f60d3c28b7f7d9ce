"""Which lessons are most worth an agent's attention before it has done anything? Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card
    from memkb.results.review import FailureCost

# What counts as much as one failed call.
_TOKENS_LIKE_A_CALL = 5000
_SECONDS_LIKE_A_CALL = 60
STOPPED_ANYWAY = 0.25  # what is left of a failure's weight if the guard will stop it


def path(project: str) -> str:
    """The file in which ingest leaves the costs of a project's lessons."""
    return os.path.join(paths.history_dir(project), "costs.json")


def saved(project: str) -> dict[str, FailureCost]:
    """Each lesson's cost by its id, as of the last ingest that met a failure."""
    try:
        return dict(json.loads(paths.read_text(path(project))))
    except (ValueError, TypeError):
        return {}


def weight(card: Card, cost: FailureCost | None, is_guarding: bool = True) -> float:
    """What telling an agent of a lesson could save, in failed calls."""
    # A failure that this user's history lacks counts once for each session that saw it.
    calls: float = card.get("seen", 1)
    foreseen = 1.0
    if cost:
        calls = max(calls, cost["calls"])
        calls += (cost.get("tokens") or 0) / _TOKENS_LIKE_A_CALL
        calls += (cost.get("seconds") or 0) / _SECONDS_LIKE_A_CALL
        foreseen = cost.get("foreseen", foreseen)
    if not (is_guarding and card.get("trigger")):
        foreseen = 0.0
    # The share of the failures that the guard will stop counts only in part, and the rest in full.
    return calls * (1 - (1 - STOPPED_ANYWAY) * foreseen)
