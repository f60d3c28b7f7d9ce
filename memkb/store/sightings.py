"""Each incident that this user's transcripts showed, from the journal; evidence keeps only five."""

from collections import defaultdict
from typing import NamedTuple

from memkb.env import journal
from memkb.env.compaction import PackedSighting
from memkb.store.base import Base
from memkb.util.types import Json

_ONE_BY_ONE = 5  # lessons, after which one reading of the stream is quicker than a search for each


class Seen(NamedTuple):
    """One lesson's sightings. Those up to the time `until` may have left `rows`, and are only counted."""

    rows: list[Json]
    earlier: int = 0  # sessions
    earlier_late: int = 0  # those of them that came after the approval
    until: str = ""

    @property
    def sessions(self) -> int:
        return self.earlier + len({row["session"] for row in self.rows})

    @property
    def late_sessions(self) -> int:
        """How many sessions showed the failure after the lesson's approval."""
        late = {row["session"] for row in self.rows if row.get("after_approval")}
        return self.earlier_late + len(late)


def _unpacked(row: Json) -> list[Json]:
    """The sightings that a row of the journal stands for: itself, unless compaction wrote it."""
    if not row.get("packed"):
        return [row]
    return [PackedSighting(*values)._asdict() for values in row["packed"]]


class Sightings:
    """The sightings of one base's lessons."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._times_asked = 0
        self._all: dict[str, list[Json]] | None = None

    def _by_lesson(self, mentioning: str) -> dict[str, list[Json]]:
        identity = self._base.identity
        found = defaultdict(list)
        for row in journal.read("sightings", mentioning):
            if row.get("base") == identity:
                found[str(row.get("lesson"))].append(row)
        return found

    def _stored(self, lesson_id: str) -> list[Json]:
        self._times_asked += 1
        if self._times_asked <= _ONE_BY_ONE:
            return self._by_lesson(lesson_id)[lesson_id]
        if self._all is None:
            self._all = self._by_lesson(self._base.identity)
        return self._all[lesson_id]

    def of(self, lesson_id: str) -> Seen:
        if self._base.repo is None:
            # With no repository, a base has no identity in the journal.
            return Seen([])
        rows = []
        earlier = ()
        for stored in self._stored(lesson_id):
            rows += _unpacked(stored)
            earlier = stored.get("earlier", earlier)
        return Seen([row for row in rows if row.get("evidence") and row.get("session")], *earlier)
