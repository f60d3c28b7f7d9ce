"""What a model or a person could teach: failures with no good lesson, then rules with no trigger."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar, cast

from memkb.errors import MemkbError
from memkb.history.archive import History
from memkb.history.calls import Call, sessions, shown
from memkb.learn import coverage, open_families, rules, sightings
from memkb.learn.open_families import Extent, OpenFamily
from memkb.lesson import marker, trigger
from memkb.lesson.model import Trigger
from memkb.results.learning import (
    BacklogFamily,
    BacklogResult,
    BacklogRule,
    BacklogSighting,
    DismissResult,
    FamilyHeading,
    Need,
)
from memkb.store.workspace import Workspace
from memkb.util.bulk import without_collections
from memkb.util.text import count, one_line, tokens

BUDGET = 10_000  # tokens of a page
MIN_BUDGET = 400
_PAGE_FRAME = 150  # tokens of a page beside its items
_LIST_FRAME = 4  # tokens of the JSON in which `_size` puts an item to have it indented
_ERROR_CHARS = 120
_SAMPLE_AT = (1, 2, 4, 8)  # the numbers of sessions at which a family shows one more sighting
_SAMPLE_POOL = 50  # the latest sessions, among which those are chosen
_COMPARED_CHARS = 300  # of each call
_NEEDS: dict[Need, str] = {
    "lesson": "a lesson",
    "cause": "a cause: its lesson has none",
    "guard": "a better lesson: the failure keeps coming back",
    "narrowing": "a narrower trigger: this one has come to block good calls",
}

_Item = TypeVar("_Item", BacklogFamily, BacklogRule)


def _samples(calls: list[Call], most: int) -> list[Call]:
    """Some from different sessions, as unlike as can be, so that a trigger can be made to fit all."""
    pool = sightings.one_for_each_session(calls)[-_SAMPLE_POOL:]
    words = {}
    for call in pool:
        words[call] = set(re.findall(r"[\w-]+", f"{call.cwd} {call.text[:_COMPARED_CHARS]}"))
    chosen: list[Call] = []

    def likeness(one: Call, other: Call) -> float:
        return len(words[one] & words[other]) / (len(words[one] | words[other]) + 1)

    def worth(call: Call) -> tuple[float, bool, int]:
        nearest = max((likeness(call, other) for other in chosen), default=0)
        # Rounding leaves ties, which go to a call that the agent spoke of, and then to a short one.
        return -round(nearest, 1), bool(call.said), -len(call.text)

    while pool and len(chosen) < most:
        best = max(pool, key=worth)
        chosen.append(best)
        pool.remove(best)
    return chosen


def _size(item: Mapping[str, object]) -> int:
    """Its tokens as `--json` prints it, which is the longer form."""
    return tokens(json.dumps({"families": [item]}, indent=2)) - _LIST_FRAME


def _describe(found: OpenFamily, room: int) -> BacklogFamily:
    """A family with as many sightings as it is worth, and as fit in `room` tokens."""
    number = sessions(found.sightings)
    samples = _samples(found.sightings, sum(number >= step for step in _SAMPLE_AT))
    [first] = shown(samples[:1])
    heading: FamilyHeading = {
        "id": found.family.id,
        "error": one_line(first.error, _ERROR_CHARS),
        "sessions": number,
        "failures": len(found.sightings),
        "lesson": None,
    }
    if lesson := found.lesson:
        heading["lesson"] = lesson.id
        heading["needs"] = found.needs
        heading["lesson_title"] = lesson.title
        heading["trigger"] = lesson.trigger
    examples = [sightings.describe(call) for call in samples]
    described: BacklogFamily = {**heading, "sightings": examples}
    while described["sightings"] and _size(described) > room:
        described["sightings"].pop()
    return described


class _Pager:
    """Lays items out on pages of `room` tokens, and keeps those of one page."""

    def __init__(self, room: int, wanted: int) -> None:
        self._room = room
        self._wanted = wanted
        self._page = 1
        self._filled = 0

    @property
    def has_more(self) -> bool:
        return self._page > self._wanted

    def take(self, items: Iterable[_Item]) -> list[_Item]:
        """Those of some more items that fall on the page. Later ones are never worked out."""
        taken: list[_Item] = []
        if self.has_more:
            return taken
        for item in items:
            size = _size(item)
            if self._filled and self._filled + size > self._room:
                self._page += 1
                self._filled = 0
            if self.has_more:
                break
            self._filled += size
            if self._page == self._wanted:
                taken.append(item)
        return taken


@without_collections()
def backlog(space: Workspace, budget: int = BUDGET, page: int = 1) -> BacklogResult:
    """One page of the current project's backlog, of at most `budget` tokens."""
    if page < 1 or budget < MIN_BUDGET:
        raise MemkbError(
            f"A page is 1 or more, and a budget {MIN_BUDGET} tokens or more. Correct it."
        )
    known = coverage.read(space)
    calls = known.backtest.calls
    dismissed = History(space.project).dismissed
    families = open_families.ranked(known, dismissed)
    unguarded = rules.unguarded(known, dismissed)

    room = budget - _PAGE_FRAME
    pager = _Pager(room, page)
    page_families = pager.take(_describe(each, room) for each in families)
    page_rules = pager.take(rules.describe(each, calls) for each in unguarded)
    return {
        "note": marker.PREFACE,
        "project": space.project,
        "calls": len(calls),
        "page": page,
        "next_page": page + 1 if pager.has_more else None,
        "total": len(families),
        "families": page_families,
        "total_rules": len(unguarded),
        "rules": page_rules,
    }


