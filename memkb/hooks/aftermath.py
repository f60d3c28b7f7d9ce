"""After a call: give the known fix for its error, and note what it shows of the lessons."""

from __future__ import annotations

from memkb.hooks import guard
from memkb.hooks.ending import Ending
from memkb.lesson import marker, outcome, pattern, trigger
from memkb.lesson.card import name_of
from memkb.shell import signature
from memkb.shell.output import is_clean, unframed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.lesson.action import Action
    from memkb.lesson.model import Card
    from memkb.session.log import SessionLog

_LAST_CHARS = 3000
_LAST_LINES = 15
_TELLING_ERROR = 25  # characters past which an error needs no tool to tell whose it is


def _is_known_by_trigger_alone(card: Card) -> bool:
    """Is any failure of a call that its trigger fits taken for the lesson's own?"""
    if "error_pattern" in card:
        return False
    return "families" in card or "rule" in card or "program" not in card["trigger"]


def _is_disproved_by_success(card: Card) -> bool:
    """Does it speak against a lesson if a call that its trigger fits works?"""
    form = card["trigger"]
    # A user's rule holds though the call works, and a missing program may have been installed.
    if "correction" in card or form.get("missing"):
        return False
    # A taught or wide trigger is judged by all of the history, and not by one call.
    is_wide = "program" not in form or "sandboxed" in form or "matches" in form
    return not ("families" in card or ("rule" in card and is_wide))


class _Call:
    """A call that has ended, and the lessons that may be about it."""

    def __init__(self, moment: Moment, tables: LessonTables) -> None:
        self._moment = moment
        self._tables = tables
        self._action: Action = guard.action_of(moment)
        self._watching = guard.watching(self._action, moment, tables)

    def _fitting(self, cards: list[Card]) -> list[Card]:
        return guard.fitting(self._moment, self._action, cards)

    def errors(self, complaints: list[str]) -> set[str]:
        """The lines that may be its error, normalised."""
        lines = list(complaints)
        # The last lines of a failed call need not sound like an error.
        if self._moment.failed:
            lines += marker.strip(self._moment.output)[-_LAST_CHARS:].split("\n")[-_LAST_LINES:]
        return {signature.normalise(line) for line in lines if line.strip()}

    def known_by_pattern(self) -> list[Card]:
        """The lessons whose error pattern matches, and those with none whose trigger fits a failure."""
        output = marker.strip(self._moment.output)
        patterned = self._tables.with_needle("output", output) if output else []
        bare = [card for card in self._watching if _is_known_by_trigger_alone(card)]
        if not (patterned or bare):
            return []
        output = guard.root_of(self._moment).portable(output)
        has_failed = bool(self._moment.failed)
        if not has_failed:
            from memkb.lesson import diagnosis

            # A call that worked may quote an error, so only those that are its own count.
            sure, suspect = diagnosis.diagnose(self._action, output)
            hidden = diagnosis.hidden_errors(self._action, output)
            output = "\n".join([*sure, *suspect, *hidden])
            has_failed = bool(sure)
        found = []
        if output:
            found = [card for card in patterned if pattern.matches(card["error_pattern"], output)]
        if has_failed:
            found += self._fitting(bare)
        return found

    def known_by_signature(self, errors: set[str], words: set[str]) -> list[Card]:
        """The lessons that have one of its errors, from a tool that is among its words."""
        if not errors:
            return []
        found = []
        for card in self._tables.with_error(errors):
            if "tool" in card:
                is_the_same = card["tool"] in words
            else:
                is_the_same = bool(self._moment.failed) and len(card["error"]) > _TELLING_ERROR
            if is_the_same and outcome.is_known_by_signature(card):
                found.append(card)
        return found

    def known_to_its_command(self, ending: Ending) -> list[Card]:
        """The lessons that know a shell command's failure in any way, the surest first."""
        found = [] if ending.quotes_lessons else self.known_by_pattern()
        by_signature = self.known_by_signature(self.errors(ending.complaints), ending.words)
        found += [card for card in by_signature if card not in found]
        for card in self._watching:
            # The error may be worded otherwise, and still blame the words of a lesson's trigger.
            is_blamed = card not in found and outcome.blames(card["trigger"], ending.complaints)
            if is_blamed and trigger.fits(card["trigger"], self._action):
                found.append(card)
        return found

    def note_outcomes(self, ending: Ending, recurred: list[Card], log: SessionLog) -> None:
        """Journal the warnings that a command has disproved, and the fixes that it has tried."""
        command = self._moment.command
        has_worked = is_clean(command, ending.failed, ending.complaints)
        disproved = []
        if has_worked:
            disproved = self._fitting(list(filter(_is_disproved_by_success, self._watching)))
        for card in disproved:
            guard.note_outcome(log, card["id"], "stale")
        for card, form in self._tables.with_working_form(ending.words, command):
            if card in recurred or not outcome.roughly_fits(form, command):
                continue
            if outcome.breaks(form, ending.complaints):
                guard.note_outcome(log, card["id"], "regression")
            elif has_worked and card not in disproved:
                was_warned = card["id"] in log.ever("warned")
                guard.note_outcome(log, card["id"], "worked" if was_warned else "verified")


def _after_command(moment: Moment, tables: LessonTables, log: SessionLog) -> list[Card] | None:
    if log.open_repairs:
        from memkb.hooks import repair

        repair.settle(moment, log)
    call = _Call(moment, tables)
    moment.output = unframed(moment.output)
    ending = Ending(moment)
    own = guard.own_fixes(log, ending.words) if ending.complaints else []
    if ending.is_logged_in(log):
        return None
    ending.add_to(log)
    found = call.known_to_its_command(ending)
    call.note_outcomes(ending, found, log)
    if found or not own:
        return found
    errors = call.errors(ending.complaints)
    return [card for card in own if card["error"] in errors and card["tool"] in ending.words]


def _after_tool(moment: Moment, tables: LessonTables) -> list[Card]:
    call = _Call(moment, tables)
    return call.known_by_pattern() + call.known_by_signature(call.errors([]), {moment.tool})


def after(moment: Moment, tables: LessonTables, log: SessionLog) -> list[Card] | None:
    """The lessons that know a call's error, even one that a pipe hid.

    None for a call that does not count: memkb's own, one that it denied, or one seen already.
    """
    if marker.is_own_tool(moment.tool) or marker.is_denial(moment.output):
        return None
    # Few outputs have control codes, and the others need not load the module that removes them.
    if "\x1b" in moment.output or "\r" in moment.output:
        from memkb.util.text import plain

        moment.output = plain(moment.output)
    found = _after_command(moment, tables, log) if moment.command else _after_tool(moment, tables)
    if found is None:
        return None
    by_name = {name_of(card): card for card in found}
    for card in by_name.values():
        # A session's own fix has no id, and no outcomes.
        if "id" in card:
            guard.note_outcome(log, card["id"], "recurred")
    return guard.unheard(by_name.values(), moment, log)
