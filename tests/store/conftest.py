"""Repositories for the tests of the store."""

import pytest
from support.folder import KEY, repository

from memkb.env.paths import find_repo
from memkb.store.base import Base
from memkb.store.git import Git


@pytest.fixture
def app(tmp_path):
    """A code repository with one commit, and no base."""
    return repository(tmp_path / "app", remote="")


@pytest.fixture
def git(app):
    return Git(find_repo(str(app.path)))


@pytest.fixture
def base(app):
    """A base in it, made by hand, which is quicker than `init`."""
    app.write("kb/memkb.toml", f'project = "{KEY}"\n')
    return Base(str(app.path / "kb"))


@pytest.fixture
def busy(shop):
    """A repository with work of the user's own in every state."""
    shop.write("app.py", "staged\n")
    shop.git("add", "app.py")
    shop.write("app.py", "unstaged\n")
    shop.write("notes.txt", "untracked\n")
    return shop
