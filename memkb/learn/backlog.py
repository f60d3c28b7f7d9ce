"""What a model or a person could teach: failures with no good lesson, then rules with no trigger."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from memkb.errors import MemkbError
from memkb.history.archive import History
from memkb.history.calls import Call, sessions, shown
from memkb.history.families import Family
from memkb.known_errors import patterns
from memkb.learn import coverage, rules, sightings
from memkb.learn.coverage import Coverage, Covered
from memkb.lesson import marker, trigger, trust
from memkb.lesson.model import Lesson
from memkb.store.workspace import Workspace
from memkb.util.bulk import without_collections
from memkb.util.text import count, one_line, tokens
from memkb.util.types import Json

BUDGET = 10_000  # tokens of a page
_FRAME = 150  # tokens of a page beside its families
MIN_BUDGET = 400
_RELAPSES = 2  # sessions in which a failure must come back for its lesson to need another look
_ROUTINE_SESSIONS = 3  # in which the very same test or compile error must come to be listed
_ROUTINE_LISTED = 3
# What one session's failure is worth, where it is less likely than others to come again.
_ONE_OFF = {
    "unknown": 0.7,
    "silent": 0.4,
    "path": 0.4,
    "code": 0.4,
    "transient": 0.4,
    "typo": 0.4,
    "findings": 0.4,
}
_NEEDS = {
    "lesson": "a lesson",
    "cause": "a cause: its lesson has none",
    "guard": "a better lesson: the failure keeps coming back",
    "narrowing": "a narrower trigger: this one has come to block good calls",
}


@dataclass(frozen=True)
class Open:
    """A family's sightings that no good lesson accounts for."""

    family: Family
    sightings: list[Call]
    lesson: Lesson | None
    needs: str

    @property
    def cost(self) -> float:
        """Each session that met it counts once, and a little more for each further failed try."""
        tries = Counter(call.session for call in self.sightings)
        cost = sum(1 + 0.1 * min(number - 1, 5) for number in tries.values())
        if self.family.kind == "routine":
            return cost / _ROUTINE_SESSIONS
        if self.needs == "cause" and self.lesson and self.lesson.trigger:
            cost *= 0.75  # it is stopped already
        return cost * _ONE_OFF.get(self.family.kind, 1) if len(tries) == 1 else cost


def _relapses(covered: Covered, is_guarding: bool) -> set[Call]:
    """The sightings that an approved lesson with a cause should have prevented, if they are many."""
    lesson = covered.entry.lesson
    if covered.entry.status != "approved":
        return set()
    if not is_guarding:
        return covered.sightings
    since = lesson.taught or f"{lesson.created}T24"
    later = {call for call in covered.sightings if lesson.created and call.at > since}
    return later if sessions(later) >= _RELAPSES else set()


def _is_explained(lesson: Lesson) -> bool:
    """Rules know little of a cause, unless it is well known or they have seen how to avoid it."""
    if not lesson.rule or lesson.by_model or patterns.is_well_known(lesson):
        return bool(lesson.cause)
    return bool(lesson.cause and lesson.change and lesson.trigger)


def _need(lesson: Lesson, standings: dict[str, trust.Standing]) -> str:
    if standings[lesson.id].too_broad:
        return "narrowing"
    return "guard" if _is_explained(lesson) else "cause"


def _open_families(families: Sequence[Family], lessons: list[Covered]) -> Iterator[Open]:
    settled: set[Call] = set()
    lesson_of: dict[Call, Lesson] = {}
    standings = trust.of(*(each.entry.lesson.id for each in lessons))
    for each in sorted(lessons, key=lambda each: _is_explained(each.entry.lesson)):
        lesson = each.entry.lesson
        lesson_of |= dict.fromkeys(each.sightings, lesson)
        if each.is_refused:
            settled |= each.sightings
        elif _is_explained(lesson):
            settled |= each.sightings - _relapses(each, not standings[lesson.id].too_broad)
    for family in families:
        if not (left := [call for call in family.sightings if call not in settled]):
            continue
        known = {lesson_of[call].id: lesson_of[call] for call in left if call in lesson_of}
        there = next(iter(known.values()), None)
        yield Open(family, left, there, _need(there, standings) if there else "lesson")


