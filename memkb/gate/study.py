"""Put newly read calls to the rules, beside the like failures of the history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memkb.gate import causes
from memkb.gate.causes import Finding
from memkb.gate.faults import Fault, Faults
from memkb.gate.judge import Judge
from memkb.gate.paths import Places
from memkb.gate.sightings import Key, Sighting
from memkb.history.backtest import Backtest
from memkb.history.calls import Call, order
from memkb.known_errors.kinds import CODE
from memkb.known_errors.patterns import Patterns
from memkb.lesson.action import SHELL

_EARLIER = 20  # sightings of a family, the latest, that are judged again beside a new one
_EARLIER_PATHS = 300
_PATH_KINDS = ("path", "search")


@dataclass(frozen=True)
class Verdict:
    """What the rules made of one new failure. With no finding, `reason` says why."""

    call: Call
    reason: str = ""
    sighting: Sighting | None = None
    finding: Finding | None = None

    @property
    def rule(self) -> str:
        """The rule that gave the lesson, or that found a fix which now waits; else the reason."""
        if self.finding:
            return self.finding.rule
        if self.sighting and self.sighting.fault.pattern.name:
            return self.sighting.fault.pattern.name
        if self.sighting and self.sighting.fix:
            return self.sighting.fix.rule
        return self.reason


def _pool(new: set[Call], backtest: Backtest) -> set[Call]:
    """The new failures, and the earlier ones that may have the same cause."""
    # Grouping a whole history into families is most of the cost, and is of no use then.
    if not new:
        return set()
    pool = set(new)
    missed_paths = []
    has_new_missed_path = False
    for family in backtest.families.values():
        is_touched = not new.isdisjoint(family.sightings)
        if is_touched and family.kind != "routine":
            earlier = [call for call in family.sightings if call not in new]
            pool.update(earlier[-_EARLIER:])
        if family.kind in _PATH_KINDS:
            missed_paths += family.sightings
            has_new_missed_path |= is_touched
    # One wrong folder may be in many families.
    if has_new_missed_path:
        pool.update(sorted(missed_paths, key=order)[-_EARLIER_PATHS:])
    return pool


class _Study:
    """The sightings of some failed calls, by call and by cause."""

    def __init__(self, backtest: Backtest, patterns: Patterns) -> None:
        self._backtest = backtest
        self._faults = Faults(patterns)
        self._judge = Judge(self._faults, Places(backtest.calls))
        self._by_call: dict[Call, list[Sighting]] = defaultdict(list)
        self._by_cause: dict[Key, list[Sighting]] = defaultdict(list)
        self._incident_of: dict[Call, Sighting] = {}  # of each further attempt
        self._findings: dict[Key, Finding | None] = {(): None}

    def _is_guess_on_the_way(self, fault: Fault) -> bool:
        """Is it one more wrong guess, with another error, between a failure and its fix?"""
        incident = self._incident_of.get(fault.call)
        if incident is None or fault.pattern.advice:
            return False
        return fault.key != incident.fault.key

    def add(self, call: Call) -> None:
        """Calls must come oldest first, so that a further attempt is known as one."""
        for number, fault in enumerate(self._faults.of(call)):
            is_main = number == 0
            # Failing code is a side effect of the main fault, and so is all that ranks below it.
            if not is_main and fault.kind in CODE and not fault.pattern.advice:
                break
            if is_main and self._is_guess_on_the_way(fault):
                continue
            sighting = self._judge.sighting(fault)
            self._by_call[call].append(sighting)
            self._by_cause[sighting.key].append(sighting)
            for attempt in sighting.failed[1:]:
                self._incident_of.setdefault(attempt, sighting)

    def _finding(self, key: Key) -> Finding | None:
        if key not in self._findings:
            self._findings[key] = causes.decide(key, self._by_cause[key], self._backtest)
        return self._findings[key]

    def verdicts(self, call: Call) -> list[Verdict]:
        """One for each lesson that a failed call teaches, or else one no."""
        sightings = self._by_call[call]
        # A further attempt is part of an earlier incident, unless it has another cause too.
        is_attempt = call in self._incident_of
        if is_attempt:
            sightings = sightings[1:]
        taught = []
        for sighting in sightings:
            if finding := self._finding(sighting.key):
                taught.append(Verdict(call, "", sighting, finding))
        if taught or is_attempt or not sightings:
            return taught
        return [Verdict(call, sightings[0].reason, sightings[0])]


def study(new: Sequence[Call], backtest: Backtest, patterns: Patterns) -> list[Verdict]:
    """The verdicts on some calls, which are among those of `backtest`."""
    failed = {call for call in new if call.has_failed}
    studied = _Study(backtest, patterns)
    for call in sorted(_pool(failed, backtest), key=order):
        studied.add(call)
    verdicts = []
    for call in new:
        if call.has_failed:
            verdicts += studied.verdicts(call)
        elif call.outcome == "void" and call.tool == SHELL:
            verdicts.append(Verdict(call, "cancelled" if call.was_cancelled else "expected"))
    return verdicts
