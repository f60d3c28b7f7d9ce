"""Run triggers and error patterns over past calls."""

import bisect
import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from memkb.history import families
from memkb.history.calls import Call, order
from memkb.known_errors import patterns
from memkb.lesson import outcome, pattern, prefilter, rejection, trigger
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
        """How many blocked calls are from before the failure first appeared. They may not work now."""
        since = min((call.at for call in self.stopped), default="")
        return sum(call.at < since for call in self.blocked)

    @property
    def is_harmful(self) -> bool:
        """Does it block more good calls than the failures that it stops are worth?"""
        weight = len(self.blocked) - self.earlier + _LITTLE * (self.earlier + len(self.unsure))
        return STOPS_FOR_A_BLOCK * weight > len(self.stopped)

    @property
    def is_refuted(self) -> bool:
        """The milder test for a well-known error, whose calls often go wrong and still exit with 0."""
        return len(self.blocked) - self.earlier > max(_SILENT_FAILURES, len(self.stopped))


class _Haystacks:
    """Many texts, searched as one: far quicker than a search of each."""

    def __init__(self, texts: list[str]) -> None:
        self._all = "\0".join(texts)
        self._ends = list(itertools.accumulate([len(text) + 1 for text in texts]))

    def holding(self, needles: list[str]) -> list[int]:
        """The numbers of the texts that hold one of some needles."""
        if not self._ends:
            return []
        found = set()
        for needle in needles:
            at = self._all.find(needle)
            while at >= 0:
                number = bisect.bisect(self._ends, at)
                found.add(number)
                at = self._all.find(needle, self._ends[number])
        return sorted(found)


