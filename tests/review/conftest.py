"""Teams at each stage of a request. Each stage is built once, and every test gets a copy."""

import pytest
from support import transcripts as t
from support.team import Team


class Stages:
    """Builds a stage when it is first asked for, within the home and variables of that test."""

    def __init__(self, folder):
        self._folder = folder
        self._built = {}

    def copy(self, stage, place):
        if stage not in self._built:
            self._built[stage] = getattr(self, f"_{stage}")(self._folder / stage)
        return self._built[stage].copy(place)

    def _own(self, place):
        team = Team.in_own_repository(place)
        for name in ("Author", "Other"):
            team.person(name)
        return team

    def _cloned(self, place):
        team = Team.in_code_repository(place)
        for name in ("Author", "Reviewer"):
            team.person(name)
        return team

    def _requested(self, place):
        team = self.copy("cloned", place)
        [team.pods] = team.author.propose(*t.PODS)
        team.branch = team.author.publish()["branch"]
        return team

    def _landed(self, place):
        team = self.copy("requested", place)
        team.reviewer.land(team.branch)
        team.author.sync()
        team.author.git("pull", "-q")
        return team


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    return Stages(tmp_path_factory.mktemp("stages"))


@pytest.fixture
def own(stages, tmp_path):
    """A base in a repository of its own, which the author and one other have cloned."""
    return stages.copy("own", tmp_path / "team")


@pytest.fixture
def team(stages, tmp_path):
    """A project with review by pull request and no lesson yet."""
    return stages.copy("cloned", tmp_path / "team")


@pytest.fixture
def requested(stages, tmp_path):
    """The same, once the author has published the lesson about pods."""
    return stages.copy("requested", tmp_path / "team")


@pytest.fixture
def landed(stages, tmp_path):
    """The same, once the reviewer has merged it and the author has pulled."""
    return stages.copy("landed", tmp_path / "team")
