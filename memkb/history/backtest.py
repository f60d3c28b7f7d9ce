"""Run triggers and error patterns over past calls."""

import bisect
import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from memkb.history import families
from memkb.history.calls import Call, order
from memkb.known_errors import patterns
from memkb.lesson import pattern, rejection, trigger
from memkb.lesson.action import haystack
from memkb.lesson.model import Lesson, Trigger
from memkb.shell import signature
from memkb.shell.words import rough_words

STOPS_FOR_A_BLOCK = 3  # failures that a trigger must stop to be worth one blocked good call
_LITTLE = 0.2  # the weight of a good call that proves little
_SILENT_FAILURES = 3
_SECONDS = 30  # for one pattern over the whole history
_normalise = functools.lru_cache(1 << 16)(signature.normalise)


@dataclass(frozen=True)
class Trial:
    """What a trigger would have done."""

    stopped: list[Call]
    blocked: list[Call]
    unsure: list[Call]  # also blocked, but these may have failed in silence

    @property
    def earlier(self) -> int:
        """The blocked calls from before the failure first appeared, which may not work now."""
        since = min((call.at for call in self.stopped), default="")
        return sum(call.at < since for call in self.blocked)

    @property
    def is_harmful(self) -> bool:
        weight = len(self.blocked) - self.earlier + _LITTLE * (self.earlier + len(self.unsure))
        return STOPS_FOR_A_BLOCK * weight > len(self.stopped)

    @property
    def is_refuted(self) -> bool:
        """For the trigger of a well-known error. Such calls often go wrong and still exit with 0."""
        return len(self.blocked) - self.earlier > max(_SILENT_FAILURES, len(self.stopped))


class _Haystacks:
    """Many texts, searched as one: far quicker than a search of each."""

    def __init__(self, texts: list[str]) -> None:
        self._all = "\0".join(texts)
        self._ends = list(itertools.accumulate([len(text) + 1 for text in texts]))

    def holding(self, needles: list[str]) -> list[int]:
        """The numbers of the texts that hold one of some needles."""
        found = set()
        for needle in needles if self._ends else ():
            at = self._all.find(needle)
            while at >= 0:
                found.add(number := bisect.bisect(self._ends, at))
                at = self._all.find(needle, self._ends[number])
        return sorted(found)


