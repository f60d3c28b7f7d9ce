"""What a lesson's failure has cost, by the history, and what has been prevented, by the journal."""

import contextlib
import functools
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from memkb.env import journal, paths
from memkb.history import archive, repairs
from memkb.history.backtest import Backtest, is_on_platform
from memkb.history.calls import Call, sessions
from memkb.lesson import trigger, worth
from memkb.lesson.action import SHELL
from memkb.lesson.model import Lesson
from memkb.results.review import FailureCost, Prevented
from memkb.review.replay import Past
from memkb.shell.output import refusals
from memkb.shell.words import rough_words
from memkb.store.base import Base
from memkb.store.table import Table
from memkb.util.text import count

_WITHIN = 20  # calls after a sighting, among which its fix is sought
_LONGEST_WAIT = 660  # seconds; clients end a call at ten minutes, so after this someone was away
_MINUTES_FROM = 120  # seconds, from which a time is given in minutes


def _foreseen_share(lesson: Lesson, sightings: list[Call]) -> float:
    if not lesson.trigger:
        return 0.0
    fitting = sum(trigger.fits(lesson.trigger, call.action) for call in sightings)
    return round(fitting / len(sightings), 2)


class Costs:
    """The costs of the failures in one project's history."""

    def __init__(self, backtest: Backtest) -> None:
        self._backtest = backtest
        self._positions: dict[Call, int] = {}  # of each failed call, within its transcript
        for source in {call.source for call in backtest.calls}:
            for position, call in enumerate(source.calls):
                if call.has_failed:
                    self._positions[call] = position

    def _after(self, call: Call) -> list[Call]:
        """The next calls of the same agent. Those of subagents lie in between."""
        start = self._positions[call] + 1
        later = call.source.calls[start : start + _WITHIN]
        return [each for each in later if each.agent == call.agent]

    def _wrong_tries(self, sighting: Call, program: str) -> Iterator[Call]:
        """The next calls of the same program, for as long as they were refused too."""
        for call in self._after(sighting):
            if call.tool != sighting.tool:
                continue
            if call.tool == SHELL and program not in rough_words(call.text):
                continue
            # A call that ran and then failed, as a test does, has got past this failure.
            if not (call.has_failed and refusals(list(call.errors))):
                return
            yield call

    def _seconds(self, call: Call) -> float:
        """The time until the agent's next call, which includes thinking again. 0 if unknown."""
        later = self._after(call)
        if not later:
            return 0
        try:
            wait = datetime.fromisoformat(later[0].at) - datetime.fromisoformat(call.at)
        except ValueError:
            return 0
        seconds = wait.total_seconds()
        if 0 <= seconds <= _LONGEST_WAIT:
            return seconds
        return 0

    def of(self, lesson: Lesson) -> FailureCost | None:
        """A lesson's cost, or None if the history lacks its failure."""
        if not self._positions:
            return None
        sightings = []
        failed: set[Call] = set()
        for call in self._backtest.sightings_of(lesson):
            if call.has_failed and is_on_platform(lesson, call):
                sightings.append(call)
                failed.update([call], self._wrong_tries(call, lesson.tool))
        if not sightings:
            return None
        seconds = sum(self._seconds(call) for call in failed)
        return {
            "sessions": sessions(sightings),
            "calls": len(failed),
            "tokens": sum(call.tokens for call in failed) or None,
            "seconds": round(seconds) or None,
            "foreseen": _foreseen_share(lesson, sightings),
        }

    def of_all(self, lessons: Iterable[Lesson]) -> dict[str, FailureCost]:
        costs = {}
        for lesson in lessons:
            if cost := self.of(lesson):
                costs[lesson.id] = cost
        return costs


def _total(costs: list[FailureCost]) -> FailureCost:
    session_count = calls = tokens = seconds = 0
    foreseen_calls = 0.0
    for cost in costs:
        session_count += cost["sessions"]
        calls += cost["calls"]
        tokens += cost["tokens"] or 0
        seconds += cost["seconds"] or 0
        foreseen_calls += cost["foreseen"] * cost["calls"]
    return {
        "sessions": session_count,
        "calls": calls,
        "tokens": tokens or None,
        "seconds": seconds or None,
        "foreseen": round(foreseen_calls / calls, 2),
    }


class Ledger:
    """Each lesson's cost in its own project, or in all of them if it belongs to none."""

    def __init__(self, past: Past) -> None:
        self._costs_in = functools.cache(lambda project: Costs(past.of(project)))

    @functools.cached_property
    def _all_projects(self) -> list[str]:
        return [history.project for history in archive.everyone()]

    def of(self, lesson: Lesson) -> FailureCost | None:
        projects = [lesson.key] if lesson.scope == "repo" else self._all_projects
        costs = []
        for project in projects:
            if cost := self._costs_in(project).of(lesson):
                costs.append(cost)
        if not costs:
            return None
        return _total(costs)


def _lessons_for(project: str, bases: Iterable[Base]) -> Iterator[Lesson]:
    for base in bases:
        lessons = Table(base).lessons()
        # A proposal may be approved before the costs are saved again.
        if base.repo:
            lessons += Table(base, proposed=True).lessons()
        for lesson in lessons:
            if lesson.serves(project):
                yield lesson


def save(project: str, bases: Iterable[Base], backtest: Backtest) -> None:
    """Write down each lesson's cost for the briefing, which has no time to read the history."""
    if not backtest.calls:
        return
    costs = Costs(backtest).of_all(_lessons_for(project, bases))
    # They only order the briefing, which does without them.
    with contextlib.suppress(OSError):
        paths.write_atomic(worth.path(project), json.dumps(costs).encode(), paths.PRIVATE_FILE)


def prevented(lesson_ids: list[str]) -> dict[str, Prevented]:
    """How often each lesson has had a call denied, and repaired."""
    denied: Counter[str] = Counter()
    for row in journal.read("outcomes", *lesson_ids):
        if row.get("outcome") == "denied":
            denied[str(row.get("lesson"))] += journal.times(row)
    repaired: Counter[str] = Counter()
    for row in repairs.rows(*lesson_ids):
        for lesson_id in {str(each) for each in row["lessons"]}:
            repaired[lesson_id] += journal.times(row)
    return {name: {"stopped": denied[name], "repaired": repaired[name]} for name in lesson_ids}


def _duration(seconds: int) -> str:
    if seconds < _MINUTES_FROM:
        return f"{seconds} s"
    return f"{round(seconds / 60)} min"


def in_words(cost: FailureCost) -> str:
    """A cost for people to read, without the parts that the transcripts do not show."""
    parts = [count(cost["calls"], "failed call")]
    if cost["tokens"]:
        parts.append(f"{cost['tokens']:,} tokens")
    if cost["seconds"]:
        parts.append(_duration(cost["seconds"]))
    return ", ".join(parts)
