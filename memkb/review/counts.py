"""How often each failure was seen, stopped and repaired: by this user, and by the team.

Every figure is one journal's running total. A file holds those that have grown, and the highest of
each counts, so it does no harm if a file is merged twice or a person has two clones.
"""

import functools
import hashlib
import operator
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

from memkb.env import paths
from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.review import audit, cost
from memkb.store import team
from memkb.store.catalog import Catalog, owner, read_evidence
from memkb.store.files import Files
from memkb.store.git import NOBODY
from memkb.util.text import count
from memkb.util.types import Json

Tally = Counter[str]  # one lesson's totals: those below, and the sessions of each day
Source = tuple[str, str]  # a person, and one of their journals
_SEEN = "seen"  # sessions
_EARLY = "early"  # those that were read before the approval, and so are in the lesson's file
_RECURRED = "recurred"  # those that took place after it
_MOST = 10**9


@dataclass(frozen=True)
class Figures:
    """Of one lesson. `days` has the sessions of each day, as far as those are known."""

    seen: int
    recurred: int = 0
    stopped: int = 0
    repaired: int = 0
    days: Counter[str] = field(default_factory=Counter)


def _journal(create: bool = False) -> str:
    """A random name for this user's journal. It lies in it, so that a new one starts from nothing."""
    path = paths.user_dir("state", "journal", ".name")
    if create and not paths.read_text(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        paths.write_atomic(path, os.urandom(4).hex().encode(), 0o600)
    return paths.read_text(path)


def _source(catalog: Catalog, create: bool = False) -> Source:
    """A person is known by a hash of their address in git."""
    user, journal = catalog.base.git.user if catalog.base.repo else NOBODY, _journal(create)
    address = user.rpartition("<")[2].lower().encode()
    return journal if user == NOBODY else hashlib.sha256(address).hexdigest()[:8], journal


def _own(catalog: Catalog, ids: Collection[str]) -> dict[str, Tally]:
    prevented, approved_at = cost.prevented(list(ids)), audit.approvals(catalog.base)
    found = {}
    for lesson_id in ids:
        seen = catalog.sightings.of(lesson_id)
        last = {row["session"]: str(row.get("happened") or "") for row in seen.rows}
        tally = Counter(at[:10] for at in last.values() if at)
        tally.update(prevented[lesson_id])
        tally[_SEEN], tally[_EARLY] = seen.sessions, seen.sessions - seen.late_sessions
        if since := approved_at.get(lesson_id):
            tally[_RECURRED] = sum(at > since for at in last.values())
            tally[_RECURRED] += seen.earlier_late if seen.until > since else 0
        found[lesson_id] = tally
    return found


def _is_a_day(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _tally(row: Json) -> Tally:
    return Counter({key: n for key, n in row.items() if type(n) is int and 0 < n < _MOST})


def _of_one_person(journals: list[Tally]) -> Tally:
    """A new machine may have read the same transcripts again, so each day counts once."""
    if len(journals) == 1:
        return journals[0]
    summed, total = sum(journals, Tally()), functools.reduce(operator.or_, journals)
    total[_SEEN] = max(total[_SEEN], sum(n for key, n in total.items() if _is_a_day(key)))
    before = max(each[_SEEN] - each[_RECURRED] for each in journals)
    total[_RECURRED] = min(summed[_RECURRED], total[_SEEN] - before)
    total["stopped"], total["repaired"] = summed["stopped"], summed["repaired"]
    return total


class Counts:
    """Those that some files hold."""

    def __init__(self, *sources: Files) -> None:
        self._tallies: dict[str, dict[Source, Tally]] = defaultdict(lambda: defaultdict(Counter))
        for found in (each for files in sources for each in team.read(files, team.COUNTS)):
            source = team.field(found, "by", ""), team.field(found, "of", "")
            for lesson_id, row in found["lessons"].items():
                self._tallies[lesson_id][source] |= _tally(row)

    def include_own(self, catalog: Catalog, ids: Collection[str]) -> None:
        """Add what this user has not shared yet."""
        source = _source(catalog)
        for lesson_id, tally in _own(catalog, ids).items():
            self._tallies[lesson_id][source] |= tally

    def news(self, catalog: Catalog, ids: Collection[str]) -> dict[str, bytes]:
        """A file of this user's totals that are higher than these."""
        source, rows = _source(catalog, create=True), {}
        for lesson_id, tally in _own(catalog, ids).items():
            known = self._tallies[lesson_id][source]
            if grown := {key: n for key, n in sorted(tally.items()) if n > known[key]}:
                rows[lesson_id] = grown
        return team.file(team.COUNTS, rows, by=source[0], of=source[1])

    def people(self, ids: Iterable[str]) -> int:
        return len({by for i in ids for (by, _), tally in self._tallies[i].items() if tally})

    def seen(self, catalog: Catalog, lesson: Lesson) -> int:
        """The team's sessions, or this user's own where those are more."""
        return max(catalog.seen(lesson), self.of(lesson).seen)

    def of(self, lesson: Lesson, evidence: Iterable[Evidence] = ()) -> Figures:
        """Where nobody has shared a count, the lesson's file and its evidence say what they can."""
        journals: dict[str, list[Tally]] = defaultdict(list)
        for (person, _), tally in self._tallies[lesson.id].items():
            journals[person].append(tally)
        total = sum(map(_of_one_person, journals.values()), Tally())
        sessions = {each.source: each.at[:10] for each in evidence}
        days = total | Counter(sessions.values())
        days = Counter({day: n for day, n in days.items() if _is_a_day(day)})
        late = total[_SEEN] - total[_EARLY]
        return Figures(
            max(lesson.seen + late, total[_SEEN], len(sessions)),
            total[_RECURRED],
            total["stopped"],
            total["repaired"],
            days or Counter(filter(None, [lesson.created])),
        )


def of_lessons(
    counts: Counts, lessons: Iterable[Lesson], evidence: Mapping[str, Evidence]
) -> dict[str, Figures]:
    """`evidence` is by path."""
    proofs = defaultdict(list)
    for path, each in evidence.items():
        proofs[owner(path)].append(each)
    return {lesson.id: counts.of(lesson, proofs[lesson.id]) for lesson in lessons}


def of_team(landed: Catalog, wanted: Callable[[Lesson], bool] = lambda lesson: True) -> Json:
    """The figures of the approved lessons, from git alone. `report`, `stats` and the site all give these."""
    files, lessons = landed.approved.files, list(filter(wanted, landed.approved.lessons()))
    counts = Counts(files)
    evidence = read_evidence(files, filter(formats.is_page, files.stamps("evidence")))
    figures = of_lessons(counts, lessons, evidence)
    names = ("recurred", "stopped", "repaired")
    rows = [
        {"id": each.id, "title": each.title, "seen": figures[each.id].seen}
        | {name: getattr(figures[each.id], name) for name in names}
        for each in lessons
    ]
    recurring = [row for row in rows if row["recurred"]]
    return {
        "lessons": len(figures),
        "people": counts.people(figures),
        "failures": sum(each.seen for each in figures.values()),
        **{name: sum(getattr(each, name) for each in figures.values()) for name in names},
        "recurring": sorted(recurring, key=lambda row: (-row["recurred"], row["id"])),
    }


def in_words(team_figures: Json) -> str:
    people = team_figures["people"]
    counters = "1 person has" if people == 1 else f"{people} people have"
    source = f"{counters} shared" if people else "the lessons' files have"
    return (
        f"{count(team_figures['lessons'], 'approved lesson')}, whose failures were seen "
        f"{count(team_figures['failures'], 'time')}, {team_figures['recurred']} of them after "
        f"the approval. {count(team_figures['stopped'], 'repeat')} stopped and "
        f"{team_figures['repaired']} repaired. This counts what {source} in git."
    )
