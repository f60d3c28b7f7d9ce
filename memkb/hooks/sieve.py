"""Lessons as rules for `memkb-front`, which has no parser: texts that a payload must hold.

A line holds a key and then its rules, between tabs. The key is a word of the command, or one of the
names below. A rule is conditions between record separators, and a condition is texts between unit
separators, of which one must be there. Lines about the call come first, then an empty line, then
those about its result. A rule may fit where its lesson does not, and never the other way round.
"""

from __future__ import annotations

import re

from memkb.lesson import pattern, trigger
from memkb.lesson.action import KINDS, SHELL
from memkb.session import bank, model_step
from memkb.shell.output import REFUSALS
from memkb.shell.signature import CUES
from memkb.shell.words import is_short

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from memkb.lesson.model import Trigger
    from memkb.session.log import SessionLog
    from memkb.util.types import Json

Rule = tuple[str, str]  # with its key

_ANY, _SHELL, _TOOL = ":any", ":shell", ":tool"
_PIPED = ":piped"  # the command may hide its status
_UNSURE = ":unsure"  # the payload has none
# The front adds these to a command: the first if it names a folder that it runs in, and the second
# before each letter of its short flags.
_NAMES_ITS_FOLDER, _SHORT_FLAG = "\x01", "\x02"
# What a payload may spell otherwise than a lesson sees it: as JSON, or with the real folders.
_UNLIKE_IN_A_COMMAND = r'[^ -}\x01\x02]|["\\$]|repo'
_UNLIKE_IN_JSON = _UNLIKE_IN_A_COMMAND + r"|[,:{}\[\]]"


def _rule(key: str, conditions: Iterable[Sequence[str]], unlike: str = _UNLIKE_IN_JSON) -> Rule:
    """A condition that could be met by a text of which nothing is sure is left out."""
    sure = [
        [max(re.split(unlike, text.lower()), key=len) for text in texts] for texts in conditions
    ]
    telling = (texts for texts in sure if texts and all(texts) and texts != [key])
    return key, "\x1e".join("\x1f".join(texts) for texts in telling)


def _key(word: str) -> str:
    return max(re.split(r"[^a-z0-9_+-]+", word.lower()), key=len) or _SHELL


def _of_command(form: Trigger) -> Rule:
    conditions = trigger.conditions(form | {"tool": SHELL})
    conditions += [[_SHORT_FLAG + word[1]] for word in form.get("has", ()) if is_short(word)]
    if "root-path" in form.get("marks", ()):
        conditions.append(["cd ", _NAMES_ITS_FOLDER])
    return _rule(_key(form.get("program", "")), conditions, _UNLIKE_IN_A_COMMAND)


def _of_triggers(cards: Iterable[Json]) -> Iterator[Rule]:
    for form in filter(None, (card.get("trigger") for card in cards)):
        if trigger.is_tool(tool := form.get("tool", SHELL), SHELL):
            yield _of_command(form)
        if tool != SHELL:
            yield _rule(_TOOL, [*trigger.conditions(form), KINDS.get(tool, "").split()])


def _of_error(card: Json, error: str) -> Rule:
    """`error` is normalised, and capitals stand for what varies in it."""
    if card.get("error_pattern"):
        return _rule(_ANY, [pattern.needles(card["error_pattern"])])
    words = sorted(re.findall("[a-z]+", error), key=len)[-3:]
    return _rule(_key(card.get("tool", "")), [[word] for word in words])


def _lines(rules: list[Rule]) -> str:
    by_key: dict[str, list[str]] = {}
    for key, rule in dict.fromkeys(rules):
        by_key.setdefault(key, [key]).append(rule)
    return "".join("\t".join(fields) + "\n" for fields in by_key.values())


def _text(calls: list[Rule], results: list[Rule]) -> str:
    return f"{_lines(calls)}\n{_lines(results)}"


def of_lessons(cards: list[tuple[Json, str]], working_forms: list[Trigger]) -> str:
    """Each card comes with its normalised error."""
    results = [
        _rule(_PIPED, [REFUSALS]),
        _rule(_UNSURE, [CUES]),
        _rule(_SHELL, [["line |"]]),  # PowerShell frames an error, and breaks its lines
        *(
            _of_error(card, error)
            for card, error in cards
            if card.get("error_pattern") or (error and trigger.is_known_by_signature(card))
        ),
        *map(_of_command, working_forms),
    ]
    return _text(list(_of_triggers(card for card, _ in cards)), results)


def of_session(log: SessionLog) -> str:
    """Its own fixes, the refused words that may yet give one, and when every result matters."""
    own = [entry for entry in log.bank.values() if "card" in entry]
    refused = {word for call in bank.unlearned(log) for word in call["blamed"]}
    calls = list(_of_triggers(entry["card"] for entry in own))
    calls += [_rule(_SHELL, [[word]], _UNLIKE_IN_A_COMMAND) for word in sorted(refused)]
    results = [_of_error(entry["card"], entry["error"]) for entry in own]
    results += [_rule(_key(name), []) for mark in log.open_repairs for name in mark["programs"]]
    has_just_failed = any(call["failed"] for call in log.calls[-1:])
    if has_just_failed or log.is_near_a_refusal or model_step.is_wanted():
        results.append(_rule(_SHELL, []))
    if log.owed:
        results.append(_rule(_ANY, []))
    return _text(calls, results)
