"""A time limit on a whole piece of work."""

import threading

import pytest

from memkb.util.deadline import within


def test_work_gives_its_result_or_its_error():
    assert within(60, lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        within(60, lambda: 1 / 0)


def test_late_work_is_left_behind():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        within(0, released.wait)
    released.set()