def _extent(family: Family) -> list[int | str]:
    return [len(family.sightings), family.sightings[-1].at]


def _is_dismissed(family: Family, dismissed: dict[str, list[int | str]]) -> bool:
    """Until it grows. It may also shrink, as old sessions leave the history."""
    match dismissed.get(family.id):
        case [int(number), str(last)]:
            return len(family.sightings) <= number and family.sightings[-1].at <= last
    return False


def _is_telling(found: Open) -> bool:
    """A search that found nothing is an answer, until another session makes the same guess."""
    return found.family.kind != "routine" and (
        found.family.kind != "search" or sessions(found.sightings) > 1
    )


def _ranked(known: Coverage, dismissed: Json) -> list[Open]:
    """The costliest first."""
    families = known.backtest.families.values()
    wanted = [each for each in families if not _is_dismissed(each, dismissed)]
    found = sorted(
        _open_families(wanted, known.covered), key=lambda each: (-each.cost, each.family.id)
    )
    routine = [
        each
        for each in found
        if each.family.kind == "routine" and sessions(each.sightings) >= _ROUTINE_SESSIONS
    ][:_ROUTINE_LISTED]
    return [each for each in found if each in routine or _is_telling(each)]


def _open_rules(known: Coverage, dismissed: Json) -> list[Lesson]:
    """The approved ones first. One that knows failures of the history is listed with their family."""
    with_failures = {each.entry.lesson.id for each in known.covered}
    found = [
        entry
        for name, entry in rules.written_by_people(known).items()
        if not entry.lesson.trigger and name not in dismissed and name not in with_failures
    ]
    return [entry.lesson for entry in sorted(found, key=lambda each: each.status != "approved")]


def _samples(calls: list[Call], most: int) -> list[Call]:
    """From different sessions and as unlike as can be, so that a trigger can be made to fit all."""
    pool = sightings.one_for_each_session(calls)[-50:]
    words = {call: set(re.findall(r"[\w-]+", f"{call.cwd} {call.text[:300]}")) for call in pool}
    chosen: list[Call] = []

    def worth(call: Call) -> tuple[float, bool, int]:
        shared = (len(words[call] & words[c]) / len(words[call] | words[c] | {""}) for c in chosen)
        return -round(max(shared, default=0), 1), bool(call.said), -len(call.text)

    while pool and len(chosen) < most:
        chosen.append(max(pool, key=worth))
        pool.remove(chosen[-1])
    return chosen


def _describe(found: Open, room: int) -> Json:
    """With as many sightings as it is worth, and as fit."""
    number = sessions(found.sightings)
    samples = _samples(found.sightings, min(number, 2) + (number > 3) + (number > 7))
    error = shown(samples[:1])[0].error
    lesson = found.lesson
    described: Json = {
        "id": found.family.id,
        "error": one_line(error, 120),
        "sessions": number,
        "failures": len(found.sightings),
        "lesson": lesson and lesson.id,
    }
    if lesson:
        described |= {"needs": found.needs, "lesson_title": lesson.title, "trigger": lesson.trigger}
    described["sightings"] = [sightings.describe(call) for call in samples]
    while _size(described) > room and described["sightings"]:
        described["sightings"].pop()
    return described


def _size(family: Json) -> int:
    """Tokens, as `--json` prints it, which is the longer form."""
    return tokens(json.dumps({"families": [family]}, indent=2)) - 4


