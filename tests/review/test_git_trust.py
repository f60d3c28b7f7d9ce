"""memkb damages nobody's work, brings back nothing that was removed, and finds its base."""

import shutil

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, repository
from support.team import check_out, clone, merge

from memkb import MemkbError
from memkb.review import sync

BAD = t.PODS[0][0]


def commit(folder, name, text="x"):
    folder.write(name, text)
    folder.git("add", "-A")
    folder.git("commit", "-qm", f"Write {name}")


def everything(folder):
    return folder.git("log", "--all", "--name-only", "--format=%s")


@pytest.fixture
def pair(tmp_path):
    """Two clones of a base in a repository of its own."""
    Folder(tmp_path).git("init", "-q", "--bare", "-b", "main", "remote.git")
    Folder(tmp_path).memkb("init", "first")
    first = Folder(tmp_path / "first")
    first.git("push", "-q", tmp_path / "remote.git", "main")
    both = [clone(tmp_path, name) for name in ("one", "two")]
    for each in both:
        each.env["MEMKB_PROJECT"] = KEY
    return both


@pytest.mark.parametrize("has_own_work", [False, True])
def test_sync_keeps_scripts_and_links_as_they_are(pair, has_own_work):
    one, two = pair
    one.write("run.sh", "#!/bin/sh\n").chmod(0o755)
    (one.path / "link").symlink_to("run.sh")
    commit(one, "notes.txt")
    one.memkb("sync")
    two.learn(*t.PODS, approve=has_own_work)
    two.memkb("sync")
    assert (two.path / "link").is_symlink() and (two.path / "run.sh").stat().st_mode & 0o100
    assert two.git("ls-tree", "origin/main", "link", "run.sh") == one.git(
        "ls-tree", "HEAD", "link", "run.sh"
    )
    assert two.git("status", "--porcelain") == ""


def test_sync_leaves_a_clash_in_peoples_own_files_to_them(pair):
    one, two = pair
    for each in pair:
        commit(each, "notes.txt", each.path.name)
    one.memkb("sync")
    assert (
        "git pull --rebase" in two.error("sync") and (two.path / "notes.txt").read_text() == "two"
    )


@pytest.mark.parametrize("has_fetched", [False, True])
def test_sync_does_not_push_back_what_was_purged(pair, tmp_path, has_fetched):
    one, two = pair
    commit(one, "leak.txt")
    for each in pair:
        each.memkb("sync")
    [pods] = two.learn(*t.PODS, approve=True)["lessons"]
    one.git("push", "-q", "--force", "origin", "HEAD^:main")
    if has_fetched:
        two.git("fetch", "-q")
    for each in (two, one):
        each.memkb("sync")
        assert each.ids() == [pods["id"]] and not (each.path / "leak.txt").exists()
    assert "leak" not in everything(Folder(tmp_path / "remote.git"))


def test_a_new_clone_that_has_merged_the_purge_does_not_push_it_back(pair, tmp_path):
    one = pair[0]
    commit(one, "leak.txt")
    one.memkb("sync")
    fresh = clone(tmp_path, "fresh")
    one.git("reset", "-q", "--hard", "HEAD^")
    commit(one, "other.txt")
    one.git("push", "-q", "--force")
    fresh.git("pull", "-q", "--no-rebase", "--no-edit")
    fresh.memkb("sync")
    assert "leak" not in everything(Folder(tmp_path / "remote.git"))


@pytest.mark.parametrize("order", [1, -1])
def test_sync_joins_a_rename_and_an_edit(pair, order):
    one, two = pair
    path = f"lessons/{one.learn(*t.PODS, approve=True)['lessons'][0]['id']}.md"
    for each in pair:
        each.memkb("sync")
    commit(one, path, (one.path / path).read_text() + "\nEdited.\n")
    two.git("mv", path, "lessons/pods.md")
    two.git("commit", "-qm", "Rename")
    for each in (*pair[::order], *pair):
        assert each.json("sync")["bases"][0]["overridden"] == []
    assert [(p.name, "Edited." in p.read_text()) for p in one.path.glob("lessons/*")] == [
        ("pods.md", True)
    ]


def test_a_lesson_that_was_merged_and_forced_away_is_not_published_again(team):
    one, _, reviewer = team
    one.learn(*t.PODS)
    merge(reviewer, one.json("pr", "--yes")["branch"])
    one.git("pull", "-q")
    reviewer.git("push", "-q", "--force", "origin", "main^:main")
    [diff] = one.learn(*t.DIFF, name="two")["lessons"]
    assert not one.json("sync")["bases"][0]["closed"]
    assert one.ids("all") == one.json("pr", "--yes")["lessons"] == [diff["id"]]


def test_sync_pushes_no_secret_that_was_committed_by_hand(pair):
    commit(pair[0], "lessons/a.md", "# A\n\nexport API_TOKEN=" + "Zq8x7" * 4)
    commit(pair[0], "lessons/a.md", "# A\n")
    assert "nothing was pushed" in pair[0].error("sync")


