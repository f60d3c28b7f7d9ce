"""Lessons as rules for `memkb-front`, which has no parser: texts that a payload must hold.

A line holds a key and then its rules, between tabs. The key is a word of the command, or one of the
names below. A rule is conditions between record separators, and a condition is texts between unit
separators, of which one must be there. Lines about the call come first, then an empty line, then
those about its result. A rule may fit where its lesson does not, and never the other way round.
"""

from __future__ import annotations

import re

from memkb.lesson import outcome, pattern, prefilter, trigger
from memkb.lesson.action import KINDS, SHELL
from memkb.session import bank, model_step
from memkb.shell.output import REFUSALS
from memkb.shell.signature import CUES
from memkb.shell.words import is_short

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from memkb.lesson.model import Card, Trigger
    from memkb.session.log import SessionLog

_RECORD_SEPARATOR = "\x1e"
_UNIT_SEPARATOR = "\x1f"

# These keys are not words, but say what kind of call it is.
_ANY = ":any"
_SHELL = ":shell"
_TOOL = ":tool"
_PIPED = ":piped"  # the command may hide its status
_UNSURE = ":unsure"  # the payload has no status

# The front adds these to a command.
_NAMES_ITS_FOLDER = "\x01"  # if it names a folder that it runs in
_SHORT_FLAG = "\x02"  # before each letter of its short flags

# A payload may spell these otherwise than a lesson sees them: as JSON, or with the real folders.
_UNLIKE_IN_A_COMMAND = r'[^ -}\x01\x02]|["\\$]|repo'
_UNLIKE_IN_JSON = _UNLIKE_IN_A_COMMAND + r"|[,:{}\[\]]"
_BETWEEN_WORDS = r"[^a-z0-9_+-]+"  # as the front splits a command
_WORDS_OF_AN_ERROR = 3  # its longest


def _longest_piece(text: str, separators: str) -> str:
    return max(re.split(separators, text.lower()), key=len)


def _key(program: str) -> str:
    return _longest_piece(program, _BETWEEN_WORDS) or _SHELL


class _Rules:
    """The rules about calls, or those about results."""

    def __init__(self) -> None:
        # The inner dict is a set that keeps its order.
        self._by_key: dict[str, dict[str, None]] = {}

    def add(
        self, key: str, conditions: Iterable[Sequence[str]] = (), unlike: str = _UNLIKE_IN_JSON
    ) -> None:
        """With no conditions, a rule fits every call that has its key."""
        telling = []
        for texts in conditions:
            sure = [_longest_piece(text, unlike) for text in texts]
            # If nothing is sure of one of its texts, any payload might meet the condition.
            if sure and all(sure) and sure != [key]:
                telling.append(_UNIT_SEPARATOR.join(sure))
        self._by_key.setdefault(key, {})[_RECORD_SEPARATOR.join(telling)] = None

    def add_command(self, form: Trigger) -> None:
        conditions = prefilter.conditions(form | {"tool": SHELL})
        for word in form.get("has", ()):
            if is_short(word):
                conditions.append([_SHORT_FLAG + word.removeprefix("-")])
        if "root-path" in form.get("marks", ()):
            conditions.append(["cd ", _NAMES_ITS_FOLDER])
        self.add(_key(form.get("program", "")), conditions, _UNLIKE_IN_A_COMMAND)

    def add_trigger(self, card: Card) -> None:
        form = card.get("trigger")
        if not form:
            return
        tool = form.get("tool", SHELL)
        # A tool of `*` is both the shell and every other.
        if trigger.is_tool(tool, SHELL):
            self.add_command(form)
        if tool != SHELL:
            self.add(_TOOL, [*prefilter.conditions(form), KINDS.get(tool, "").split()])

    def add_error(self, card: Card, normalised: str) -> None:
        if card.get("error_pattern"):
            self.add(_ANY, [pattern.needles(card["error_pattern"])])
            return
        # In a normalised error, capitals stand for what varies.
        words = sorted(re.findall("[a-z]+", normalised), key=len)[-_WORDS_OF_AN_ERROR:]
        self.add(_key(card.get("tool", "")), [[word] for word in words])

    def lines(self) -> str:
        return "".join("\t".join([key, *rules]) + "\n" for key, rules in self._by_key.items())


def _text(calls: _Rules, results: _Rules) -> str:
    return f"{calls.lines()}\n{results.lines()}"


def of_lessons(cards: list[tuple[Card, str]], working_forms: list[Trigger]) -> str:
    """The sieve of some lessons, each of which comes with its normalised error."""
    calls = _Rules()
    results = _Rules()
    results.add(_PIPED, [REFUSALS])
    results.add(_UNSURE, [CUES])
    # PowerShell frames an error and breaks its lines, so that no other rule would know it.
    results.add(_SHELL, [["line |"]])
    for card, error in cards:
        calls.add_trigger(card)
        if card.get("error_pattern") or (error and outcome.is_known_by_signature(card)):
            results.add_error(card, error)
    for form in working_forms:
        results.add_command(form)
    return _text(calls, results)


def _needs_every_command(log: SessionLog) -> bool:
    """Must the task bank see each result, as the next may be a fix, or a model reads them all?"""
    has_just_failed = bool(log.calls) and log.calls[-1]["failed"]
    return has_just_failed or log.is_near_a_refusal or model_step.is_wanted()


def _refused_words(log: SessionLog) -> list[str]:
    """Words whose refusal may yet give a fix, which is learned when one of them comes again."""
    words: set[str] = set()
    for call in bank.unlearned(log):
        words.update(call["blamed"])
    return sorted(words)


def of_session(log: SessionLog) -> str:
    """The sieve of a session: its own fixes, its repairs, and what it is waiting to say."""
    calls = _Rules()
    results = _Rules()
    for entry in log.bank.values():
        if "card" in entry:
            calls.add_trigger(entry["card"])
            results.add_error(entry["card"], entry["error"])
    for word in _refused_words(log):
        calls.add(_SHELL, [[word]], _UNLIKE_IN_A_COMMAND)
    for mark in log.open_repairs:
        for program in mark["programs"]:
            results.add(_key(program))
    if _needs_every_command(log):
        results.add(_SHELL)
    if log.owed:
        results.add(_ANY)
    return _text(calls, results)
