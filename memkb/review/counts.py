"""How often each failure was seen, stopped and repaired: by this user, and by the team.

Every figure is one journal's running total. A file holds those that have grown, and the highest of
each counts, so it does no harm if a file is merged twice or a person has two clones.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from memkb.env import paths
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.results.review import TeamFigures
from memkb.review import audit, cost, layout
from memkb.store import team
from memkb.store.catalog import Catalog, owner, read_evidence
from memkb.store.files import Files
from memkb.store.git import NOBODY
from memkb.store.sightings import Seen
from memkb.util.text import count

Tally = Counter[str]  # one lesson's totals: those below, and the sessions of each day
_SEEN = "seen"  # sessions
_EARLY = "early"  # those that were read before the approval, and so are in the lesson's file
_RECURRED = "recurred"  # those that took place after it
_STOPPED = "stopped"
_REPAIRED = "repaired"

_TOO_MANY = 10**9  # a count from which a file is taken to be damaged
_DAY_CHARS = len("2026-08-22")
_PERSON_CHARS = 8  # of the hash of an address


class Contributor(NamedTuple):
    """Whose totals some are. One person has a journal on each of their machines."""

    person: str
    journal: str


@dataclass(frozen=True)
class Figures:
    """The counts of one lesson."""

    seen: int
    recurred: int = 0
    stopped: int = 0
    repaired: int = 0
    days: Counter[str] = field(default_factory=Counter)  # sessions, as far as their days are known


def _journal_name(create: bool) -> str:
    """A random name for this user's journal."""
    # It lies in the journal, so that a new journal, which counts from nothing, gets a new name.
    path = paths.user_dir("state", "journal", ".name")
    if create and not paths.read_text(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        paths.write_atomic(path, os.urandom(4).hex().encode(), paths.PRIVATE_FILE)
    return paths.read_text(path)


def _own_source(catalog: Catalog, create: bool = False) -> Contributor:
    """This user is known by a hash of their address in git, or else by their journal."""
    journal = _journal_name(create)
    if catalog.base.repo is None or catalog.base.git.user == NOBODY:
        return Contributor(journal, journal)
    address = catalog.base.git.user.rpartition("<")[2].lower()
    return Contributor(hashlib.sha256(address.encode()).hexdigest()[:_PERSON_CHARS], journal)


def _tally_of_sightings(seen: Seen, approved_at: str) -> Tally:
    last_times = {row["session"]: str(row.get("happened") or "") for row in seen.rows}
    tally = Counter(at[:_DAY_CHARS] for at in last_times.values() if at)
    tally[_SEEN] = seen.sessions
    tally[_EARLY] = seen.sessions - seen.late_sessions
    if approved_at:
        tally[_RECURRED] = sum(at > approved_at for at in last_times.values())
        # Of old sightings the journal keeps only their number, and the time of the last.
        if seen.until > approved_at:
            tally[_RECURRED] += seen.earlier_late
    return tally


def _own_tallies(catalog: Catalog, ids: Collection[str]) -> dict[str, Tally]:
    prevented = cost.prevented(list(ids))
    approvals = audit.approvals(catalog.base)
    tallies = {}
    for lesson_id in ids:
        tally = _tally_of_sightings(catalog.sightings.of(lesson_id), approvals.get(lesson_id, ""))
        tally[_STOPPED] = prevented[lesson_id]["stopped"]
        tally[_REPAIRED] = prevented[lesson_id]["repaired"]
        tallies[lesson_id] = tally
    return tallies


def _read_tally(row: Mapping[str, object]) -> Tally:
    """The totals in a row of a file. Anyone can have edited it, so what is no count is left out."""
    tally = Tally()
    for key, number in row.items():
        if type(number) is int and 0 < number < _TOO_MANY:
            tally[key] = number
    return tally


def _is_a_day(text: str) -> bool:
    try:
        # `fromisoformat` also takes other spellings, such as 20260822.
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _days(tally: Tally) -> Counter[str]:
    return Counter({key: number for key, number in tally.items() if _is_a_day(key)})


def _of_one_person(journals: list[Tally]) -> Tally:
    if len(journals) == 1:
        return journals[0]
    # A new machine may have read the same transcripts again, so each day counts once.
    total = Tally()
    for journal in journals:
        total |= journal
    total[_SEEN] = max(total[_SEEN], _days(total).total())

    summed = sum(journals, Tally())
    before_approval = max(journal[_SEEN] - journal[_RECURRED] for journal in journals)
    total[_RECURRED] = min(summed[_RECURRED], total[_SEEN] - before_approval)
    # A call is stopped or repaired on one machine alone, so those add up.
    total[_STOPPED] = summed[_STOPPED]
    total[_REPAIRED] = summed[_REPAIRED]
    return total


class Counts:
    """The totals that have been shared, as some trees of files hold them."""

    def __init__(self, *trees: Files) -> None:
        self._tallies: dict[str, dict[Contributor, Tally]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        for files in trees:
            for shared in team.read(files, team.COUNTS):
                source = Contributor(team.field(shared, "by", ""), team.field(shared, "of", ""))
                for lesson_id, row in shared["lessons"].items():
                    self._tallies[lesson_id][source] |= _read_tally(row)

    def include_own(self, catalog: Catalog, ids: Collection[str]) -> None:
        """Add what this user has not shared yet."""
        source = _own_source(catalog)
        for lesson_id, tally in _own_tallies(catalog, ids).items():
            self._tallies[lesson_id][source] |= tally

    def news(self, catalog: Catalog, ids: Collection[str]) -> dict[str, bytes]:
        """The path and content of a file with those of this user's totals that have grown."""
        source = _own_source(catalog, create=True)
        rows = {}
        for lesson_id, tally in _own_tallies(catalog, ids).items():
            shared = self._tallies[lesson_id][source]
            grown = {key: number for key, number in sorted(tally.items()) if number > shared[key]}
            if grown:
                rows[lesson_id] = grown
        return team.file(team.COUNTS, rows, by=source.person, of=source.journal)

    def people(self, ids: Iterable[str]) -> int:
        """How many people have shared a count of some lessons."""
        people = set()
        for lesson_id in ids:
            for source, tally in self._tallies[lesson_id].items():
                if tally:
                    people.add(source.person)
        return len(people)

    def seen(self, catalog: Catalog, lesson: Lesson) -> int:
        """The team's sessions, or this user's own where those are more."""
        return max(catalog.seen(lesson), self.of(lesson).seen)

    def _total(self, lesson_id: str) -> Tally:
        journals = defaultdict(list)
        for source, tally in self._tallies[lesson_id].items():
            journals[source.person].append(tally)
        total = Tally()
        for own in journals.values():
            total += _of_one_person(own)
        return total

    def of(self, lesson: Lesson, evidence: Iterable[Evidence] = ()) -> Figures:
        """A lesson's figures. Where nobody has shared any, its file and evidence say what they can."""
        total = self._total(lesson.id)
        quoted = {excerpt.source: excerpt.at[:_DAY_CHARS] for excerpt in evidence}
        days = _days(total | Counter(quoted.values()))
        if not days and lesson.created:
            days[lesson.created] = 1
        late = total[_SEEN] - total[_EARLY]
        return Figures(
            seen=max(lesson.seen + late, total[_SEEN], len(quoted)),
            recurred=total[_RECURRED],
            stopped=total[_STOPPED],
            repaired=total[_REPAIRED],
            days=days,
        )


def of_lessons(
    counts: Counts, lessons: Iterable[Lesson], evidence: Mapping[str, Evidence]
) -> dict[str, Figures]:
    """The figures of each lesson, by id. `evidence` is that of them all, by path."""
    excerpts = defaultdict(list)
    for path, excerpt in evidence.items():
        excerpts[owner(path)].append(excerpt)
    return {lesson.id: counts.of(lesson, excerpts[lesson.id]) for lesson in lessons}


def _add_lesson(totals: TeamFigures, lesson: Lesson, figures: Figures) -> None:
    totals["failures"] += figures.seen
    totals["recurred"] += figures.recurred
    totals["stopped"] += figures.stopped
    totals["repaired"] += figures.repaired
    if figures.recurred:
        totals["recurring"].append(
            {
                "id": lesson.id,
                "title": lesson.title,
                "seen": figures.seen,
                "recurred": figures.recurred,
                "stopped": figures.stopped,
                "repaired": figures.repaired,
            }
        )


def of_team(landed: Catalog, wanted: Callable[[Lesson], bool] = lambda lesson: True) -> TeamFigures:
    """The totals of the approved lessons.

    They come from git alone, so that `report`, `stats` and the site give everybody the same.
    """
    files = landed.approved.files
    lessons = {lesson.id: lesson for lesson in landed.approved.lessons() if wanted(lesson)}
    counts = Counts(files)
    pages = layout.pages(files.stamps("evidence"))
    figures = of_lessons(counts, lessons.values(), read_evidence(files, pages))
    totals: TeamFigures = {
        "lessons": len(lessons),
        "people": counts.people(lessons),
        "failures": 0,
        "recurred": 0,
        "stopped": 0,
        "repaired": 0,
        "recurring": [],
    }
    for lesson in lessons.values():
        _add_lesson(totals, lesson, figures[lesson.id])
    totals["recurring"].sort(key=lambda row: (-row["recurred"], row["id"]))
    return totals


def _counted_by(people: int) -> str:
    if not people:
        return "the lessons' files have"
    if people == 1:
        return "1 person has shared"
    return f"{people} people have shared"


def in_words(totals: TeamFigures) -> str:
    return (
        f"{count(totals['lessons'], 'approved lesson')}, whose failures were seen "
        f"{count(totals['failures'], 'time')}, {totals['recurred']} of them after "
        f"the approval. {count(totals['stopped'], 'repeat')} stopped and "
        f"{totals['repaired']} repaired. This counts what {_counted_by(totals['people'])} in git."
    )
