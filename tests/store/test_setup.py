"""Making a base, and completing one."""

import pytest
from support import transcripts as t
from support.folder import repository

from memkb.errors import MemkbError
from memkb.store import setup


def test_the_key_is_the_root_commit_without_a_remote_and_init_pins_it(tmp_path):
    app = repository(tmp_path / "app", remote="")
    key = app.json("init")["project"]
    assert app.git("rev-list", "--max-parents=0", "HEAD").startswith(key)
    app.git("remote", "add", "origin", "git@github.com:fork/app.git")
    assert app.learn(*t.PODS)["lessons"][0]["project"] == key
    assert app.json("init")["created"] == []


def test_a_base_made_on_a_side_branch_names_the_default_one(app):
    app.git("checkout", "-qb", "feature")
    assert setup.create(str(app.path / "kb")).base.settings.branch == "main"


def test_each_later_run_commits_only_what_is_new(app):
    root = str(app.path / "kb")
    setup.create(root)
    setup.create(root, review="local")
    assert setup.create(root, workflows=["check"]).files == [".github/workflows/memkb-check.yml"]
    app.write("kb/.gitattributes", "* text\n")
    app.git("commit", "-qam", "As an earlier release had it")
    setup.create(root, workflows=["check"])
    assert setup.create(root, review="pr").base.settings.review == "pr"
    assert app.git("log", "--reverse", "--format=%s").split("\n") == [
        "Start",
        "Start a memkb knowledge base",
        "Add workflows for the knowledge base",
        "As an earlier release had it",
        "Mark generated files",
        'Review lessons with review = "pr"',
    ]


def test_no_base_is_made_in_the_home_folder_or_the_cache(home):
    with pytest.raises(MemkbError, match="no project"):
        setup.usual_root(str(home))
    with pytest.raises(MemkbError, match="may be deleted"):
        setup.create(str(home / ".cache/memkb/kb"))
