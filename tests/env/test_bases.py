"""Which base serves a folder."""

import pytest
from support.folder import KEY, repository

from memkb.env import bases, paths


@pytest.fixture
def app(tmp_path):
    return repository(tmp_path / "app")


def publish(app, name, text):
    """Put a file on the default branch, and go on to a branch of one's own."""
    app.write(name, text)
    app.git("add", ".")
    app.git("commit", "-qm", "Add a base")
    app.git("checkout", "-qb", "feature")


@pytest.mark.parametrize(("review", "root"), [("local", "api/kb"), ("PR", "kb")])
def test_the_nearest_base_serves_unless_it_would_escape_review(app, review, root):
    publish(app, "kb/memkb.toml", f'review = "{review}"\n'.encode("utf-16"))
    app.write("api/kb/memkb.toml", "")
    assert bases.project_base(str(app.path / "api")) == str(app.path / root)


def test_a_checkout_that_is_older_than_the_base_has_it_too(app):
    publish(app, "kb/memkb.toml", "format = 1\n")
    app.git("reset", "-q", "--hard", "HEAD^")
    assert bases.project_base(str(app.path)) == str(app.path / "kb")
    assert bases.is_base(str(app.path / "kb"))


@pytest.mark.parametrize(("key", "serves"), [(KEY, True), ("an/example", False)])
def test_a_base_in_another_folder_serves_only_if_it_names_the_project(app, key, serves):
    publish(app, "docs/lessons/memkb.toml", f'project = "{key}"\n')
    assert bool(bases.project_base(str(app.path))) == serves


def test_a_named_base_is_the_only_one_and_may_be_named_by_its_repository(app):
    root = str(app.write("kb/memkb.toml", "").parent)
    assert bases.base_roots(str(app.path)) == [root, paths.personal_base()]
    assert bases.base_roots("/", str(app.path)) == [root]
