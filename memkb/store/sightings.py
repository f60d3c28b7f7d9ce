"""Each incident that this user's transcripts showed, from the journal; evidence keeps only five."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from memkb.env import journal
from memkb.env.compaction import PACKED
from memkb.store.base import Base
from memkb.util.types import Json

_ONE_BY_ONE = 5  # lessons, after which one reading of the stream is quicker than a search for each


class Seen(NamedTuple):
    """Of one lesson. Sightings up to the time `until` may have left `rows`, and are only counted."""

    rows: list[Json]
    earlier: int = 0  # sessions
    earlier_late: int = 0  # those of them that came after the approval
    until: str = ""

    @property
    def sessions(self) -> int:
        return self.earlier + len({row["session"] for row in self.rows})

    @property
    def late_sessions(self) -> int:
        return self.earlier_late + len(
            {row["session"] for row in self.rows if row.get("after_approval")}
        )


class Sightings:
    def __init__(self, base: Base) -> None:
        self._base, self._asked = base, 0
        self._all: dict[str, list[Json]] | None = None

    def _grouped(self, rows: Iterable[Json]) -> dict[str, list[Json]]:
        found, identity = defaultdict(list), self._base.identity
        for row in (row for row in rows if row.get("base") == identity):
            found[str(row.get("lesson"))].append(row)
        return found

    def _stored(self, lesson_id: str) -> list[Json]:
        self._asked += 1
        if self._asked <= _ONE_BY_ONE:
            return self._grouped(journal.read("sightings", lesson_id))[lesson_id]
        if self._all is None:
            self._all = self._grouped(journal.read("sightings", self._base.identity))
        return self._all[lesson_id]

    def of(self, lesson_id: str) -> Seen:
        rows, earlier = [], list[Any]()
        for row in self._stored(lesson_id) if self._base.repo else ():
            rows += [dict(zip(PACKED, each, strict=True)) for each in row.get("packed", ())] or [
                row
            ]
            earlier = row.get("earlier", earlier)
        return Seen([row for row in rows if row.get("evidence") and row.get("session")], *earlier)
