"""A base to serve, and a server of it in this process."""

import pytest
from support import transcripts as t
from support.folder import KEY, Folder
from support.serving import TOKENS, serve_in_thread


@pytest.fixture
def base(tmp_path, home):
    """A base with a repository of its own. The user's settings have the tokens `reader` and `other`."""
    Folder(home).write(".config/memkb/config.toml", TOKENS)
    Folder(tmp_path).memkb("init", "base")
    return Folder(tmp_path / "base")


@pytest.fixture
def lesson_id(base):
    """An approved lesson of the shop in that base: kubectl get has no --all."""
    [lesson] = Folder(base.path, MEMKB_PROJECT=KEY).learn(*t.PODS, approve=True)["lessons"]
    return lesson["id"]


@pytest.fixture
def client(base):
    with serve_in_thread(base) as connected:
        yield connected
