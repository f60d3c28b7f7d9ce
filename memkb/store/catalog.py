"""What a base holds and in which state. A lesson's status is where its file lies."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, get_args

from memkb.errors import FormatError
from memkb.lesson import evidence, formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.store.base import Base
from memkb.store.files import Files
from memkb.store.sightings import Sightings
from memkb.store.table import Table

if TYPE_CHECKING:
    from memkb.results.review import CheckProblem

Status = Literal["approved", "proposed", "rejected", "retired"]
ProposedChange = Literal["new", "revise", "retire"]
STATUSES: tuple[Status, ...] = get_args(Status)

_STATED_ID = rb"""(?mi)^id: *["']?(\w[\w.+@-]*)["']?\s*$"""
_FRONT_MATTER_BYTES = 2000  # how far into a file its id is looked for

# A preview reads all evidence again after each edit.
_parse_evidence = lru_cache(4096)(evidence.read_evidence)


@dataclass(frozen=True)
class Entry:
    """A lesson with its status in a base."""

    base: Base
    lesson: Lesson
    status: Status
    change: ProposedChange | Literal[""] = ""  # what it asks for, if it is a proposal


def owner(path: str) -> str:
    """The id of the lesson that a file belongs to, by its path in the base."""
    match path.split("/"):
        case ["evidence", lesson_id, _, *_]:
            return lesson_id
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0]


def owners(base: Base, files: Mapping[str, str | None]) -> dict[str, str]:
    """`owner` for each of some paths with their blobs, which also knows a renamed lesson."""
    found = {path: owner(path) for path in files}
    with_evidence = {found[path] for path in files if path.startswith("evidence/")}
    # Only a lesson whose name no evidence has can have been renamed, so no other is read.
    unsure = {}
    for path, blob in files.items():
        if blob and path.startswith("lessons/") and found[path] not in with_evidence:
            unsure[path] = blob
    texts = base.git.read(unsure.values())
    for path, blob in unsure.items():
        if stated := re.search(_STATED_ID, texts[blob][:_FRONT_MATTER_BYTES]):
            found[path] = stated[1].decode()
    return found


def read_evidence(files: Files, paths: Iterable[str]) -> dict[str, Evidence]:
    """The evidence in some files, by path. One that cannot be read is left for `check` to name."""
    found = {}
    for path, data in files.read(paths).items():
        with contextlib.suppress(FormatError):
            found[path] = _parse_evidence(data)
    return found


class Catalog:
    """A snapshot of a base's approved and proposed files. Make a new one after a write."""

    def __init__(self, base: Base, landed: bool = False) -> None:
        self.base = base
        self.approved = Table(base, landed=landed)
        self.pending: Table | None = None
        self.tables = [self.approved]
        if base.repo:
            self.pending = Table(base, proposed=True)
            self.tables.append(self.pending)

    @cached_property
    def _evidence(self) -> dict[str, dict[str, Table]]:
        """By lesson: the path of each file of evidence, and the first table that has it."""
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
        # The files of one table are read together, as that takes one run of git.
        paths_in: dict[Table, list[str]] = defaultdict(list)
        for lesson_id in lesson_ids:
            for path, table in self._evidence.get(lesson_id, {}).items():
                paths_in[table].append(path)
        found: dict[str, Evidence] = {}
        for table, paths in paths_in.items():
            found |= read_evidence(table.files, paths)
        in_order = sorted(found, key=lambda path: (found[path].at, path))
        return {path: found[path] for path in in_order}

    @cached_property
    def live_ids(self) -> set[str]:
        """The ids of the approved lessons."""
        return self.approved.ids()

    @cached_property
    def refused_ids(self) -> set[str]:
        """The ids of lessons that were rejected, retired or deleted."""
        refused = set()
        for table in self.tables:
            refused |= table.ids("rejected")
        unreadable = {owner(problem["path"]) for problem in self.approved.problems()}
        for lesson_id, tables in self._evidence.items():
            # Evidence that has landed without its lesson shows that a reviewer deleted that.
            if self.approved in tables.values() and lesson_id not in unreadable:
                refused.add(lesson_id)
        return refused - self.live_ids

    def _proposals(self, pending: Table) -> Iterator[Entry]:
        for lesson in pending.lessons():
            if lesson.id in self.live_ids:
                # The branch keeps an approved lesson until it has reached the default branch.
                current = self.approved.find(lesson.id)
                if current and current.version < lesson.version:
                    yield Entry(self.base, lesson, "proposed", "revise")
            elif lesson.id not in self.refused_ids:
                yield Entry(self.base, lesson, "proposed", "new")
        for lesson in pending.lessons("rejected"):
            if lesson.retired and lesson.id in self.live_ids:
                yield Entry(self.base, lesson, "proposed", "retire")

    def waiting(self) -> list[Entry]:
        """Proposals, most repeated first."""
        if self.pending is None:
            return []
        proposals = self._proposals(self.pending)
        return sorted(proposals, key=lambda entry: (-entry.lesson.seen, entry.lesson.id))

    def _refused(self) -> Iterator[Entry]:
        refused = {}
        # The approved table comes last, so that its copy of a file counts.
        for table in reversed(self.tables):
            for lesson in table.lessons("rejected"):
                refused[lesson.id] = lesson
        for lesson in refused.values():
            if lesson.id in self.live_ids:
                continue
            if lesson.retired:
                yield Entry(self.base, lesson, "retired")
            else:
                yield Entry(self.base, lesson, "rejected")

    def entries(self) -> list[Entry]:
        """Every lesson: the proposed, the approved, and then the rejected and retired."""
        approved = [Entry(self.base, lesson, "approved") for lesson in self.approved.lessons()]
        return [*self.waiting(), *approved, *self._refused()]

    def problems(self) -> "list[CheckProblem]":
        """The files that cannot be read, approved or proposed."""
        problems = []
        for table in self.tables:
            problems += table.problems()
        return problems

    @cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.base)

    def seen(self, lesson: Lesson) -> int:
        """How many sessions showed a lesson's failure, before its approval and since."""
        own = self.sightings.of(lesson.id)
        # The file's count may include other people's sessions, and stops at the approval.
        return max(lesson.seen + own.late_sessions, own.sessions)
