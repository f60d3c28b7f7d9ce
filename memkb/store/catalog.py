"""What a base holds and in which state. A lesson's status is where its file lies."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.store.base import Base
from memkb.store.files import Files
from memkb.store.sightings import Sightings
from memkb.store.table import Table
from memkb.util.types import Json

STATUSES = ("approved", "proposed", "rejected", "retired")
_STATED_ID = re.compile(rb"""(?mi)^id: *["']?(\w[\w.+@-]*)["']?\s*$""")


@dataclass(frozen=True)
class Entry:
    base: Base
    lesson: Lesson
    status: str
    change: str = ""  # what a proposal asks for: "new", "revise" or "retire"


def owner(path: str) -> str:
    """The id of the lesson that a file of the proposals branch belongs to."""
    folder, *rest = path.split("/")
    return rest[0] if folder == "evidence" and len(rest) > 1 else rest[-1].rpartition(".")[0]


def owners(base: Base, files: Mapping[str, str | None]) -> dict[str, str]:
    """`owner` for each of some blobs. A lesson whose name no evidence has may have been renamed."""
    found = {path: owner(path) for path in files}
    proved = {name for path, name in found.items() if path.startswith("evidence/")}
    unsure = {
        path: blob
        for path, blob in files.items()
        if blob and path.startswith("lessons/") and found[path] not in proved
    }
    texts = base.git.read(unsure.values())
    stated = {path: _STATED_ID.search(texts[blob][:2000]) for path, blob in unsure.items()}
    return found | {path: name[1].decode() for path, name in stated.items() if name}


_parse_evidence = lru_cache(4096)(formats.read_evidence)  # a preview reads it all after each edit


def read_evidence(files: Files, paths: Iterable[str]) -> dict[str, Evidence]:
    """`check` names what cannot be read."""
    found = {}
    for path, data in files.read(paths).items():
        with contextlib.suppress(FormatError):
            found[path] = _parse_evidence(data)
    return found


class Catalog:
    """A snapshot: make a new one after a write."""

    def __init__(self, base: Base, landed: bool = False) -> None:
        self.base = base
        self.approved = Table(base, landed=landed)
        self.pending = Table(base, proposed=True) if base.repo else None

    @property
    def tables(self) -> list[Table]:
        return [self.approved, self.pending] if self.pending else [self.approved]

    @cached_property
    def _evidence(self) -> dict[str, dict[str, Table]]:
        found: dict[str, dict[str, Table]] = defaultdict(dict)
        for table in self.tables:
            for path in sorted(table.files.stamps("evidence")):
                if formats.is_page(path):
                    found[owner(path)].setdefault(path, table)
        return found

    def evidence_paths(self, lesson_id: str) -> list[str]:
        return list(self._evidence.get(lesson_id, ()))

    def evidence(self, *lesson_ids: str) -> dict[str, Evidence]:
        """The readable evidence of some lessons by path, oldest first."""
        found: dict[str, Evidence] = {}
        for table in self.tables:
            paths = [
                path
                for each in lesson_ids
                for path, at in self._evidence.get(each, {}).items()
                if at is table
            ]
            found |= read_evidence(table.files, paths)
        return dict(sorted(found.items(), key=lambda item: (item[1].at, item[0])))

    @cached_property
    def live_ids(self) -> set[str]:
        return self.approved.ids()

    @cached_property
    def refused_ids(self) -> set[str]:
        """Rejected or retired, or deleted by a reviewer who left the evidence behind."""
        named = set().union(*(table.ids("rejected") for table in self.tables))
        landed = {i for i, paths in self._evidence.items() if self.approved in paths.values()}
        broken = {owner(problem["path"]) for problem in self.approved.problems()}
        return (named | (landed - broken)) - self.live_ids

    def waiting(self) -> list[Entry]:
        """Proposals, most repeated first."""
        found = []
        for lesson in self.pending.lessons() if self.pending else ():
            current = self.approved.find(lesson.id) if lesson.id in self.live_ids else None
            if current is None and lesson.id not in self.refused_ids:
                found.append(Entry(self.base, lesson, "proposed", "new"))
            elif current and current.version < lesson.version:
                found.append(Entry(self.base, lesson, "proposed", "revise"))
        for lesson in self.pending.lessons("rejected") if self.pending else ():
            if lesson.retired and lesson.id in self.live_ids:
                found.append(Entry(self.base, lesson, "proposed", "retire"))
        return sorted(found, key=lambda entry: (-entry.lesson.seen, entry.lesson.id))

    def entries(self) -> list[Entry]:
        approved = [Entry(self.base, lesson, "approved") for lesson in self.approved.lessons()]
        gone = {
            each.id: each for table in reversed(self.tables) for each in table.lessons("rejected")
        }
        return [
            *self.waiting(),
            *approved,
            *(
                Entry(self.base, lesson, "retired" if lesson.retired else "rejected")
                for lesson in gone.values()
                if lesson.id not in self.live_ids
            ),
        ]

    def problems(self) -> list[Json]:
        return [problem for table in self.tables for problem in table.problems()]

    @cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.base)

    def seen(self, lesson: Lesson) -> int:
        """Sessions that showed the failure, before its approval and since."""
        found = self.sightings.of(lesson.id)
        return max(lesson.seen + found.late_sessions, found.sessions)
