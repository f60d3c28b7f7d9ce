"""Fold a stream of the journal into few rows that say the same, so that years of use cost nothing."""

import contextlib
import json
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import IO

from memkb.env import paths, streams
from memkb.util.types import Json

Fold = Callable[[Iterable[Json]], Iterable[Json]]

PACKED = ("session", "evidence", "happened", "project", "after_approval")  # of a sighting
_SIGHTINGS = 100  # of one lesson, that are kept; the sessions of earlier ones are counted
_GRACE = 0.05  # seconds for a writer that had opened the old file
_SUMMED = ("chunks", "updates")


def _latest_of_each(rows: Iterable[Json], key: Callable[[Json], Hashable]) -> Iterable[Json]:
    """The last row with each key, standing for all of them. Sums start again at one that is `afresh`."""
    kept: dict[Hashable, Json] = {}
    for row in rows:
        if (old := kept.pop(name := key(row), None)) is not None:
            sums = {
                each: old[each] + row[each]
                for each in _SUMMED
                if type(old.get(each)) is type(row.get(each)) is int and not row.get("afresh")
            }
            last = old if old["at"] > row["at"] else row
            row = last | sums | {"times": streams.times(old) + streams.times(row)}
        kept[name] = row
    return kept.values()


def _by(*names: str, recent: tuple[str, ...] = (), days: int = 0) -> Fold:
    """Rows that are alike in some fields become one. For some days they must be so in more."""

    def fold(rows: Iterable[Json]) -> Iterable[Json]:
        since = streams.now(days)
        return _latest_of_each(
            rows, lambda row: str([row.get(n) for n in names + recent * (row["at"] > since)])
        )

    return fold


def _last(number: int) -> Fold:
    return lambda rows: deque(rows, number)


def _outcomes(rows: Iterable[Json]) -> Iterable[Json]:
    """A standing depends on the last of each outcome, and on what came since a reviewer upheld it."""
    upheld: Counter[str] = Counter()
    turns: Counter[str] = Counter()  # the last two sessions of a regression stay apart, for doubt
    last_session: dict[str, str] = {}

    def key(row: Json) -> Hashable:
        lesson, outcome = str(row.get("lesson")), str(row.get("outcome"))
        upheld[lesson] += outcome == "upheld"
        if outcome != "regression":
            return lesson, outcome, upheld[lesson], str(row.get("project"))
        turns[lesson] += last_session.get(lesson) != str(row.get("session"))
        last_session[lesson] = str(row.get("session"))
        return lesson, outcome, upheld[lesson], turns[lesson] % 2

    return _latest_of_each(rows, key)


def _recalls(rows: Iterable[Json]) -> Iterator[Json]:
    """For each project, how many were answered and how many not, and all the lessons ever given."""
    given: dict[str, set[str]] = {}

    def kind(row: Json) -> Hashable:
        selected, project = row.get("selected"), str(row.get("project"))
        ours = given.setdefault(project, set())
        ours.update(map(str, selected if isinstance(selected, list) else ()))
        return project, bool(selected)

    for row in _latest_of_each(rows, kind):
        selected = sorted(given[str(row.get("project"))]) if row.get("selected") else []
        yield row | {"candidates": [], "selected": selected}


def _sightings(rows: Iterable[Json]) -> Iterator[Json]:
    """One row for each lesson. Of the sessions that drop out, `earlier` counts all and the late."""
    heads: dict[tuple[str, str], Json] = {}
    for row in rows:
        place = str(row.get("base")), str(row.get("lesson"))
        empty = {
            "at": row["at"],
            "base": place[0],
            "lesson": place[1],
            "packed": [],
            "earlier": [0, 0, ""],
        }
        head = heads.setdefault(place, empty)
        head["earlier"] = row.get("earlier", head["earlier"])
        head["packed"] += row.get("packed") or [[row.get(name) for name in PACKED]]
        if len(head["packed"]) > 2 * _SIGHTINGS:
            _trim(head)
    for head in heads.values():
        _trim(head)
        yield head


def _trim(head: Json) -> None:
    head["packed"].sort(key=lambda each: str(each[2]))
    old, head["packed"] = head["packed"][:-_SIGHTINGS], head["packed"][-_SIGHTINGS:]
    staying = {each[0] for each in head["packed"]}
    gone = [each for each in old if each[0] not in staying]
    sessions, late, until = head["earlier"]
    head["earlier"] = [
        sessions + len({each[0] for each in gone}),
        late + len({each[0] for each in gone if each[4]}),
        max([until, *(str(each[2]) for each in old)]),
    ]


def decisions(rows: Iterable[Json]) -> Iterable[Json]:
    """One row for each transcript, however often it was read; after two years, for each project."""
    since = streams.now(730)
    old, recent = ("base", "project", "query"), ("base", "project", "query", "session", "part")
    aged = (row if row["at"] > since else row | {"afresh": False} for row in rows)
    return _latest_of_each(
        aged, lambda row: str([row.get(n) for n in (recent if row["at"] > since else old)])
    )


_FOLDS: dict[str, Fold] = {
    "outcomes": _outcomes,
    "recalls": _recalls,
    "sightings": _sightings,
    "decisions": decisions,
    "model-decisions": _by("base", "project", "query"),
    "drafts": _by("lesson", "wording"),
    "repairs": _by("lessons", "project", recent=("at", "session", "digests"), days=30),
    "problems": _last(200),
    "doctor": _last(1),
}
_OTHERS = _last(5000)  # captures, and what `add` was told


def _whole_lines(file: IO[bytes]) -> Iterator[bytes]:
    """The file is left before a line that is still being written."""
    while (line := file.readline()).endswith(b"\n"):
        yield line
    file.seek(-len(line), os.SEEK_CUR)


def compact(stream: str) -> None:
    """Writers take no lock, so what they add meanwhile is copied over afterwards."""
    from filelock import FileLock

    path, memo = streams.path(stream), streams.folded_size(stream)
    with contextlib.suppress(OSError):  # another memkb is at it, or the disk is full: it can wait
        os.makedirs(os.path.dirname(memo), exist_ok=True)
        with FileLock(f"{memo}.lock", timeout=0), open(path, "rb") as old:
            rows = _FOLDS.get(stream, _OTHERS)(streams.parsed(_whole_lines(old)))
            data = "".join(json.dumps(row) + "\n" for row in rows).encode()
            paths.write_atomic(memo, str(len(data)).encode())
            data += b"".join(_whole_lines(old))
            if os.name != "posix":  # where an open file cannot be replaced
                old.close()
            paths.write_atomic(path, data, 0o600)
            time.sleep(_GRACE)
            if not old.closed and (late := old.read()):
                with open(path, "ab", 0) as new:
                    new.write(late)
