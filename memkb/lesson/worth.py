"""Which lessons are most worth an agent's attention before it has done anything? Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card
    from memkb.util.types import Json

_TOKENS_LIKE_A_CALL = 5000
_SECONDS_LIKE_A_CALL = 60
STOPPED_ANYWAY = 0.25  # what is left of a failure's weight if the guard will stop it


def path(project: str) -> str:
    return os.path.join(paths.history_dir(project), "costs.json")


def saved(project: str) -> dict[str, Json]:
    """Each lesson's cost by its id, as of the last ingest that met a failure."""
    try:
        return dict(json.loads(paths.read_text(path(project))))
    except (ValueError, TypeError):
        return {}


def weight(card: Card, cost: Json | None, is_guarding: bool = True) -> float:
    """In failed calls. A failure that this user's history lacks counts once for each session."""
    cost = cost or {"calls": 0}
    calls: float = max(cost["calls"], card.get("seen", 1))
    calls += (cost.get("tokens") or 0) / _TOKENS_LIKE_A_CALL
    calls += (cost.get("seconds") or 0) / _SECONDS_LIKE_A_CALL
    foreseen: float = cost.get("foreseen", 1) if is_guarding and card.get("trigger") else 0
    return calls * (1 - (1 - STOPPED_ANYWAY) * foreseen)
