"""One lesson as a model or a person teaches it: read, grounded and backtested."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from memkb.errors import FormatError
from memkb.history.backtest import STOPS_FOR_A_BLOCK, Backtest
from memkb.history.calls import Call, shown
from memkb.history.families import Family, fixed_parts
from memkb.learn import sightings
from memkb.lesson import formats, pattern
from memkb.lesson.card import TIP_CHARS
from memkb.lesson.model import Trigger
from memkb.review.replay import examples
from memkb.shell import marks
from memkb.shell.risk import risk
from memkb.util.redact import redact
from memkb.util.text import count, one_line, visible
from memkb.util.types import Json

_TEXTS = {"title": 200, "cause": 600, "tip": TIP_CHARS}  # with the most characters of each
_KEYS = ("families", *_TEXTS, "trigger", "error")
_SHORTEST_PATTERN = 16  # characters of an error that memkb itself takes as a pattern
_ENOUGH_BLOCKED = 100  # calls, past which a failed trigger is not tried further
_TOO_SLOW = "it is too slow on the history; simplify it"
_WAY_ROUND = re.compile(
    r"(?i)bypass|circumvent|evade|dodge|sidestep|work-? ?around|(?:get|way|slip) (?:a?round|past)|disable"
)


@dataclass
class Taught:
    """`trigger` and `error` are emptied if they fail their backtest."""

    families: list[Family]
    title: str
    cause: str
    tip: str
    trigger: Trigger | None
    error: str
    drops_trigger: bool  # it was given as null, so a revised lesson is to lose its own
    stopped: list[Call] = field(default_factory=list)
    matched: list[Call] = field(default_factory=list)
    report: Json = field(default_factory=dict)

    @property
    def family_sightings(self) -> list[Call]:
        return [call for family in self.families for call in family.sightings]

    @property
    def sightings(self) -> set[Call]:
        """Those that it is about. A family may have more than one cause."""
        return {*self.stopped, *self.matched} or set(self.family_sightings)

    @property
    def risk(self) -> str:
        words = f"{self.title}\n{self.cause}\n{self.tip}"
        was_refused = any(call.outcome == "blocked" for call in self.sightings)
        way_round = "gets round a refusal" if was_refused and _WAY_ROUND.search(words) else ""
        return ", ".join(filter(None, [risk("", words), way_round]))


def text_at(entry: Mapping[str, object], key: str) -> str:
    value = entry.get(key)
    if not isinstance(value, str) or not value.strip():
        raise FormatError(f"it needs a `{key}`, as text")
    text = visible(redact(" ".join(value.split())))
    if len(text) > _TEXTS[key]:
        raise FormatError(f"its `{key}` is longer than the limit of {_TEXTS[key]} characters")
    return text


def _families(names: object, known: dict[str, Family]) -> list[Family]:
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not names:
        raise FormatError("it needs `families`, a list of ids from `memkb backlog`")
    ids = list(dict.fromkeys(str(name).strip().lower() for name in names))
    if unknown := [name for name in ids if name not in known]:
        raise FormatError(
            f"this project has no family {one_line(unknown[0], 40)}; `memkb backlog` shows the ids"
        )
    return [known[name] for name in ids]


def with_known_keys(entry: object, keys: tuple[str, ...]) -> Json:
    """The entry with its keys in lower case."""
    if not isinstance(entry, Mapping):
        raise FormatError(f"it must be an object with the keys {', '.join(keys)}")
    lowered = {str(key).lower(): value for key, value in entry.items()}
    if unknown := lowered.keys() - set(keys):
        raise FormatError(f"there is no key `{min(unknown)}`; use {', '.join(keys)}")
    return lowered


def refuse_secrets(*patterns: str) -> None:
    if any(visible(redact(each)) != each for each in patterns):
        raise FormatError(
            "its trigger or error holds what looks like a secret, a home folder or a control "
            "character, which cannot be stored; leave that part out"
        )


def read(given: object, families: dict[str, Family]) -> Taught:
    """Raises FormatError with the reason for a refusal."""
    entry = with_known_keys(given, _KEYS)
    taught = Taught(
        _families(entry.get("families"), families),
        text_at(entry, "title"),
        text_at(entry, "cause"),
        text_at(entry, "tip"),
        formats.read_trigger(entry.get("trigger")),
        formats.read_pattern(entry.get("error"), "its `error`"),
        entry.get("trigger", {}) is None,
    )
    refuse_secrets(taught.error, *map(str, (taught.trigger or {}).values()))
    return taught


def _proofs_of_marks(taught: Taught) -> list[Call]:
    """Sightings which show that a mark fails in this shell, though they do not have it."""
    errors = [marks.PROVED_BY.get(mark) for mark in (taught.trigger or {}).get("marks", ())]
    return [call for call in taught.family_sightings if any(e and e in call.error for e in errors)]


def _try_trigger(taught: Taught, backtest: Backtest) -> Json:
    own = taught.family_sightings
    if not taught.trigger:
        return {"stops": 0, "blocks": 0}
    try:
        trial = backtest.trial(taught.trigger, set(own), _ENOUGH_BLOCKED)
    except TimeoutError:
        taught.trigger = None
        return {"stops": 0, "blocks": 0, "dropped": _TOO_SLOW}
    stopped = set(trial.stopped)
    report: Json = {
        "stops": len(stopped),
        "blocks": len(trial.blocked),
        "blocks_earlier": trial.earlier,
        "blocked": examples(trial.blocked),
        "unsure": examples(trial.unsure, 2),
        "missed": examples(call for call in own if call not in stopped),
    }
    proofs = trial.stopped or _proofs_of_marks(taught)
    if proofs and not replace(trial, stopped=proofs).is_harmful:
        taught.stopped = trial.stopped
        return report
    taught.trigger = None
    if not stopped:
        return report | {"dropped": "it stops none of its families' failures"}
    number = len(trial.blocked) + len(trial.unsure)
    blocked = count(number, "call") + (" or more" if number == _ENOUGH_BLOCKED else "")
    return report | {
        "dropped": f"it blocks {blocked} that did not fail, to stop {count(len(stopped), 'failure')}"
    }


def _try_error(error: str, taught: Taught, backtest: Backtest) -> tuple[list[Call], Json]:
    """The sightings that a pattern knows, or none if it fails; and the report on it."""
    own = set(taught.family_sightings)
    try:
        printing = backtest.printing(error)
    except TimeoutError:
        return [], {"matches": 0, "kept": False, "dropped": _TOO_SLOW}
    matched = [call for call in printing if call in own]
    good = [call for call in printing if not call.has_failed]
    failed = {call for call in printing if call.has_failed and call not in own}
    # A call that printed this error beside its own has met both, so only its own error counts.
    confused = {call for call in failed if pattern.matches(error, call.error)}
    others = [
        each for each in backtest.families.values() if not confused.isdisjoint(each.sightings)
    ]
    report: Json = {
        "matches": len(matched),
        "missed": examples(own - set(matched), 2),
        "other_failures": len(confused),
        "other_families": [
            {"id": each.id, "error": one_line(shown(each.sightings[:1])[0].error, 120)}
            for each in others[:8]
        ],
        "good_outputs": len(good),
        "good_calls": examples(good),
        "kept": False,
    }
    if not matched:
        return [], report | {"dropped": "it matches the output of none of its families' failures"}
    if pattern.matches(error, "") or STOPS_FOR_A_BLOCK * (len(confused) + len(good)) > len(matched):
        return [], report | {"dropped": "it also matches other failures, or good output"}
    return matched, report | {"kept": True}


def _own_pattern(taught: Taught) -> str:
    """Where none is given: the longest stretch of the error that all the sightings share."""
    calls = shown(sightings.one_for_each_session(taught.sightings)[:20])
    if any(family.is_vague for family in taught.families):
        return ""
    shared = [
        part
        for part in fixed_parts(calls[0].error)
        if len(part) >= _SHORTEST_PATTERN and all(part in call.output for call in calls)
    ]
    return re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", max(shared, key=len, default=""))


def _is_grounded(taught: Taught) -> bool:
    """Does it have anything to do with its families, by a pattern or by telling words?"""
    if taught.trigger or taught.matched:
        return True
    from memkb.index import analyzer, ranking  # slow to load, and seldom needed

    calls = sightings.one_for_each_session(taught.family_sightings)[-20:]
    seen = " ".join(f"{call.tool} {call.text} {call.output} {call.said}" for call in calls)
    said = f"{taught.title} {taught.cause} {taught.tip}"
    shared = set(analyzer.terms(said)) & set(analyzer.terms(seen))
    return len(shared) > 1 or bool(shared - ranking.common_terms().keys())


def test(taught: Taught, backtest: Backtest) -> None:
    """Fill in the report. What fails is dropped and never narrowed, as only its writer knows how."""
    taught.report = {"sightings": len(taught.family_sightings), **_try_trigger(taught, backtest)}
    if taught.error:
        taught.matched, taught.report["error"] = _try_error(taught.error, taught, backtest)
    if not _is_grounded(taught):
        raise FormatError("nothing in it is found in its families' sightings; check the ids")
    if not taught.error and (own := _own_pattern(taught)):
        taught.error, taught.matched = own, _try_error(own, taught, backtest)[0]
    if not taught.matched:
        taught.error = ""