def test_a_commit_that_is_amended_away_is_on_no_branch(shop):
    commit(shop, ".env")
    shop.learn(*t.PODS)
    shop.git("reset", "-q", "--hard", "HEAD^")
    assert ".env" not in everything(shop) and len(shop.ids("proposed")) == 1


def test_the_branch_of_an_earlier_release_opens_whole_and_is_set_apart(shop):
    commit(shop, ".env")
    commit(shop, "kb/lessons/purged.md", "# Purged\n")
    shop.git("checkout", "-qb", "memkb/proposals")
    shop.write("kb/lessons/old.md", "# Old\n")
    shop.write("kb/rejected/no.md", "---\ntitle: No\nstatus: rejected\nreason: r\n---\nText.\n")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Propose: Old\n\nLesson: old")
    shop.git("checkout", "-q", "main")
    shop.git("reset", "-q", "--hard", "HEAD~2")
    for _ in range(2):
        assert (shop.ids("proposed"), shop.ids("rejected")) == (["old"], ["no"])
        assert [event["who"] for event in shop.json("log", "old")["events"]] == [
            "Test <test@example.com>"
        ]
        shop.memkb("doctor", status=None)
    assert ".env" not in everything(shop) and "purged" not in everything(shop)


def test_a_deleted_proposals_branch_is_noticed_and_restored(shop):
    pods, diff = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF)["lessons"])
    shop.memkb("reject", diff, "--reason", "obvious")
    shop.git("branch", "-qD", "memkb/proposals")
    assert (shop.ids("proposed"), shop.ids("rejected")) == ([pods], [diff])
    assert "is restored" in shop.memkb("doctor") and shop.git("branch", "--list", "memkb/*")


def test_pr_after_a_kill_keeps_the_reviewers_commits(team, monkeypatch):
    one, _, reviewer = team
    [pods] = one.learn(*t.PODS)["lessons"]
    record = sync.record

    def killed(base, batch, state="pushed"):
        if state == "pushed":
            raise MemkbError("killed")
        record(base, batch, state)

    monkeypatch.setattr(sync, "record", killed)
    with pytest.raises(MemkbError):
        one.kb.pr(lambda plan: True)
    check_out(reviewer, branch := one.git("ls-remote").split("refs/heads/")[-1])
    path = f"kb/lessons/{pods['id']}.md"
    reviewer.write("check.sh", "").chmod(0o755)
    commit(reviewer, path, (reviewer.path / path).read_text() + "\nReviewed.\n")
    reviewer.git("push", "-q", "origin", f"pr:{branch}")
    theirs = reviewer.git("rev-parse", "HEAD")
    one.learn(*t.DIFF, name="two")
    monkeypatch.setattr(sync, "record", record)
    one.memkb("pr", "--yes")
    check_out(reviewer, branch)
    assert (
        theirs in reviewer.git("rev-list", "HEAD")
        and "Reviewed." in (reviewer.path / path).read_text()
    )
    assert reviewer.git("ls-tree", "HEAD", "check.sh").startswith("100755")


def test_pr_rebuilds_its_branch_on_a_default_branch_that_was_purged(team, tmp_path):
    one, _, reviewer = team
    commit(reviewer, "leak.txt")
    reviewer.git("push", "-q", "origin", "main")
    one.learn(*t.PODS)
    check_out(reviewer, branch := one.json("pr", "--yes")["branch"])
    commit(reviewer, "kb/lessons/theirs.md", "# Theirs\n")
    reviewer.git("push", "-q", "--force", "origin", f"pr:{branch}", "origin/main^:main")
    one.memkb("sync")
    one.memkb("pr", "--yes")
    remote = everything(Folder(tmp_path / "remote.git"))
    assert "leak" not in remote and "Write kb/lessons/theirs.md" in remote and "kubectl" in remote


@pytest.mark.parametrize("syncs_first", [False, True])
def test_a_renamed_lesson_keeps_its_id(team, syncs_first):
    one, two, reviewer = team
    [pods] = (each["id"] for each in one.learn(*t.PODS)["lessons"])
    two.learn(*t.PODS, name="two", day=23)
    check_out(reviewer, branch := one.json("pr", "--yes")["branch"])
    reviewer.git("mv", f"kb/lessons/{pods}.md", "kb/lessons/pods.md")
    reviewer.git("commit", "-qm", "Rename")
    reviewer.git("push", "-q", "origin", f"pr:{branch}")
    if syncs_first:
        assert one.json("sync")["bases"][0]["rejected"] == [] and one.ids("proposed") == [pods]
    merge(reviewer, branch)
    for each in (one, two):
        each.memkb("sync")
        assert each.ids("all") == each.ids() == [pods]
        assert each.json("pr", "--dry-run")["lessons"] == []
    assert reviewer.json("check")["problems"] == []
    assert "approved" in [event["action"] for event in one.json("log", pods)["events"]]


