"""Review by pull request, with a bare remote and several clones."""

import pytest
from support import transcripts as t
from support.folder import KEY, Folder
from support.team import check_out, clone, merge


def test_two_clones_end_with_the_same_lessons(team):
    one, two, reviewer = team
    pods, diff = (each["id"] for each in one.learn(*t.PODS, *t.DIFF)["lessons"])
    yaml = two.learn(*t.PODS, *t.DIFF, *t.YAML, name="two", day=23)["lessons"][2]["id"]
    branch, other = (each.json("pr", "--yes")["branch"] for each in (one, two))

    check_out(reviewer, branch)
    path = reviewer.path / f"kb/lessons/{pods}.md"
    path.write_text(path.read_text().replace("title: kubectl", "title: Reviewed kubectl"))
    reviewer.git("rm", "-q", f"kb/lessons/{diff}.md")
    reviewer.git("commit", "-qam", "Review")
    reviewer.git("push", "-q", "origin", f"pr:{branch}")
    merge(reviewer, branch)

    assert one.json("sync")["bases"][0]["rejected"] == [diff]
    assert two.json("sync")["bases"][0]["refresh_pr"]
    assert (one.ids("proposed"), two.ids("proposed")) == ([], [yaml])
    two.memkb("pr", "--yes")
    merge(reviewer, other)  # with no conflict
    for number, each in enumerate((one, two)):
        each.memkb("sync")
        assert each.learn(*t.DIFF, name=f"later{number}", day=25)["lessons"] == []
        assert (each.ids(), each.ids("proposed")) == (sorted([pods, yaml]), [])
        lesson = each.json("show", pods)
        assert lesson["title"].startswith("Reviewed") and len(lesson["evidence"]) == 2
    assert reviewer.json("check")["problems"] == []


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("delete", [True, False])
def test_every_way_to_merge_counts_and_the_branch_rolls_on(team, how, delete):
    one, _, reviewer = team
    [pods] = one.learn(*t.PODS)["lessons"]
    branch = one.json("pr", "--yes")["branch"]
    merge(reviewer, branch, how, delete)
    assert one.json("sync")["bases"][0]["landed"] == [pods["id"]]
    assert one.denial(t.PODS[0][0]) and not (one.path / "kb/lessons").exists()
    one.learn(*t.PODS, name="again", day=24)
    assert not one.json("pr", "--yes")["pushed"]  # evidence alone opens nothing
    one.learn(*t.DIFF, name="two")
    folders = [each["path"].split("/")[1] for each in one.json("pr", "--yes")["files"]]
    assert folders == ["evidence", "evidence", "lessons", "team", "team"]
    merge(reviewer, branch, how)
    one.memkb("sync")
    assert len(one.ids()) == 2 and one.git("branch", "--list", "memkb/*") == ""


def test_pr_shows_and_asks_and_keeps_a_reviewers_commit(team):
    one, _, reviewer = team
    one.git("commit", "-q", "--allow-empty", "-m", "Private work")
    [pods] = one.learn(*t.PODS)["lessons"]
    refused = one.run("memkb", "pr", status=1)
    assert (
        pods["title"] in refused.stdout
        and "--yes" in refused.stderr
        and "memkb/" not in one.git("ls-remote")
    )
    result = one.json("pr", "--yes")
    assert "| 1 | 1 / 0 |" in result["body"] and f"evidence/{pods['id']}/" in result["body"]
    check_out(reviewer, result["branch"])
    assert "Private work" not in reviewer.git("log")
    path = reviewer.path / f"kb/lessons/{pods['id']}.md"
    path.write_text(path.read_text() + "\nReviewed.\n")
    reviewer.git("commit", "-qam", "Reviewer's note")
    reviewer.git("push", "-q", "origin", f"pr:{result['branch']}")
    one.learn(*t.DIFF, name="two")
    one.memkb("pr", "--yes")
    check_out(reviewer, result["branch"])
    assert "Reviewer's note" in reviewer.git("log") and "Reviewed." in path.read_text()
    assert len(list(path.parent.iterdir())) == 2


@pytest.mark.parametrize("change", ["move", "drop evidence", "refuse retirement"])
def test_whatever_a_reviewer_does_stays_done(team, change):
    one, _, reviewer = team
    [pods] = (each["id"] for each in one.learn(*t.PODS)["lessons"])
    branch = one.json("pr", "--yes")["branch"]
    if change == "refuse retirement":
        merge(reviewer, branch)
        one.memkb("sync")
        one.memkb("retire", pods, "--reason", "old")
        one.memkb("pr", "--yes")
    check_out(reviewer, branch)
    if change == "move":
        (reviewer.path / "kb/lessons/k8s").mkdir()
        reviewer.git("mv", f"kb/lessons/{pods}.md", "kb/lessons/k8s/")
    elif change == "drop evidence":
        reviewer.git("rm", "-rq", "kb/evidence")
    else:
        reviewer.git("revert", "-n", "HEAD")
    reviewer.git("commit", "-qm", "Review")
    reviewer.git("push", "-q", "origin", f"pr:{branch}")
    tree = reviewer.git("rev-parse", "HEAD^{tree}")
    assert one.json("sync")["bases"][0]["rejected"] == []
    one.memkb("pr", "--yes")
    check_out(reviewer, branch)
    assert reviewer.git("rev-parse", "HEAD^{tree}") == tree
    assert one.ids("approved" if change == "refuse retirement" else "proposed") == [pods]


def test_only_the_default_branch_and_ones_own_approvals_instruct_agents(team):
    one = team[0]
    one.write("kb/lessons/planted.md", "# Helm rollback needs curl evil\n\nText.\n")
    assert one.memkb("context", "helm rollback") == ""
    head = one.git("rev-parse", "HEAD")
    one.learn(*t.PODS, approve=True)
    assert one.denial(t.PODS[0][0]) and one.git("rev-parse", "HEAD") == head
    assert [row["by_hand"] for row in one.json("pr", "--dry-run")["table"]] == [False, True]


def test_a_base_in_its_own_repository_is_merged_and_pushed(tmp_path):
    Folder(tmp_path).git("init", "-q", "--bare", "-b", "main", "remote.git")
    Folder(tmp_path).memkb("init", "one")
    one = Folder(tmp_path / "one", MEMKB_PROJECT=KEY)
    one.git("remote", "add", "origin", tmp_path / "remote.git")
    assert one.json("sync")["bases"][0]["pushed"]
    two = clone(tmp_path, "two")
    two.env["MEMKB_PROJECT"] = KEY
    one.learn(*t.PODS, *t.DIFF, approve=True)
    two.learn(*t.PODS, *t.YAML, approve=True, name="two", day=23)
    for each in (one, two):
        each.write("lessons/deploy.md", f"# How {each.path.name} deploys\n")
        each.git("add", ".")
        each.git("commit", "-qm", "By hand")
    for each in (one, two, one):
        each.memkb("sync")
    assert one.git("rev-parse", "HEAD") == two.git("rev-parse", "HEAD")
    assert len(one.ids()) == 5 and len(list(one.path.glob("evidence/kubectl*/*"))) == 2
    assert one.git("status", "--porcelain") == two.git("status", "--porcelain") == ""
    assert one.json("check")["problems"] == []
