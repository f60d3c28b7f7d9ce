"""Fold a stream of the journal into few rows that say the same, so that years of use cost nothing."""

import contextlib
import json
import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from memkb.env import paths, streams
from memkb.util.types import Json

Fold = Callable[[Iterable[Json]], Iterable[Json]]

_KEPT_SIGHTINGS = 100  # of one lesson; the sessions of earlier ones are only counted
_GRACE_SECONDS = 0.05  # for a writer that had opened the old file
_SUMMED_FIELDS = ("chunks", "updates")
_DETAILED_DECISION_DAYS = 730
_DETAILED_REPAIR_DAYS = 30


class PackedSighting(NamedTuple):
    """A sighting as a folded row lists it. The values are as the journal had them, unchecked."""

    session: Any
    evidence: Any
    happened: Any
    project: Any
    after_approval: Any


class Earlier(NamedTuple):
    """What remains of a lesson's sightings up to the time `until`, once they are dropped."""

    sessions: int = 0
    late_sessions: int = 0  # those that came after the approval
    until: str = ""


def _merged(old: Json, new: Json) -> Json:
    """The later of two rows, standing for both. Sums start again at one that is `afresh`."""
    merged = dict(new)
    if old["at"] > new["at"]:
        merged = dict(old)
    if not new.get("afresh"):
        for name in _SUMMED_FIELDS:
            if type(old.get(name)) is int and type(new.get(name)) is int:
                merged[name] = old[name] + new[name]
    merged["times"] = streams.times(old) + streams.times(new)
    return merged


def _one_for_each(rows: Iterable[Json], key_of: Callable[[Json], Hashable]) -> Iterable[Json]:
    """One row for each key, in the order in which the keys last occur."""
    kept: dict[Hashable, Json] = {}
    for row in rows:
        key = key_of(row)
        if key in kept:
            row = _merged(kept.pop(key), row)
        kept[key] = row
    return kept.values()


def _by_fields(
    rows: Iterable[Json],
    fields: tuple[str, ...],
    recent_fields: tuple[str, ...] = (),
    days: int = 0,
) -> Iterable[Json]:
    """Rows that are alike in `fields` as one. For some days, `recent_fields` must be alike too."""
    since = streams.now(days)

    def key_of(row: Json) -> Hashable:
        names = fields
        if row["at"] > since:
            names = fields + recent_fields
        # A value may be a list, which cannot be hashed.
        return str([row.get(name) for name in names])

    return _one_for_each(rows, key_of)


def _last(rows: Iterable[Json], number: int) -> Iterable[Json]:
    return deque(rows, maxlen=number)


def _outcomes(rows: Iterable[Json]) -> Iterable[Json]:
    """What trust depends on: the last of each outcome, and what came since a reviewer upheld it."""
    times_upheld: Counter[str] = Counter()
    regressed_sessions: Counter[str] = Counter()
    last_regressed_in: dict[str, str] = {}

    def key_of(row: Json) -> Hashable:
        lesson = str(row.get("lesson"))
        outcome = str(row.get("outcome"))
        if outcome == "upheld":
            times_upheld[lesson] += 1
        if outcome != "regression":
            return lesson, outcome, times_upheld[lesson], str(row.get("project"))
        session = str(row.get("session"))
        if last_regressed_in.get(lesson) != session:
            regressed_sessions[lesson] += 1
            last_regressed_in[lesson] = session
        # Doubt takes regressions in two sessions, so two keys take turns and keep the last two.
        return lesson, outcome, times_upheld[lesson], regressed_sessions[lesson] % 2

    return _one_for_each(rows, key_of)


def _recalls(rows: Iterable[Json]) -> Iterator[Json]:
    """For each project, how many were answered and how many not, and all the lessons ever given."""
    given: dict[str, set[str]] = defaultdict(set)

    def key_of(row: Json) -> Hashable:
        project = str(row.get("project"))
        selected = row.get("selected")
        if isinstance(selected, list):
            given[project].update(map(str, selected))
        return project, bool(selected)

    for row in _one_for_each(rows, key_of):
        selected = []
        if row.get("selected"):
            selected = sorted(given[str(row.get("project"))])
        yield row | {"candidates": [], "selected": selected}


