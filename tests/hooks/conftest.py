"""A hook that runs in the tests' own process starts no worker. `drain` does its jobs instead."""

import pytest

from memkb.env import jobs
from memkb.hooks import worker


@pytest.fixture(autouse=True)
def started_workers(monkeypatch):
    """The arguments of each worker that would have been started."""
    started = []
    monkeypatch.setattr(jobs, "detach", lambda *arguments: started.append(arguments))
    return started


@pytest.fixture
def drain(shop):
    """A function that does what the worker would."""

    def do_the_jobs():
        with shop.entered():
            worker.drain()

    return do_the_jobs
