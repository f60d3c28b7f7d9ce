"""Find the families of failures that no good lesson accounts for, and rank them by their cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memkb.history.calls import Call, sessions
from memkb.history.families import Family
from memkb.known_errors import patterns
from memkb.learn.coverage import Coverage, Covered
from memkb.lesson import trust
from memkb.lesson.model import Lesson
from memkb.results.learning import Need

Extent = list[int | str]  # of a dismissed family: its number of sightings, and the last one's time

_RELAPSES = 2  # sessions in which a failure must come back for its lesson to need another look
_ROUTINE_SESSIONS = 3  # in which the very same test or compile error must come to be listed
_ROUTINE_LISTED = 3  # families of such errors, at most

# A session that met a failure costs 1.
_RETRY_COST = 0.1  # for each further failed try in that session
_MOST_RETRIES = 5
_GUARDED_SHARE = 0.75  # of the cost of a failure that lacks a cause, but is stopped already
# What one session's failure is worth, where it is less likely than others to come again.
_ONE_OFF_SHARE = {
    "unknown": 0.7,
    "silent": 0.4,
    "path": 0.4,
    "code": 0.4,
    "transient": 0.4,
    "typo": 0.4,
    "findings": 0.4,
}


def _session_cost(tries: int) -> float:
    return 1 + _RETRY_COST * min(tries - 1, _MOST_RETRIES)


@dataclass(frozen=True)
class OpenFamily:
    """A family's sightings that no good lesson accounts for."""

    family: Family
    sightings: list[Call]
    lesson: Lesson | None = None  # one that knows them, and falls short
    needs: Need = "lesson"

    @property
    def cost(self) -> float:
        tries = Counter(call.session for call in self.sightings)
        cost = sum(_session_cost(number) for number in tries.values())
        if self.family.kind == "routine":
            return cost / _ROUTINE_SESSIONS
        if self.needs == "cause" and self.lesson and self.lesson.trigger:
            cost *= _GUARDED_SHARE
        if len(tries) == 1:
            cost *= _ONE_OFF_SHARE.get(self.family.kind, 1)
        return cost


def _is_explained(lesson: Lesson) -> bool:
    """Does it give a cause that can be relied on?"""
    if not lesson.rule or lesson.by_model or patterns.is_well_known(lesson):
        return bool(lesson.cause)
    # Rules know little of any other cause, unless they have seen how to avoid it.
    return bool(lesson.cause and lesson.change and lesson.trigger)


def _relapses(covered: Covered, is_too_broad: bool) -> set[Call]:
    """The sightings that an approved lesson should have prevented, if they are many."""
    lesson = covered.lesson
    if covered.entry.status != "approved":
        return set()
    # Its guard rests, so it prevents none of them.
    if is_too_broad:
        return covered.sightings
    if not lesson.created:
        return set()
    # "T24" sorts after every time of the day on which it was created.
    since = lesson.taught or f"{lesson.created}T24"
    later = {call for call in covered.sightings if call.at > since}
    if sessions(later) < _RELAPSES:
        return set()
    return later


def _need(lesson: Lesson, is_too_broad: bool) -> Need:
    if is_too_broad:
        return "narrowing"
    if _is_explained(lesson):
        return "guard"
    return "cause"


def _open_families(families: Sequence[Family], lessons: list[Covered]) -> Iterator[OpenFamily]:
    standings = trust.of(*(each.lesson.id for each in lessons))
    settled: set[Call] = set()
    lesson_of: dict[Call, Lesson] = {}
    # Explained lessons come last, so that a sighting that several know is shown with one of them.
    for each in sorted(lessons, key=lambda each: _is_explained(each.lesson)):
        lesson_of |= dict.fromkeys(each.sightings, each.lesson)
        if each.is_refused:
            settled |= each.sightings
        elif _is_explained(each.lesson):
            settled |= each.sightings - _relapses(each, standings[each.lesson.id].too_broad)

    for family in families:
        left = [call for call in family.sightings if call not in settled]
        known = [lesson_of[call] for call in left if call in lesson_of]
        if known:
            lesson = known[0]
            yield OpenFamily(family, left, lesson, _need(lesson, standings[lesson.id].too_broad))
        elif left:
            yield OpenFamily(family, left)


def extent(family: Family) -> Extent:
    return [len(family.sightings), family.sightings[-1].at]


def _is_dismissed(family: Family, dismissed: Mapping[str, Extent]) -> bool:
    """A family stays dismissed until it grows."""
    match dismissed.get(family.id):
        case [int(number), str(last)]:
            # The number alone cannot tell, as it falls when old sessions leave the history.
            return len(family.sightings) <= number and family.sightings[-1].at <= last
    return False


def ranked(known: Coverage, dismissed: Mapping[str, Extent]) -> list[OpenFamily]:
    """The families that are worth teaching, the costliest first."""
    families = known.backtest.families.values()
    wanted = [family for family in families if not _is_dismissed(family, dismissed)]
    found = _open_families(wanted, known.covered)
    listed = []
    routine_listed = 0
    for each in sorted(found, key=lambda each: (-each.cost, each.family.id)):
        number = sessions(each.sightings)
        if each.family.kind == "routine":
            # Failing tests are the usual course of work, and would crowd out all else.
            if number < _ROUTINE_SESSIONS or routine_listed == _ROUTINE_LISTED:
                continue
            routine_listed += 1
        # A search that found nothing is an answer, until another session makes the same guess.
        if each.family.kind != "search" or number > 1:
            listed.append(each)
    return listed