def _page_of(items: Iterable[Json], room: int, page: int) -> tuple[list[Json], bool]:
    """One page of the items, and whether another follows. Later items are never worked out."""
    found: list[Json] = []
    current, filled = 1, 0
    for item in items:
        if filled and filled + _size(item) > room:
            current, filled = current + 1, 0
        if current > page:
            return found, True
        filled += _size(item)
        if current == page:
            found.append(item)
    return found, False


@without_collections()
def backlog(space: Workspace, budget: int = BUDGET, page: int = 1) -> Json:
    if page < 1 or budget < MIN_BUDGET:
        raise MemkbError(
            f"A page is 1 or more, and a budget {MIN_BUDGET} tokens or more. Correct it."
        )
    known, room = coverage.read(space), budget - _FRAME
    dismissed, calls = History(space.project).dismissed, known.backtest.calls
    ranked, open_rules = _ranked(known, dismissed), _open_rules(known, dismissed)
    described = itertools.chain(
        (_describe(each, room) for each in ranked),
        (rules.describe(each, rules.mentions(each, calls)) for each in open_rules),
    )
    items, has_more = _page_of(described, room, page)
    return {
        "note": marker.PREFACE,
        "project": space.project,
        "calls": len(calls),
        "page": page,
        "next_page": page + 1 if has_more else None,
        "total": len(ranked),
        "families": [each for each in items if "rule" not in each],
        "total_rules": len(open_rules),
        "rules": [each for each in items if "rule" in each],
    }


def dismiss(space: Workspace, ids: Sequence[str]) -> Json:
    """A family stays out until it grows, and a rule for good."""
    known, extents = coverage.read(space), dict[str, list[int | str]]()
    families, known_rules = known.backtest.families, rules.written_by_people(known)
    for name in (each.strip() for each in ids):
        if name.lower() in families:
            extents[name.lower()] = _extent(families[name.lower()])
        elif name in known_rules:
            extents[name] = []
        else:
            raise MemkbError(
                f"There is no family {name} and no such rule, so none was dismissed. "
                "`memkb backlog` shows the ids."
            )
    if extents:
        History(space.project).dismiss(extents)
    return {"dismissed": list(extents)}


def _family_text(family: Json) -> Iterator[str]:
    seen = f"{count(family['failures'], 'failure')} in {count(family['sessions'], 'session')}"
    yield f"## {family['id']}: {seen}"
    if family["lesson"]:
        guard = trigger.describe(family["trigger"]) if family["trigger"] else "none"
        yield f"lesson: {family['lesson_title']} (trigger: {guard}). It needs {_NEEDS[family['needs']]}."
    for sighting in family["sightings"]:
        place = f" in {sighting['cwd']}" if "cwd" in sighting else ""
        parts = [
            (f"- {sighting['tool']}{place}", sighting["call"]),
            ("  output", sighting["output"]),
            *(("  then", each) for each in sighting["then"]),
            ("  said", sighting["said"]),
        ]
        yield from (f"{label}: {text}".replace("\n", "\n      ") for label, text in parts if text)


def as_text(result: Json) -> str:
    """For people and for models. It is marked, so that it is never learned again."""
    if not (result["families"] or result["rules"]):
        if result["total"] or result["total_rules"]:
            return f"There is no page {result['page']}. Leave out the page to see the first."
        if result["calls"]:
            return f"The backlog of {result['project']} is empty."
        return f"{result['project']} has no history yet. `memkb ingest` reads its transcripts."
    blocks = ["\n".join(_family_text(family)) for family in result["families"]]
    shown_of = f"Page {result['page']}: {len(blocks)} of {result['total']} families."
    if result["total_rules"]:
        blocks += ["\n".join(rules.rule_text(rule)) for rule in result["rules"]]
        shown_of += (
            f" {len(result['rules'])} of {count(result['total_rules'], 'rule')} with no trigger."
        )
    more = f" `memkb backlog --page {result['next_page']}` goes on." if result["next_page"] else ""
    return marker.wrap("\n\n".join([*blocks, shown_of + more]))
