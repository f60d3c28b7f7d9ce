"""Induce a trigger: a few features that the sightings have, the fix removes and good calls lack."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from memkb.gate import features, particulars, tool_features
from memkb.gate.features import Features
from memkb.gate.sightings import Sighting, sessions_of
from memkb.history.backtest import Backtest, Trial
from memkb.history.calls import Call
from memkb.lesson import trigger
from memkb.lesson.action import kind_of
from memkb.lesson.model import Change, Trigger
from memkb.shell import signature

_EXAMPLES = 4  # sightings whose features are tried
_PAIRED = 3  # blamed features, the first, that are also tried two at a time
_CONTEXTS = 8  # features, the first, that are tried for narrowing a trigger
_TRIALS = 10  # triggers that are put to the whole history
_ENOUGH = 50  # blocked calls after which a harmful trigger is given up
_MAX_ABSENT = 4  # words that a trigger may ask to be absent
_BLAMING_KEYS = {"has", "cwd", "paths"}
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")


def _both(one: str, other: str) -> str:
    """One pattern for two. A tool's arguments are in their keys' order, and an anchor comes first."""
    first, second = sorted([one, other], key=lambda text: (not text.startswith("^"), text))
    return f"{first}.*{second}"


def _joined(*parts: Trigger) -> Trigger:
    """One trigger that asks all that its parts ask."""
    found: dict[str, Any] = {}
    for part in parts:
        for key, value in part.items():
            if not value:
                continue
            if key == "matches" and key in found:
                found[key] = _both(found[key], str(value))
            elif isinstance(value, list):
                found[key] = list(dict.fromkeys([*found.get(key, []), *value]))
            else:
                found[key] = value
    # A trigger that asks only for paths holds for the like tool of any client.
    kind = kind_of(found.get("tool", ""))
    if kind and "paths" in found and "matches" not in found:
        found["tool"] = kind
    return cast(Trigger, found)


def _combinations(
    found: Features, is_blind: bool, fewest_args: int | None, has_recurred: bool
) -> Iterator[Trigger]:
    """The triggers that one sighting's features give, from the widest to the narrowest."""
    shortened = found.anchor | Trigger(args=found.anchor.get("args", [])[:fewest_args])
    anchors = [shortened, found.anchor]
    cores: list[tuple[Trigger, ...]] = list(itertools.combinations(found.blamed, 1))
    cores += itertools.combinations(found.blamed[:_PAIRED], 2)
    if is_blind:
        cores.append(())
    extras = [(), *itertools.combinations(found.context[:_CONTEXTS], 1)]
    for extra, core, anchor in itertools.product(extras, cores, anchors):
        # With nothing blamed, one session cannot tell which of the call's words it was.
        if extra and not core and not has_recurred:
            continue
        yield _joined(anchor, *core, *found.needed[:1], *extra)


def _lasts(form: Trigger) -> bool:
    """Could the trigger fit a call of another session?"""
    if particulars.is_particular(" ".join([*form.get("args", ()), *form.get("has", ())])):
        return False
    return not form.get("program", "").startswith("$") and "REDACTED" not in repr(form)


def _features_of(sighting: Sighting, change: Change) -> Features:
    if sighting.fault.step:
        return features.of_command(sighting, change)
    return tool_features.of_tool(sighting, change)


def _candidates(
    sightings: list[Sighting], change: Change, is_blind: bool, fewest_args: int | None
) -> list[Trigger]:
    examples = sorted(sightings, key=lambda each: not each.is_fixed_by(change))
    has_recurred = sessions_of(sightings) > 1
    found = {}
    for sighting in examples[:_EXAMPLES]:
        its_features = _features_of(sighting, change)
        for form in _combinations(its_features, is_blind, fewest_args, has_recurred):
            if _lasts(form):
                found[repr(form)] = form
    return list(found.values())


def _blocks_a_fix(form: Trigger, sightings: list[Sighting], change: Change) -> bool:
    for each in sightings:
        if each.fix and each.is_fixed_by(change) and trigger.fits(form, each.fix.call.action):
            return True
    return False


def _distinguishing_words(form: Trigger, call: Call) -> set[str]:
    """The flags of the command that a trigger fits, and its subcommand if the trigger names none."""
    step = trigger.fitting_step(form, call.action.steps, call.cwd)
    if step is None:
        return set()
    words = {word for word in step.words[1:] if _FLAG.fullmatch(word)}
    if "args" not in form:
        words.update(signature.subcommand(step)[:1])
    return words


def _sparing(form: Trigger, trial: Trial) -> Trigger:
    """The trigger, with the few words absent that set the blocked calls apart from the stopped ones."""
    failing = set()
    for call in trial.stopped:
        failing |= _distinguishing_words(form, call)
    # A good call from before the first failure may no longer work, so later ones matter more.
    since = min(call.at for call in trial.stopped)
    weighty = [call for call in trial.blocked if call.at >= since] or trial.blocked
    unspared = [_distinguishing_words(form, call) - failing for call in weighty]

    lacks = list(form.get("lacks", ()))
    while any(unspared) and len(lacks) < _MAX_ABSENT:
        counts: Counter[str] = Counter()
        for words in unspared:
            counts.update(sorted(words))
        [(commonest, _)] = counts.most_common(1)
        lacks.append(commonest)
        unspared = [words for words in unspared if commonest not in words]
    return _joined(form, Trigger(lacks=lacks))


def tested(
    form: Trigger, sightings: list[Sighting], backtest: Backtest, *, may_narrow: bool = False
) -> Trigger | None:
    """The trigger, or a narrower form of it, if the history shows that it does no harm."""
    try:
        trial = backtest.trial(form, {each.call for each in sightings}, _ENOUGH)
    except TimeoutError:
        return None
    if not trial.stopped:
        return None
    if not trial.is_harmful:
        return form
    if may_narrow and "program" in form:
        return tested(_sparing(form, trial), sightings, backtest)
    return None


def induce(
    sightings: list[Sighting],
    change: Change,
    backtest: Backtest,
    *,
    is_blind: bool = False,
    fewest_args: int | None = None,
) -> Trigger | None:
    """The trigger that stops the most sessions' sightings, and of those the widest that is safe.

    A blind one may do without a blamed feature. It may keep only `fewest_args` of the subcommands.
    """

    def reach(form: Trigger) -> int:
        return sessions_of(each for each in sightings if trigger.fits(form, each.call.action))

    candidates = _candidates(sightings, change, is_blind, fewest_args)
    ranked = sorted(candidates, key=reach, reverse=True)
    useful = (form for form in ranked if reach(form) and not _blocks_a_fix(form, sightings, change))
    for form in itertools.islice(useful, _TRIALS):
        # Without a blamed feature, the words that good calls have are no sign of why they are good.
        may_narrow = not _BLAMING_KEYS.isdisjoint(form)
        if safe := tested(form, sightings, backtest, may_narrow=may_narrow):
            return safe
    return None