class _LessonSightings:
    """The sightings of one lesson, while they are being folded."""

    def __init__(self, first_at: str) -> None:
        self.first_at = first_at
        self.packed: list[PackedSighting] = []
        self.earlier = Earlier()

    def add(self, row: Json) -> None:
        if "earlier" in row:
            self.earlier = Earlier(*row["earlier"])
        if row.get("packed"):
            self.packed += [PackedSighting(*values) for values in row["packed"]]
        else:
            self.packed.append(PackedSighting(*map(row.get, PackedSighting._fields)))
        # Trimming sorts, so it waits until there is a good deal to drop.
        if len(self.packed) > 2 * _KEPT_SIGHTINGS:
            self.trim()

    def trim(self) -> None:
        """Drop all but the newest, and count the sessions that drop out with them."""
        self.packed.sort(key=lambda sighting: str(sighting.happened))
        dropped = self.packed[:-_KEPT_SIGHTINGS]
        self.packed = self.packed[-_KEPT_SIGHTINGS:]
        staying = {sighting.session for sighting in self.packed}
        sessions = set()
        late_sessions = set()
        until = self.earlier.until
        for sighting in dropped:
            until = max(until, str(sighting.happened))
            sessions.add(sighting.session)
            if sighting.after_approval:
                late_sessions.add(sighting.session)
        self.earlier = Earlier(
            self.earlier.sessions + len(sessions - staying),
            self.earlier.late_sessions + len(late_sessions - staying),
            until,
        )


def _sightings(rows: Iterable[Json]) -> Iterator[Json]:
    """One row for each lesson of each base."""
    lessons: dict[tuple[str, str], _LessonSightings] = {}
    for row in rows:
        key = str(row.get("base")), str(row.get("lesson"))
        if key not in lessons:
            lessons[key] = _LessonSightings(row["at"])
        lessons[key].add(row)
    for (base, lesson), sightings in lessons.items():
        sightings.trim()
        yield {
            "at": sightings.first_at,
            "base": base,
            "lesson": lesson,
            "packed": sightings.packed,
            "earlier": sightings.earlier,
        }


def _old_ones_not_afresh(rows: Iterable[Json]) -> Iterator[Json]:
    """An old row merges with those of other transcripts, whose sums it must not start again."""
    since = streams.now(_DETAILED_DECISION_DAYS)
    for row in rows:
        if row["at"] > since:
            yield row
        else:
            yield row | {"afresh": False}


def decisions(rows: Iterable[Json]) -> Iterable[Json]:
    """One row for each transcript, however often it was read; after two years, for each project."""
    return _by_fields(
        _old_ones_not_afresh(rows),
        fields=("base", "project", "query"),
        recent_fields=("session", "part"),
        days=_DETAILED_DECISION_DAYS,
    )


_FOLDS: dict[str, Fold] = {
    "outcomes": _outcomes,
    "recalls": _recalls,
    "sightings": _sightings,
    "decisions": decisions,
    "model-decisions": partial(_by_fields, fields=("base", "project", "query")),
    "drafts": partial(_by_fields, fields=("lesson", "wording")),
    "repairs": partial(
        _by_fields,
        fields=("lessons", "project"),
        recent_fields=("at", "session", "digests"),
        days=_DETAILED_REPAIR_DAYS,
    ),
    "problems": partial(_last, number=200),
    "doctor": partial(_last, number=1),
}
_USUAL_FOLD: Fold = partial(_last, number=5000)  # for captures, and what `add` was told


def _whole_lines(file: IO[bytes]) -> Iterator[bytes]:
    """A file's lines from where it stands. It is left before one that is still being written."""
    while (line := file.readline()).endswith(b"\n"):
        yield line
    file.seek(-len(line), os.SEEK_CUR)


def _replace_with_folded(stream: str) -> None:
    path = streams.path(stream)
    fold = _FOLDS.get(stream, _USUAL_FOLD)
    with open(path, "rb") as old:
        rows = fold(streams.parsed(_whole_lines(old)))
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        paths.write_atomic(streams.folded_size_file(stream), str(len(data)).encode())
        # Writers take no lock, so what they have added meanwhile is copied over.
        data += b"".join(_whole_lines(old))
        if os.name != "posix":
            # Windows cannot replace an open file.
            old.close()
        paths.write_atomic(path, data, paths.PRIVATE_FILE)
        time.sleep(_GRACE_SECONDS)
        if old.closed:
            return
        if late := old.read():
            with open(path, "ab", buffering=0) as new:
                new.write(late)


def compact(stream: str) -> None:
    """Fold a stream's file, while others may go on writing to it."""
    from filelock import FileLock

    lock = f"{streams.folded_size_file(stream)}.lock"
    # If another memkb is at it, or the disk is full, this can wait.
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(lock), exist_ok=True)
        with FileLock(lock, timeout=0):
            _replace_with_folded(stream)
