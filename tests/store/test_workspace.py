"""A transcript's project, and the base that takes its lessons."""

from types import SimpleNamespace

import pytest
from support.folder import KEY, Folder, state

from memkb.errors import MemkbError
from memkb.store.workspace import Workspace


def test_another_projects_lessons_go_to_the_personal_base_unless_the_user_chose(app, base):
    here = str(app.path)
    assert Workspace(here).target(KEY.upper()).root == base.root
    assert Workspace(here).target("other", create=False).is_personal
    assert Workspace(here, chosen="other").target("other").root == base.root
    with pytest.raises(MemkbError, match=f"pass --project {KEY}"):
        Workspace(here, named=base.root).target("other")


@pytest.mark.parametrize(
    ("cwd", "remote", "branch", "key"),
    [
        ("{app}", "git@host:a/b", "", KEY),
        ("{app}/gone", "", "", KEY),
        ("{app}/gone", "git@host:a/b", "", "host/a/b"),
        ("{app}-fix/src", "", "fix", KEY),
        ("{app}-copy", "", "main", "{app}-copy"),
        ("C:\\Users\\ann\\shop", "", "", "~/shop"),
        ("", "", "", ""),
    ],
)
def test_the_project_of_a_session(app, base, cwd, remote, branch, key):
    session = SimpleNamespace(cwd=cwd.format(app=app.path), remote=remote, branch=branch)
    assert Workspace("/").project_of(session) == key.format(app=app.path)


def test_a_lesson_names_neither_a_linked_worktree_nor_an_unusual_home(shop, home):
    shop.git("worktree", "add", "-q", "../shop-fix")
    linked = Folder(shop.path.parent / "shop-fix")
    file = linked.path / "app.py"
    linked.learn(
        (f"wc --rows {file}", "wc: unrecognized option '--rows'", 1), (f"wc --lines {file}", "3", 0)
    )
    assert shop.json("show", "wc-rows")["worked"] == "wc --lines $REPO/app.py"
    shop.memkb("capture", "--cmd", f"ls {home}/a", "--exit", "2")
    [captured] = state("journal").rglob("*shop*.jsonl")
    assert "ls ~/a" in captured.read_text()
