"""One base, kept open between requests, and opened again when its files change."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from memkb.env import paths
from memkb.errors import FormatError
from memkb.lesson import formats
from memkb.lesson.candidate import Evidence
from memkb.recall.answer import Recall
from memkb.store.base import Base
from memkb.store.table import Table
from memkb.util.types import Json

_SCAN_SECONDS = 2  # an approval shows at once; an edit in place, within this time


class Memory:
    def __init__(self, root: str) -> None:
        self.root, self._lock = root, threading.Lock()
        self._open()

    def _open(self) -> None:
        base = Base(self.root, alone=True)
        self._watched = base.watched
        self._mark, self._scanned = paths.fingerprint(self._watched), time.monotonic()
        self._recall = Recall([Table(base)])

    def _has_changed(self) -> bool:
        if paths.fingerprint(self._watched) != self._mark:
            return True
        if time.monotonic() - self._scanned < _SCAN_SECONDS:
            return False
        self._scanned = time.monotonic()
        return not self._recall.tables[0].is_current()

    @contextmanager
    def recall(self) -> Iterator[Recall]:
        """One request at a time: the work is all Python, so threads would gain nothing."""
        with self._lock:
            if self._has_changed():
                old = self._recall
                self._open()
                old.close()
            yield self._recall


def evidence(table: Table, lesson_id: str) -> dict[str, Evidence]:
    """A lesson's approved evidence, by its name."""
    found = {}
    for path, data in table.files.read(sorted(table.files.stamps(f"evidence/{lesson_id}"))).items():
        try:
            found[path.rpartition("/")[2].removesuffix(".md")] = formats.read_evidence(data)
        except FormatError:
            continue
    return found


def provenance(table: Table, lesson_id: str) -> list[Json]:
    return [
        {
            "url": f"/memory/evidence/{quote(lesson_id)}/{quote(name)}",
            "source": each.source,
            "lines": list(each.lines),
            "sha256": each.sha256,
        }
        for name, each in evidence(table, lesson_id).items()
    ]
