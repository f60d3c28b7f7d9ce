"""A time limit on a whole piece of work.

A socket's timeout is for one read, so a peer that trickles defeats it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_T = TypeVar("_T")


def within(seconds: float, work: Callable[[], _T]) -> _T:
    """What `work` returns or raises, or TimeoutError."""
    result: Future[_T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    # Late work is left behind, and as a daemon it delays no exit.
    threading.Thread(target=run, daemon=True).start()
    return result.result(seconds)
