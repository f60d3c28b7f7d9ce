import pytest
from support.folder import reviewed_remote
from support.team import clone


@pytest.fixture
def team(tmp_path):
    """Two developers and a reviewer."""
    reviewed_remote(tmp_path)
    return [clone(tmp_path, name) for name in ("one", "two", "reviewer")]
