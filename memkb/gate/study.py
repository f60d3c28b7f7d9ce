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
from memkb.history.calls import Call, order, sessions
from memkb.known.patterns import Patterns
from memkb.lesson.action import SHELL

_EARLIER = 40  # sightings of a family, the latest, that are judged again beside a new one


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


def _pool(new: set[Call], backtest: Backtest) -> dict[Call, bool]:
    """The failures to judge, each with whether its family is in several sessions."""
    pool = dict.fromkeys(new, False)
    for family in backtest.families.values() if new else ():
        if not new.isdisjoint(family.sightings):
            earlier = [call for call in family.sightings if call not in new][-_EARLIER:]
            own = [call for call in family.sightings if call in new]
            has_recurred = sessions(family.sightings) > 1
            pool |= dict.fromkeys(own if family.kind == "routine" else own + earlier, has_recurred)
    return pool


def _sightings(
    pool: dict[Call, bool], judge: Judge, faults: Faults
) -> tuple[list[Sighting], set[Call]]:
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
            found.append(sighting := judge.sighting(fault, pool[call]))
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