class _Searchable:
    """Some calls, among which those that a trigger fits are found quickly."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._haystacks = _Haystacks(
            [haystack(call.tool, call.cwd, call.text, call.paths) for call in calls]
        )

    def fitting(self, form: Trigger) -> Iterator[Call]:
        # Agents repeat their calls, and each need be parsed only once.
        verdicts: dict[tuple[object, ...], bool] = {}
        deadline = time.monotonic() + _SECONDS
        for number in self._haystacks.holding(prefilter.needles(form)):
            call = self._calls[number]
            same = (call.tool, call.text, call.cwd, call.shell, call.is_elevated, *call.paths)
            if same not in verdicts:
                verdicts[same] = trigger.holds_for(form, call.action)
            if verdicts[same]:
                yield call
            if time.monotonic() > deadline:
                raise TimeoutError


class _Printed:
    """Texts that calls have printed, each with its calls, found by their words in lower case."""

    def __init__(self, calls_by_text: dict[str, list[Call]]) -> None:
        self._items = list(calls_by_text.items())
        self._haystacks = _Haystacks([text.lower() for text in calls_by_text])

    def holding(self, needles: list[str]) -> list[tuple[str, list[Call]]]:
        return [self._items[number] for number in self._haystacks.holding(needles)]


def _failed(calls: Iterable[Call]) -> set[Call]:
    return {call for call in calls if call.has_failed}


def _is_of_tool(lesson: Lesson, call: Call) -> bool:
    return not lesson.tool or lesson.tool == call.tool or lesson.tool in rough_words(call.text)


class Backtest:
    """Some calls, ready to be searched.

    A pattern that is past its deadline raises TimeoutError, unless a method says otherwise.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls
        self._by_output = defaultdict(list)
        for call in calls:
            if call.output:
                self._by_output[call.output].append(call)
        self._outputs = _Printed(self._by_output)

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
        """What a trigger would have done. A harmful one is tried until it has blocked `enough` calls."""
        stopped = _Searchable(sorted(sightings, key=order)).fitting(form)
        trial = Trial(list(stopped), [], [])
        # It fires only while the program is missing, and so blocks nothing good.
        if form.get("missing") and "program" in form:
            return trial
        for call in self._all.fitting(form):
            if not call.has_succeeded or call in sightings:
                continue
            if call.outcome == "good":
                trial.blocked.append(call)
            else:
                trial.unsure.append(call)
            if len(trial.blocked) + len(trial.unsure) == enough and trial.is_harmful:
                break
        return trial

    def printing(self, error_pattern: str) -> list[Call]:
        """The calls, failed or good, in whose kept output a pattern matches."""
        found = []
        deadline = time.monotonic() + _SECONDS
        for output, calls in self._outputs.holding(pattern.needles(error_pattern)):
            if pattern.search(error_pattern, output):
                found += calls
            if time.monotonic() > deadline:
                raise TimeoutError
        return found

    @functools.cached_property
    def _error_lines(self) -> _Printed:
        by_line: dict[str, list[Call]] = defaultdict(list)
        for output, calls in self._by_output.items():
            for line in calls[0].errors or output.split("\n"):
                by_line[line] += calls
        return _Printed(by_line)

    def _with_signature(self, lesson: Lesson) -> set[Call]:
        error = _normalise(signature.error_line(lesson.error))
        # Normalising is slow, so only the lines that have the error's longest word are tried.
        needle = max(error.replace("'", " ").split(), key=len, default="").strip(":").lower()
        if not needle:
            return set()
        found: set[Call] = set()
        for line, calls in self._error_lines.holding([needle]):
            if _normalise(line) == error:
                found.update(call for call in calls if _is_of_tool(lesson, call))
        return found

    @functools.cached_property
    def _by_error_hash(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.calls:
            if call.has_failed:
                error = _normalise(signature.error_line(call.error))
                found[rejection.hashed("error", error)].append(call)
        return found

    def _with_hashes(self, hashes: Sequence[str]) -> set[Call]:
        """The failures of a rejection, which keeps only hashes of its error and its signature."""
        found = set()
        for each in hashes:
            for call in self._by_error_hash.get(each, ()):
                its_signature = signature.signature(str(call.action), call.error)
                if rejection.hashed("signature", *its_signature) in hashes:
                    found.add(call)
        return found

    def _of_taught(self, lesson: Lesson, fitting: set[Call], printing: set[Call]) -> set[Call]:
        """For a lesson that names the families which it was taught from."""
        own = set()
        for name in lesson.families:
            if name in self.families:
                own.update(self.families[name].sightings)
        if not (lesson.trigger or lesson.error_pattern):
            return own
        # A later failure may fall into a new family, as the error's words differ.
        later = {call for call in _failed(fitting) if call.at > lesson.taught}
        return printing | (own & fitting) | later

    def _of_written(self, lesson: Lesson, fitting: set[Call], printing: set[Call]) -> set[Call]:
        """For any other lesson, such as one that a person wrote."""
        form = lesson.trigger
        found = set(printing)
        if form and "program" in form:
            # A program fails for many reasons, so its error must blame what the trigger asks for.
            found |= {call for call in fitting if outcome.blames(form, call.output.split("\n"))}
        elif not lesson.error_pattern:
            found |= _failed(fitting)
        if not lesson.error_pattern:
            found |= self._with_signature(lesson)
        return found

    def _sightings_of(self, lesson: Lesson) -> set[Call]:
        if lesson.failure and not lesson.families:
            return self._with_hashes(lesson.failure)
        fitting = set()
        if lesson.trigger:
            fitting = set(self._failures.fitting(lesson.trigger))
        printing = set()
        if lesson.error_pattern:
            printing = _failed(self.printing(lesson.error_pattern))

        if lesson.families:
            return self._of_taught(lesson, fitting, printing)
        # The rules have tested their trigger, so a failed call that fits it is this failure.
        if lesson.rule and lesson.trigger:
            return printing or _failed(fitting)
        return self._of_written(lesson, fitting, printing)

    def sightings_of(self, lesson: Lesson) -> set[Call]:
        """The failures that a lesson is about. None, if one of its patterns is too slow."""
        try:
            return self._sightings_of(lesson)
        except TimeoutError:
            return set()

    def does_harm(self, lesson: Lesson) -> bool:
        trial = self.of_lesson(lesson)
        if patterns.is_well_known(lesson):
            return trial.is_refuted
        return trial.is_harmful

    def of_lesson(self, lesson: Lesson) -> Trial:
        """The trial of a lesson's trigger. One that is too slow lets every call pass, as in a hook."""
        try:
            trial = self.trial(lesson.trigger or {}, self.sightings_of(lesson))
        except TimeoutError:
            return Trial([], [], [])

        def here(calls: list[Call]) -> list[Call]:
            return [call for call in calls if is_on_platform(lesson, call)]

        return Trial(here(trial.stopped), here(trial.blocked), here(trial.unsure))


def is_on_platform(lesson: Lesson, call: Call) -> bool:
    """A lesson about a shell is judged only by calls that are known to have run in it."""
    is_its_shell = not lesson.shell or lesson.shell == call.shell
    return is_its_shell and (not lesson.platform or call.source.platform in ("", *lesson.platform))
