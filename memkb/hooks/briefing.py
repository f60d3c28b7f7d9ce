"""At the start of a session: the costliest failures for the agent, and a reminder for the user."""

from __future__ import annotations

import os
import time

from memkb.env import paths
from memkb.hooks import advice
from memkb.lesson import scope, trust, worth

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.hooks.lessons import LessonTables
    from memkb.lesson.model import Card
    from memkb.session.log import SessionLog

_MOST_LESSONS = 5
_WEEK = 7 * 24 * 3600  # seconds


def _costliest(tables: LessonTables) -> list[Card]:
    """The recurring failures that are most worth a warning, and that no doubt is cast on."""
    if tables.is_empty:
        return []
    # No call is at hand to tell which shell the agent uses.
    tables.situation.shell = scope.usual_shell()
    costs = worth.saved(tables.situation.project)
    recurring = [name for name, cost in costs.items() if cost["sessions"] > 1]
    cards = {card["id"]: card for card in tables.most_repeated() + tables.with_id(recurring)}
    standings = trust.of(*cards)

    def costliest_first(name: str) -> tuple[float, str]:
        is_guarding = standings[name].guards and tables.guard_of(cards[name]) != "off"
        return -worth.weight(cards[name], costs.get(name), is_guarding), name

    return [cards[name] for name in sorted(cards, key=costliest_first) if not standings[name].doubt]


def for_agent(tables: LessonTables, log: SessionLog) -> list[str]:
    """The briefing, or nothing if the agent has heard all of it."""
    heard = log.remembered("told", "warned")
    fresh: list[Card] = []
    for card in _costliest(tables)[:_MOST_LESSONS]:
        # There is no task yet to hold a lesson's conditions against, or to need its command.
        if card["id"] not in heard and not card.get("applies_when"):
            fresh.append(card | {"worked": ""})
    texts = advice.tell(log, "told", fresh)
    if not texts:
        return []
    return ["\n".join(["The failures that have cost most in this project:", *texts])]


def for_user(tables: LessonTables) -> str:
    """A notice of the proposed lessons that have recurred, at most once a week."""
    stamp = paths.user_dir("state", "told-of-proposals")
    if os.path.exists(stamp) and time.time() - os.stat(stamp).st_mtime < _WEEK:
        return ""
    waiting = tables.recurring_proposals()
    if not waiting:
        return ""
    paths.write_atomic(stamp, b"")
    lessons_have = "lesson has" if waiting == 1 else "lessons have"
    return f"memkb: {waiting} proposed {lessons_have} recurred in this project. Run `memkb review`."
