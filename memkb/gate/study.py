"""Put newly read calls to the rules, beside the like failures of the history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from memkb.gate import causes
from memkb.gate.causes import Finding
from memkb.gate.faults import Faults
from memkb.gate.paths import Places
from memkb.gate.sightings import Judge, Key, Sighting
from memkb.history.backtest import Backtest
from memkb.history.calls import Call, order
from memkb.known_errors.patterns import Patterns
from memkb.lesson.action import SHELL

_EARLIER = 20  # sightings of a family, the latest, that are judged again beside a new one
_EARLIER_PATHS = 300
_PATHS = ("path", "search")


@dataclass(frozen=True)
class Verdict:
    """What the rules made of one new failure. With no finding, `reason` says why."""

    call: Call
    reason: str = ""
    sighting: Sighting | None = None
    finding: Finding | None = None

    @property
    def rule(self) -> str:
        """The one that gave the lesson, or that found a fix which now waits."""
        if self.finding:
            return self.finding.rule
        if self.sighting and self.sighting.fault.pattern.name:
            return self.sighting.fault.pattern.name
        return self.sighting.fix.rule if self.sighting and self.sighting.fix else self.reason


def _pool(new: set[Call], backtest: Backtest) -> set[Call]:
    """The new failures, and the earlier ones that may have the same cause."""
    families = list(backtest.families.values()) if new else []
    touched = [each for each in families if not new.isdisjoint(each.sightings)]
    pool = set(new)
    for family in (each for each in touched if each.kind != "routine"):
        pool.update([call for call in family.sightings if call not in new][-_EARLIER:])
    if any(each.kind in _PATHS for each in touched):  # one wrong folder may be in many families
        missed = (call for each in families if each.kind in _PATHS for call in each.sightings)
        pool.update(sorted(missed, key=order)[-_EARLIER_PATHS:])
    return pool


def _sightings(pool: set[Call], judge: Judge, faults: Faults) -> tuple[list[Sighting], set[Call]]:
    """Also returns the calls that are further attempts of an earlier sighting."""
    found = []
    attempts: dict[Call, Sighting] = {}
    for call in sorted(pool, key=order):
        for number, fault in enumerate(faults.of(call)):
            if number and fault.kind in ("findings", "code") and not fault.pattern.advice:
                break
            first = attempts.get(call)
            if first and not number and fault.key != first.fault.key and not fault.pattern.advice:
                continue  # one more wrong guess on the way to the fix
            found.append(sighting := judge.sighting(fault))
            for attempt in sighting.fix.attempts if sighting.fix else ():
                attempts.setdefault(attempt, sighting)
    return found, set(attempts)


def study(new: Sequence[Call], backtest: Backtest, patterns: Patterns) -> list[Verdict]:
    """`new` are among the calls of `backtest`. A call has a verdict for each lesson, or one no."""
    failed = {call for call in new if call.has_failed}
    faults = Faults(patterns)
    judge = Judge(faults, Places(backtest.calls))
    sightings, attempts = _sightings(_pool(failed, backtest), judge, faults)
    by_cause: dict[Key, list[Sighting]] = defaultdict(list)
    by_call: dict[Call, list[Sighting]] = defaultdict(list)
    for each in sightings:
        by_cause[each.key].append(each)
        by_call[each.call].append(each)
    touched = {each.key for call in failed for each in by_call[call] if each.key}
    findings = {key: causes.decide(key, by_cause[key], backtest) for key in sorted(touched)}
    verdicts = []
    for call in new:
        if call.outcome == "void" and call.tool == SHELL:
            verdicts.append(Verdict(call, "cancelled" if call.was_cancelled else "expected"))
        if call not in failed:
            continue
        own = by_call[call]
        taught = [
            Verdict(call, "", each, findings[each.key]) for each in own if findings.get(each.key)
        ]
        if call in attempts:  # it is part of an earlier incident, unless it has another cause too
            verdicts += [each for each in taught if each.sighting is not own[0]]
        else:
            verdicts += taught or [Verdict(call, each.reason, each) for each in own[:1]]
    return verdicts
