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
from memkb.review.replay import Past
from memkb.shell.output import refusals
from memkb.shell.words import rough_words
from memkb.store.base import Base
from memkb.store.table import Table
from memkb.util.text import count
from memkb.util.types import Json

_WITHIN = 20  # calls after a sighting, among which its fix is sought
_LONGEST_WAIT = 660  # seconds; clients end a call at ten minutes, so after this someone was away


class Costs:
    """Of the failures in one project's history."""

    def __init__(self, backtest: Backtest) -> None:
        self._backtest = backtest
        self._places = {
            call: number
            for source in {call.source for call in backtest.calls}
            for number, call in enumerate(source.calls)
            if call.has_failed
        }

    def _after(self, call: Call) -> list[Call]:
        start = self._places[call] + 1
        later = call.source.calls[start : start + _WITHIN]
        return [each for each in later if each.agent == call.agent]

    def _wrong_tries(self, sighting: Call, program: str) -> Iterator[Call]:
        """The next calls of the same program that were refused too. A failing test is not one."""
        for call in self._after(sighting):
            if call.tool != sighting.tool or (
                call.tool == SHELL and program not in rough_words(call.text)
            ):
                continue
            if not (call.has_failed and refusals(list(call.errors))):
                return
            yield call

    def _seconds(self, call: Call) -> float | None:
        """Until the agent's next call: the failure's own time, and the time to think again."""
        try:
            start, end = (datetime.fromisoformat(c.at) for c in [call, *self._after(call)[:1]])
        except ValueError:
            return None
        seconds = (end - start).total_seconds()
        return seconds if 0 <= seconds <= _LONGEST_WAIT else None

    def of(self, lesson: Lesson) -> Json | None:
        """None if the history lacks its failure. `foreseen` is the share that its trigger fits."""
        found = self._backtest.sightings_of(lesson) if self._places else ()
        if not (seen := [c for c in found if c.has_failed and is_on_platform(lesson, c)]):
            return None
        failed = {*seen, *(each for call in seen for each in self._wrong_tries(call, lesson.tool))}
        fitting = [c for c in seen if lesson.trigger and trigger.fits(lesson.trigger, c.action)]
        return {
            "sessions": sessions(seen),
            "calls": len(failed),
            "tokens": sum(call.tokens for call in failed) or None,
            "seconds": round(sum(filter(None, map(self._seconds, failed)))) or None,
            "foreseen": round(len(fitting) / len(seen), 2),
        }

    def of_all(self, lessons: Iterable[Lesson]) -> dict[str, Json]:
        return {lesson.id: cost for lesson in lessons if (cost := self.of(lesson))}


class Ledger:
    """Each lesson's cost in its own project, or in all of them if it belongs to none."""

    def __init__(self, past: Past) -> None:
        self._in = functools.cache(lambda project: Costs(past.of(project)))

    @functools.cached_property
    def _projects(self) -> list[str]:
        return [history.project for history in archive.everyone()]

    def of(self, lesson: Lesson) -> Json | None:
        projects = [lesson.key] if lesson.scope == "repo" else self._projects
        if not (parts := [cost for each in projects if (cost := self._in(each).of(lesson))]):
            return None
        keys = ("sessions", "calls", "tokens", "seconds")
        total: Json = {key: sum(part[key] or 0 for part in parts) or None for key in keys}
        foreseen = sum(part["foreseen"] * part["calls"] for part in parts) / total["calls"]
        return total | {"foreseen": round(foreseen, 2)}


def save(project: str, bases: Iterable[Base], backtest: Backtest) -> None:
    """For the briefing, which has no time to read the history. Proposals may be approved by then."""
    tables = (
        Table(base, proposed)
        for base in bases
        for proposed in (False, True)
        if base.repo or not proposed
    )
    lessons = (lesson for table in tables for lesson in table.lessons() if lesson.serves(project))
    if backtest.calls:
        data = json.dumps(Costs(backtest).of_all(lessons)).encode()
        with contextlib.suppress(OSError):
            paths.write_atomic(worth.path(project), data, 0o600)


def prevented(lesson_ids: list[str]) -> dict[str, Json]:
    """How often each lesson has had a call denied, and repaired."""
    denied: Counter[str] = Counter()
    repaired: Counter[str] = Counter()
    for row in journal.read("outcomes", *lesson_ids):
        denied[str(row.get("lesson"))] += journal.times(row) * (row.get("outcome") == "denied")
    for row in repairs.rows(*lesson_ids):
        repaired.update(dict.fromkeys(map(str, row["lessons"]), journal.times(row)))
    return {name: {"stopped": denied[name], "repaired": repaired[name]} for name in lesson_ids}


def in_words(cost: Json) -> str:
    """Only what the transcripts show."""
    parts = [count(cost["calls"], "failed call")]
    if cost["tokens"]:
        parts.append(f"{cost['tokens']:,} tokens")
    if seconds := cost["seconds"]:
        parts.append(f"{seconds} s" if seconds < 120 else f"{round(seconds / 60)} min")
    return ", ".join(parts)
