"""Induce a trigger: a few features that the sightings have, the fix removes and good calls lack."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from memkb.gate import features, particulars
from memkb.gate.features import Features
from memkb.gate.sightings import Sighting
from memkb.history.backtest import Backtest, Trial
from memkb.history.calls import Call, sessions
from memkb.lesson import trigger
from memkb.lesson.action import kind_of
from memkb.lesson.model import Change, Trigger
from memkb.shell import signature

_EXAMPLES = 4  # sightings whose features are tried
_TRIALS = 10  # triggers that are put to the whole history
_BLAMING = {"has", "cwd", "paths"}
_MAX_ABSENT = 4
_ENOUGH = 50  # blocked calls after which a harmful trigger is given up


def _joined(*parts: Trigger) -> Trigger:
    """One trigger that asks all that its parts ask. A tool's arguments are in their keys' order."""
    found: dict[str, Any] = {}
    items: list[tuple[str, Any]] = [item for part in parts for item in part.items() if item[1]]
    for key, value in items:
        if key == "matches" and key in found:
            first, second = sorted([found[key], value], key=lambda text: (text[0] != "^", text))
            found[key] = f"{first}.*{second}"
        elif isinstance(value, list):
            found[key] = list(dict.fromkeys([*found.get(key, []), *value]))
        else:
            found[key] = value
    if "paths" in found and "matches" not in found and (kind := kind_of(found.get("tool", ""))):
        found["tool"] = kind  # in any client
    return cast(Trigger, found)


def _candidates(
    found: Features, is_blind: bool, fewest_args: int | None, has_recurred: bool
) -> Iterator[Trigger]:
    """From the widest to the narrowest."""
    anchors = [
        found.anchor | Trigger(args=found.anchor.get("args", [])[:fewest_args]),
        found.anchor,
    ]
    cores = [[feature] for feature in found.blamed]
    cores += [list(pair) for pair in itertools.combinations(found.blamed[:3], 2)]
    if is_blind:
        cores.append([])
    for extra in ([], *([feature] for feature in found.context[:8])):
        for core, anchor in itertools.product(cores, anchors):
            if core or not extra or has_recurred:  # one call cannot tell which of its words it was
                yield _joined(anchor, *core, *found.needed[:1], *extra)


def _blocks_a_fix(form: Trigger, sightings: list[Sighting], change: Change) -> bool:
    fixes = (each.fix for each in sightings if each.fix and each.fix.change == change)
    return any(trigger.fits(form, fix.call.action) for fix in fixes)


def _trial(form: Trigger, sightings: list[Sighting], backtest: Backtest) -> Trial | None:
    try:
        return backtest.trial(form, {each.call for each in sightings}, _ENOUGH)
    except TimeoutError:
        return None


def _sparing(form: Trigger, trial: Trial) -> Trigger:
    """With the few flags or subcommands absent that set the blocked calls apart from the stopped ones."""

    def words(call: Call) -> set[str]:
        step = trigger.fitting_step(form, call.action.steps, call.cwd)
        flags = (
            [word for word in step.words[1:] if re.fullmatch(r"--?[A-Za-z][\w-]*", word)]
            if step
            else []
        )
        return {*flags, *(signature.subcommand(step)[:1] if step and "args" not in form else ())}

    failing = {word for call in trial.stopped for word in words(call)}
    since = min(call.at for call in trial.stopped)
    weighty = [call for call in trial.blocked if call.at >= since] or trial.blocked
    left = [words(call) - failing for call in weighty]
    lacks = list(form.get("lacks", ()))
    while any(left) and len(lacks) < _MAX_ABSENT:
        counts = Counter(word for each in left for word in sorted(each))
        lacks.append(counts.most_common(1)[0][0])
        left = [each for each in left if lacks[-1] not in each]
    return _joined(form, Trigger(lacks=lacks))


def tested(
    form: Trigger, sightings: list[Sighting], backtest: Backtest, may_spare: bool
) -> Trigger | None:
    """The trigger, or a narrower form of it, if the history shows that it does no harm."""
    trial = _trial(form, sightings, backtest)
    if trial and trial.stopped and trial.is_harmful and may_spare and "program" in form:
        return tested(_sparing(form, trial), sightings, backtest, False)
    return form if trial and trial.stopped and not trial.is_harmful else None


def induce(
    sightings: list[Sighting],
    change: Change,
    backtest: Backtest,
    is_blind: bool,
    fewest_args: int | None = None,
) -> Trigger | None:
    """The one that stops the most sessions' sightings, and of those the widest that is safe.

    `is_blind`: it may do without a blamed feature. It may keep only `fewest_args` of the subcommands.
    """
    examples = sorted(sightings, key=lambda each: not (each.fix and each.fix.change == change))
    has_recurred = sessions(each.call for each in sightings) > 1
    candidates = {
        repr(form): form
        for each in examples[:_EXAMPLES]
        for form in _candidates(features.of(each, change), is_blind, fewest_args, has_recurred)
        if not particulars.is_particular(" ".join([*form.get("args", ()), *form.get("has", ())]))
        if not form.get("program", "").startswith("$") and "REDACTED" not in repr(form)
    }

    def reach(form: Trigger) -> int:
        return sessions(each.call for each in sightings if trigger.fits(form, each.call.action))

    ranked = sorted(candidates.values(), key=lambda form: -reach(form))
    useful = (form for form in ranked if reach(form) and not _blocks_a_fix(form, sightings, change))
    trials = itertools.islice(useful, _TRIALS)
    # Without a blamed feature, the words that good calls have are no sign of why they are good.
    safe = (tested(form, sightings, backtest, bool(form.keys() & _BLAMING)) for form in trials)
    return next(filter(None, safe), None)
