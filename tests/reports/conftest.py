"""Fixtures for the tests of `doctor`."""

import pytest
from support.folder import Folder

from memkb.install import trial


@pytest.fixture
def user(home):
    return Folder(home)


@pytest.fixture
def no_trial(monkeypatch):
    """Take every client's hooks to work, as trying them starts four processes."""
    monkeypatch.setattr(trial, "fault", lambda client, is_tracked, folder: "")