class _Searchable:
    """Some calls, among which those that a trigger fits are found quickly."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._haystacks = _Haystacks([haystack(c.tool, c.cwd, c.text, c.paths) for c in calls])

    def fitting(self, form: Trigger) -> Iterator[Call]:
        verdicts: dict[tuple[object, ...], bool] = {}
        deadline = time.monotonic() + _SECONDS
        for number in self._haystacks.holding(trigger.needles(form)):
            call = self._calls[number]
            same = (call.tool, call.text, call.cwd, call.shell, call.is_elevated, *call.paths)
            if same not in verdicts:
                verdicts[same] = trigger.holds_for(form, call.action)
            if verdicts[same]:
                yield call
            if time.monotonic() > deadline:
                raise TimeoutError


class Backtest:
    """A pattern that is past its deadline raises TimeoutError, unless a method says otherwise."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls
        self._by_output = defaultdict(list)
        for call in calls:
            if call.output:
                self._by_output[call.output].append(call)
        self._outputs = list(self._by_output)
        self._haystacks = _Haystacks([output.lower() for output in self._outputs])

    def _outputs_with(self, needles: list[str]) -> list[str]:
        return [self._outputs[number] for number in self._haystacks.holding(needles)]

    @functools.cached_property
    def families(self) -> dict[str, families.Family]:
        return families.group(self.calls)

    @functools.cached_property
    def _all(self) -> _Searchable:
        return _Searchable(self.calls)

    @functools.cached_property
    def _failures(self) -> _Searchable:
        return _Searchable([call for call in self.calls if call.has_failed or call.output])

    def fitting(self, form: Trigger) -> list[Call]:
        return list(self._all.fitting(form))

    def trial(self, form: Trigger, sightings: Collection[Call], enough: int | None = None) -> Trial:
        """A trigger that has failed is tried only until it has blocked `enough` calls."""
        trial = Trial(list(_Searchable(sorted(sightings, key=order)).fitting(form)), [], [])
        if form.get("missing") and "program" in form:  # so it blocks nothing good
            return trial
        kinds = {"good": trial.blocked, "unsure": trial.unsure}
        for call in self._all.fitting(form):
            if call.outcome in kinds and call not in sightings:
                kinds[call.outcome].append(call)
                if len(trial.blocked) + len(trial.unsure) == enough and trial.is_harmful:
                    break
        return trial

    def printing(self, error_pattern: str) -> list[Call]:
        """The calls, failed or good, in whose kept output a pattern matches."""
        found, deadline = [], time.monotonic() + _SECONDS
        for output in self._outputs_with(pattern.needles(error_pattern)):
            if pattern.search(error_pattern, output):
                found += self._by_output[output]
            if time.monotonic() > deadline:
                raise TimeoutError
        return found

    @functools.cached_property
    def _error_lines(self) -> tuple[list[tuple[str, list[Call]]], _Haystacks]:
        by_line: dict[str, list[Call]] = defaultdict(list)
        for output, calls in self._by_output.items():
            for line in calls[0].errors or output.split("\n"):
                by_line[line] += calls
        return list(by_line.items()), _Haystacks([line.lower() for line in by_line])

    def _with_signature(self, lesson: Lesson) -> set[Call]:
        error = _normalise(signature.error_line(lesson.error))
        needle = max(error.replace("'", " ").split(), key=len, default="").strip(":").lower()
        lines, haystacks = self._error_lines
        return {
            call
            for line, calls in (lines[n] for n in haystacks.holding([needle] if needle else []))
            if _normalise(line) == error
            for call in calls
            if not lesson.tool or lesson.tool == call.tool or lesson.tool in rough_words(call.text)
        }

    @functools.cached_property
    def _by_error_hash(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in (call for call in self.calls if call.has_failed):
            found[rejection.hashed("error", _normalise(signature.error_line(call.error)))].append(
                call
            )
        return found

    def _with_hashes(self, hashes: Sequence[str]) -> set[Call]:
        return {
            call
            for each in hashes
            for call in self._by_error_hash.get(each, ())
            if rejection.hashed("signature", *signature.signature(str(call.action), call.error))
            in hashes
        }

    def _sightings_of(self, lesson: Lesson) -> set[Call]:
        if lesson.failure and not lesson.families:
            return self._with_hashes(lesson.failure)
        form = lesson.trigger
        fitting = set(self._failures.fitting(form)) if form else set()
        found = set()
        if lesson.error_pattern:
            found = {call for call in self.printing(lesson.error_pattern) if call.has_failed}
        if lesson.families:
            named = (self.families[name] for name in lesson.families if name in self.families)
            own = {call for family in named for call in family.sightings}
            if not (form or lesson.error_pattern):
                return own
            # A later failure may fall into a new family, as the error's words differ.
            later = {call for call in fitting if call.has_failed and call.at > lesson.taught}
            return found | (own & fitting) | later
        if lesson.rule and form:
            return found or {call for call in fitting if call.has_failed}
        if form and "program" in form:
            found |= {call for call in fitting if trigger.blames(form, call.output.split("\n"))}
        elif not lesson.error_pattern:
            found |= {call for call in fitting if call.has_failed}
        return found if lesson.error_pattern else found | self._with_signature(lesson)

    def sightings_of(self, lesson: Lesson) -> set[Call]:
        """The failures that a lesson is about. None, if one of its patterns is too slow."""
        try:
            return self._sightings_of(lesson)
        except TimeoutError:
            return set()

    def does_harm(self, lesson: Lesson) -> bool:
        trial = self.of_lesson(lesson)
        return trial.is_refuted if patterns.is_well_known(lesson) else trial.is_harmful

    def of_lesson(self, lesson: Lesson) -> Trial:
        """For a lesson with a trigger. One that is too slow lets every call pass, as in a hook."""
        try:
            trial = self.trial(lesson.trigger or {}, self.sightings_of(lesson))
        except TimeoutError:
            return Trial([], [], [])
        parts = (trial.stopped, trial.blocked, trial.unsure)
        return Trial(*([call for call in part if is_on_platform(lesson, call)] for part in parts))


def is_on_platform(lesson: Lesson, call: Call) -> bool:
    """A lesson about a shell is judged only by calls that are known to have run in it."""
    is_its_shell = not lesson.shell or lesson.shell == call.shell
    return is_its_shell and (not lesson.platform or call.source.platform in ("", *lesson.platform))