@pytest.mark.parametrize("folder", ["kb/", ""])
def test_a_branch_cannot_turn_review_off(team, folder):
    one = team[0]
    one.git("checkout", "-qb", "stranger")
    one.write(f"{folder}lessons/a.md", "---\ntitle: Planted\ntrigger: {program: ls}\n---\n")
    commit(
        one,
        f"{folder}memkb.toml",
        (one.path / "kb/memkb.toml").read_text().replace('= "pr"', '= "local"'),
    )
    assert one.denial("ls") == "" and one.ids() == []


@pytest.mark.parametrize("review", ["pr", "local"])
def test_a_worktree_older_than_the_base_has_its_lessons(shop, tmp_path, review):
    shop.learn(*t.PODS, approve=True)
    shop.memkb("init", "--review", review)
    shop.git(
        "worktree",
        "add",
        "-q",
        "--detach",
        "../old",
        shop.git("rev-list", "--max-parents=0", "HEAD"),
    )
    old = Folder(tmp_path / "old")
    assert old.denial(BAD)
    [diff] = old.learn(*t.DIFF, name="two")["lessons"]
    assert shop.ids("proposed") == [diff["id"]] and diff["base"] == str(old.path / "kb")
    assert ("older than the base" in old.error("approve", "--all", status=None)) == (
        review == "local"
    )


def test_a_base_in_a_part_of_a_monorepo_is_found(tmp_path):
    top = repository(tmp_path / "top")
    Folder(top.path / "web").memkb("init", "kb")
    for number, folder in enumerate((Folder(top.path / "web/src"), top)):
        [lesson] = folder.learn(*(t.PODS, t.DIFF)[number], name=f"s{number}", approve=True)[
            "lessons"
        ]
        assert lesson["base"] == str(top.path / "web/kb")
    top.git("clone", "-q", ".", "../clone")
    Folder(tmp_path / "clone").git("remote", "set-url", "origin", "git@github.com:acme/shop.git")
    assert Folder(tmp_path / "clone").denial(BAD)


def test_a_project_keeps_its_lessons_when_its_remote_changes(tmp_path):
    app = repository(tmp_path / "app", remote="")
    app.learn(*t.PODS, approve=True)
    for number, verb in enumerate(("add", "set-url")):
        app.git("remote", verb, "origin", f"git@github.com:acme/name{number}.git")
        assert app.denial(BAD, session=verb) and len(app.ids()) == 1


def test_a_short_name_for_a_remote_is_the_url_that_git_makes_of_it(tmp_path):
    app = repository(tmp_path / "app", remote="gh:acme/shop")
    app.git("config", "--global", "url.git@github.com:.insteadOf", "gh:")
    assert app.kb.project == KEY


@pytest.mark.parametrize(("name", "is_ours"), [("my shop-fix", True), ("another", False)])
def test_a_session_in_a_removed_worktree_is_its_repositorys(shop, tmp_path, name, is_ours):
    shop.git("worktree", "add", "-q", "--detach", tmp_path / name)
    path = Folder(tmp_path / name).transcript(*t.PODS)
    shop.git("worktree", "remove", tmp_path / name)
    assert (shop.json("ingest", path)["lessons"][0]["project"] == KEY) == is_ours


def test_init_stays_out_of_a_home_that_is_a_repository(home):
    dotfiles = repository(home)
    Folder(home / "plain").memkb("init")
    assert (home / "plain/kb/memkb.toml").exists() and dotfiles.git(
        "rev-list", "--count", "HEAD"
    ) == "1"
    assert "Made" in dotfiles.memkb("init", home / ".cache/memkb-trial")


def test_init_changes_the_review_of_a_base_only_when_told_to(shop):
    assert [shop.json("init", *flags)["review"] for flags in (["--review", "pr"], [])] == [
        "pr",
        "pr",
    ]
    assert shop.git("status", "--porcelain") == ""


def test_nothing_is_committed_in_a_bisect_and_a_detached_retirement_is_kept(taught):
    taught.learn(*t.DIFF, name="two")
    taught.git("bisect", "start")
    assert "git bisect reset" in taught.error("approve", "--all")
    taught.git("bisect", "reset")
    taught.git("checkout", "-q", "--detach")
    taught.memkb("retire", taught.id, "--reason", "old")
    taught.git("checkout", "-q", "main")
    taught.memkb("approve", taught.id)
    assert taught.ids("retired") == [taught.id]


def test_a_copy_of_a_repository_watches_its_own_files(taught, tmp_path):
    copy = Folder(shutil.copytree(taught.path, tmp_path / "copy"))
    (copy.path / f"kb/lessons/{taught.id}.md").unlink()
    assert copy.denial(BAD) == "" and taught.denial(BAD)
