"""One base, kept open between requests, and opened again when its files change."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memkb.env import paths
from memkb.recall.answer import Recall
from memkb.store.base import Base
from memkb.store.table import Table

_SCAN_SECONDS = 2  # an approval shows at once; an edit in place, within this time


class Memory:
    def __init__(self, root: str) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._open()

    @contextmanager
    def recall(self) -> Iterator[Recall]:
        """The base's recall, for one request at a time. Threads would gain nothing in pure Python."""
        with self._lock:
            if self._has_changed():
                old = self._recall
                self._open()
                old.close()
            yield self._recall

    @contextmanager
    def table(self) -> Iterator[Table]:
        """The base's lessons, likewise."""
        with self.recall() as recall:
            yield table_of(recall)

    def _open(self) -> None:
        base = Base(self.root, alone=True)
        self._watched = base.watched
        # It is taken before the files are read, so that a change in between is not missed.
        self._fingerprint = paths.fingerprint(self._watched)
        self._scanned_at = time.monotonic()
        self._recall = Recall([Table(base)])

    def _has_changed(self) -> bool:
        if paths.fingerprint(self._watched) != self._fingerprint:
            return True
        # Only a look at every file finds an edit in place, and that is too slow for each request.
        if time.monotonic() - self._scanned_at < _SCAN_SECONDS:
            return False
        self._scanned_at = time.monotonic()
        return not table_of(self._recall).is_current()


def table_of(recall: Recall) -> Table:
    """The table of the one base that a server reads."""
    [table] = recall.tables
    return table
