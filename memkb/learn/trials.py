"""Backtest a taught lesson. What fails is dropped and never narrowed: only its writer knows how."""

import re
from dataclasses import replace
from typing import NamedTuple

from memkb.errors import FormatError
from memkb.history.backtest import STOPS_FOR_A_BLOCK, Backtest, Trial
from memkb.history.calls import Call, shown
from memkb.history.families import fixed_parts
from memkb.learn import sightings
from memkb.learn.taught import Taught
from memkb.lesson import pattern
from memkb.lesson.model import Trigger
from memkb.results.learning import OtherFamily, PatternBacktest, TaughtBacktest
from memkb.review.replay import examples
from memkb.shell import marks
from memkb.util.text import count, one_line

_SHORTEST_PATTERN = 16  # characters of an error that memkb itself takes as a pattern
_ENOUGH_BLOCKED = 100  # calls, past which a failed trigger is not tried further
_SESSIONS_READ = 20  # for a pattern of memkb's own, and for a lesson's words
_MOST_OTHER_FAMILIES = 8
_ERROR_CHARS = 120
_TOO_SLOW = "it is too slow on the history; simplify it"


class _PatternTrial(NamedTuple):
    matched: list[Call]  # none, if the pattern has failed
    report: PatternBacktest


def _proofs_of_marks(form: Trigger, own: list[Call]) -> list[Call]:
    """The sightings which show that a mark fails in this shell, though they do not have it."""
    errors = []
    for mark in form.get("marks", ()):
        if error := marks.PROVED_BY.get(mark):
            errors.append(error)
    proofs = []
    for call in own:
        if any(error in call.error for error in errors):
            proofs.append(call)
    return proofs


def _why_dropped(trial: Trial) -> str:
    if not trial.stopped:
        return "it stops none of its families' failures"
    number = len(trial.blocked) + len(trial.unsure)
    blocked = count(number, "call")
    if number == _ENOUGH_BLOCKED:
        blocked += " or more"
    return f"it blocks {blocked} that did not fail, to stop {count(len(trial.stopped), 'failure')}"


def _try_trigger(taught: Taught, backtest: Backtest) -> TaughtBacktest:
    own = taught.family_sightings
    report: TaughtBacktest = {"sightings": len(own), "stops": 0, "blocks": 0}
    if not taught.trigger:
        return report
    try:
        trial = backtest.trial(taught.trigger, set(own), _ENOUGH_BLOCKED)
    except TimeoutError:
        taught.trigger = None
        report["dropped"] = _TOO_SLOW
        return report
    stopped = set(trial.stopped)
    report["stops"] = len(stopped)
    report["blocks"] = len(trial.blocked)
    report["blocks_earlier"] = trial.earlier
    report["blocked"] = examples(trial.blocked)
    report["unsure"] = examples(trial.unsure, 2)
    report["missed"] = examples(call for call in own if call not in stopped)

    proofs = trial.stopped or _proofs_of_marks(taught.trigger, own)
    if proofs and not replace(trial, stopped=proofs).is_harmful:
        taught.stopped = trial.stopped
    else:
        taught.trigger = None
        report["dropped"] = _why_dropped(trial)
    return report


def _families_of(calls: set[Call], backtest: Backtest) -> list[OtherFamily]:
    found: list[OtherFamily] = []
    for family in backtest.families.values():
        if len(found) < _MOST_OTHER_FAMILIES and not calls.isdisjoint(family.sightings):
            [first] = shown(family.sightings[:1])
            found.append({"id": family.id, "error": one_line(first.error, _ERROR_CHARS)})
    return found


def _try_error(error: str, own: set[Call], backtest: Backtest) -> _PatternTrial:
    try:
        printing = backtest.printing(error)
    except TimeoutError:
        return _PatternTrial([], {"matches": 0, "kept": False, "dropped": _TOO_SLOW})
    matched = []
    good = []
    confused = set()
    for call in printing:
        if call in own:
            matched.append(call)
        elif not call.has_failed:
            good.append(call)
        elif pattern.matches(error, call.error):
            # A call that printed this error beside its own has met both, so only its own counts.
            confused.add(call)
    report: PatternBacktest = {
        "matches": len(matched),
        "missed": examples(own - set(matched), 2),
        "other_failures": len(confused),
        "other_families": _families_of(confused, backtest),
        "good_outputs": len(good),
        "good_calls": examples(good),
        "kept": False,
    }
    if not matched:
        report["dropped"] = "it matches the output of none of its families' failures"
        return _PatternTrial([], report)
    # A pattern is held to the same rate of false alarms as a trigger.
    is_too_wide = STOPS_FOR_A_BLOCK * (len(confused) + len(good)) > len(matched)
    if is_too_wide or pattern.matches(error, ""):
        report["dropped"] = "it also matches other failures, or good output"
        return _PatternTrial([], report)
    report["kept"] = True
    return _PatternTrial(matched, report)


def _own_pattern(taught: Taught) -> str:
    """The longest stretch of the error that all the sightings share, as a pattern."""
    if any(family.is_vague for family in taught.families):
        return ""
    calls = shown(sightings.one_for_each_session(taught.sightings)[:_SESSIONS_READ])
    shared = []
    for part in fixed_parts(calls[0].error):
        if len(part) >= _SHORTEST_PATTERN and all(part in call.output for call in calls):
            shared.append(part)
    # `re.escape` would escape spaces and dashes too, in a pattern that a reviewer has to read.
    return re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", max(shared, key=len, default=""))


def _is_grounded(taught: Taught) -> bool:
    """Does it have anything to do with its families, by a pattern or by telling words?"""
    if taught.trigger or taught.matched:
        return True
    # These are slow to load, and seldom needed.
    from memkb.index import analyzer, ranking

    calls = sightings.one_for_each_session(taught.family_sightings)[-_SESSIONS_READ:]
    seen = " ".join(f"{call.tool} {call.text} {call.output} {call.said}" for call in calls)
    shared = set(analyzer.terms(taught.words)) & set(analyzer.terms(seen))
    return len(shared) > 1 or bool(shared - ranking.common_terms().keys())


def test(taught: Taught, backtest: Backtest) -> TaughtBacktest:
    """Try a lesson's trigger and pattern, and drop from it what fails.

    A lesson that has nothing to do with its families raises FormatError.
    """
    own = set(taught.family_sightings)
    report = _try_trigger(taught, backtest)
    if taught.error:
        taught.matched, report["error"] = _try_error(taught.error, own, backtest)
    # This comes before a pattern of memkb's own, which would ground any lesson at all.
    if not _is_grounded(taught):
        raise FormatError("nothing in it is found in its families' sightings; check the ids")
    if not taught.error:
        taught.error = _own_pattern(taught)
        if taught.error:
            taught.matched = _try_error(taught.error, own, backtest).matched
    if not taught.matched:
        taught.error = ""
    return report
