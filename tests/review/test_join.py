"""`sync` of a base in its own repository damages nobody's work, and brings back nothing purged."""

import pytest
from support import transcripts as t
from support.folder import Folder
from support.team import everything


def test_the_first_sync_pushes_to_an_empty_remote(tmp_path):
    top = Folder(tmp_path)
    top.git("init", "-q", "--bare", "-b", "main", "remote.git")
    top.memkb("init", "base")
    base = Folder(tmp_path / "base")
    base.git("remote", "add", "origin", tmp_path / "remote.git")
    assert base.json("sync")["bases"][0]["pushed"]
    assert Folder(tmp_path / "remote.git").git("rev-parse", "main") == base.git("rev-parse", "HEAD")


def test_two_clones_end_with_all_that_each_has_learned_and_written(own):
    one = own.author
    two = own.other
    one.learn(*t.PODS, *t.DIFF, approve=True)
    two.learn(*t.PODS, *t.YAML, approve=True, name="two", day=23)
    for each in (one, two):
        each.commit_file("lessons/deploy.md", f"# How {each.path.name} deploys\n")
    for each in (one, two, one):
        assert each.sync()["overridden"] == []
    assert one.git("rev-parse", "HEAD") == two.git("rev-parse", "HEAD")
    assert len(one.ids()) == 5
    assert len(list(one.path.glob("evidence/kubectl*/*"))) == 2
    assert one.git("status", "--porcelain") == two.git("status", "--porcelain") == ""
    assert one.json("check")["problems"] == []


@pytest.mark.parametrize("has_own_work", [False, True])
def test_scripts_and_links_stay_as_they_are(own, has_own_work):
    one = own.author
    two = own.other
    one.write("run.sh", "#!/bin/sh\n").chmod(0o755)
    (one.path / "link").symlink_to("run.sh")
    one.push("Add tools")
    two.learn(*t.PODS, approve=has_own_work)
    two.sync()
    assert (two.path / "link").is_symlink()
    assert (two.path / "run.sh").stat().st_mode & 0o100
    tools = one.git("ls-tree", "HEAD", "link", "run.sh")
    assert own.remote.git("ls-tree", "main", "link", "run.sh") == tools
    assert two.git("status", "--porcelain") == ""


def test_a_clash_in_peoples_own_files_is_left_to_them(own):
    own.author.commit_file("notes.txt", "one")
    own.other.commit_file("notes.txt", "two")
    own.author.git("push", "-q")
    assert "git pull --rebase" in own.other.error("sync")
    assert (own.other.path / "notes.txt").read_text() == "two"


@pytest.mark.parametrize("has_fetched", [False, True])
def test_what_was_purged_is_not_pushed_back(own, has_fetched):
    one = own.author
    two = own.other
    one.commit_file("leak.txt")
    one.sync()
    two.sync()
    [pods] = two.propose(*t.PODS, approve=True)
    one.git("push", "-q", "--force", "origin", "HEAD^:main")
    if has_fetched:
        two.git("fetch", "-q")
    for each in (two, one):
        each.sync()
        assert each.ids() == [pods]
        assert not (each.path / "leak.txt").exists()
    assert "leak" not in everything(own.remote)


def test_a_new_clone_that_has_merged_the_purge_does_not_push_it_back(own):
    one = own.author
    one.write("leak.txt", "x")
    one.push("Leak")
    fresh = own.person("Fresh")
    one.git("reset", "-q", "--hard", "HEAD^")
    one.commit_file("other.txt")
    one.git("push", "-q", "--force")
    fresh.git("pull", "-q", "--no-rebase", "--no-edit")
    fresh.sync()
    assert "leak" not in everything(own.remote)


@pytest.mark.parametrize("is_renamed_first", [False, True])
def test_a_rename_and_an_edit_are_joined(own, is_renamed_first):
    editor = own.author
    renamer = own.other
    [pods] = editor.propose(*t.PODS, approve=True)
    editor.git("push", "-q")
    renamer.git("pull", "-q")
    path = f"lessons/{pods}.md"
    editor.commit_file(path, (editor.path / path).read_text() + "\nEdited.\n")
    renamer.git("mv", path, "lessons/pods.md")
    renamer.commit("Rename")
    order = (renamer, editor, renamer) if is_renamed_first else (editor, renamer, editor)
    for each in order:
        assert each.sync()["overridden"] == []
    for each in (editor, renamer):
        [lesson] = each.path.glob("lessons/*")
        assert lesson.name == "pods.md"
        assert "Edited." in lesson.read_text()


def test_no_secret_that_was_committed_by_hand_is_pushed(own):
    own.author.commit_file("lessons/a.md", "# A\n\nexport API_TOKEN=" + "Zq8x7" * 4)
    own.author.commit_file("lessons/a.md", "# A\n")
    assert "nothing was pushed" in own.author.error("sync")
    assert "lessons/a.md" not in everything(own.remote)


@pytest.fixture
def shared(own):
    """Both clones have one lesson, `deploy`."""
    own.author.write("lessons/deploy.md", "---\ntitle: Deploy\n---\n\nOn Mondays.\n")
    own.author.push("Say when to deploy")
    own.other.git("pull", "-q")
    return own


def test_the_remotes_text_wins_a_clash_and_sync_says_so(shared):
    shared.author.write("lessons/deploy.md", "---\ntitle: Deploy\n---\n\nOn Tuesdays.\n")
    shared.author.push("Deploy later")
    shared.other.commit_file("lessons/deploy.md", "---\ntitle: Deploy\n---\n\nOn Fridays.\n")
    assert shared.other.sync()["overridden"] == ["lessons/deploy.md"]
    assert "Tuesdays" in (shared.other.path / "lessons/deploy.md").read_text()


def test_a_retirement_holds_against_an_edit(shared):
    shared.author.write("lessons/deploy.md", "---\ntitle: Ship it\n---\n\nOn Tuesdays.\n")
    shared.author.push("Deploy later")
    shared.other.memkb("retire", "deploy", "--reason", "old")
    shared.other.sync()
    assert shared.other.ids("all") == shared.other.ids("retired") == ["deploy"]


def test_an_approval_holds_against_a_rejection(own):
    [pods] = own.author.propose(*t.PODS, approve=True)
    own.author.git("push", "-q")
    own.other.propose(*t.PODS, name="two", day=23)
    own.other.memkb("reject", pods, "--reason", "obvious")
    own.other.memkb("approve", "--all")
    assert (own.other.path / f"rejected/{pods}.md").exists()
    own.other.sync()
    assert own.other.ids() == [pods]
    assert not (own.other.path / f"rejected/{pods}.md").exists()