def dismiss(space: Workspace, ids: Sequence[str]) -> DismissResult:
    """Keep a family out of the backlog until it grows, and a rule for good."""
    known = coverage.read(space)
    families = known.backtest.families
    known_rules = rules.written_by_people(known)
    extents: dict[str, Extent] = {}
    for given in ids:
        name = given.strip()
        if family := families.get(name.lower()):
            extents[family.id] = open_families.extent(family)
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


def _sighting_lines(sighting: BacklogSighting) -> Iterator[str]:
    call_label = f"- {sighting['tool']}"
    if "cwd" in sighting:
        call_label += f" in {sighting['cwd']}"
    parts = [(call_label, sighting["call"]), ("  output", sighting["output"])]
    parts += [("  then", each) for each in sighting["then"]]
    parts.append(("  said", sighting["said"]))
    for label, text in parts:
        if text:
            yield f"{label}: {text}".replace("\n", "\n      ")


def _family_text(family: BacklogFamily) -> str:
    seen = f"{count(family['failures'], 'failure')} in {count(family['sessions'], 'session')}"
    lines = [f"## {family['id']}: {seen}"]
    if family["lesson"]:
        guard = "none"
        if form := cast(Trigger | None, family["trigger"]):
            guard = trigger.describe(form)
        needs = _NEEDS[family["needs"]]
        lines.append(f"lesson: {family['lesson_title']} (trigger: {guard}). It needs {needs}.")
    for sighting in family["sightings"]:
        lines += _sighting_lines(sighting)
    return "\n".join(lines)


def _rule_text(rule: BacklogRule) -> str:
    heading = f"## rule {rule['rule']}: no trigger"
    if rule["origin"]:
        heading += f", from {rule['origin']}"
    lines = [heading, f"title: {rule['title']}"]
    if rule["text"] != rule["title"]:
        lines.append(f"text: {rule['text']}")
    for call in rule["calls"]:
        lines.append(f"- a call that names the same: {call}")
    return "\n".join(lines)


def _why_empty(result: BacklogResult) -> str:
    if result["total"] or result["total_rules"]:
        return f"There is no page {result['page']}. Leave out the page to see the first."
    if result["calls"]:
        return f"The backlog of {result['project']} is empty."
    return f"{result['project']} has no history yet. `memkb ingest` reads its transcripts."


def _footer(result: BacklogResult) -> str:
    footer = f"Page {result['page']}: {len(result['families'])} of {result['total']} families."
    if result["total_rules"]:
        footer += (
            f" {len(result['rules'])} of {count(result['total_rules'], 'rule')} with no trigger."
        )
    if result["next_page"]:
        footer += f" `memkb backlog --page {result['next_page']}` goes on."
    return footer


def as_text(result: BacklogResult) -> str:
    """A page for people and for models. It is marked, so that it is never learned again."""
    if not (result["families"] or result["rules"]):
        return _why_empty(result)
    blocks = [_family_text(family) for family in result["families"]]
    blocks += [_rule_text(rule) for rule in result["rules"]]
    return marker.wrap("\n\n".join([*blocks, _footer(result)]))
