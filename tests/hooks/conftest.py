"""A hook that runs in the tests' own process starts no worker."""

import pytest

from memkb.env import jobs


@pytest.fixture(autouse=True)
def started_workers(monkeypatch):
    """The arguments of each worker that would have been started."""
    started = []
    monkeypatch.setattr(jobs, "detach", lambda *arguments: started.append(arguments))
    return started
