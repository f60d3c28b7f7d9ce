"""`pr` shows what it would publish, asks, and never loses a reviewer's commit."""

import pytest
from support import transcripts as t
from support.team import everything
from support.terminal import answering

from memkb import MemkbError
from memkb.review import sync


def test_nothing_is_pushed_unasked_and_no_private_commit_ever(team):
    author = team.author
    author.commit("Private work")
    [lesson] = author.learn(*t.PODS)["lessons"]
    refused = author.call("pr", status=1)
    assert lesson["title"] in refused.stdout
    assert "--yes" in refused.stderr
    assert "memkb/" not in author.git("ls-remote")

    request = author.publish()
    assert "| 1 | 1 / 0 |" in request["body"]
    assert f"evidence/{lesson['id']}/" in request["body"]
    assert lesson["id"] in everything(team.remote)
    assert "Private work" not in everything(team.remote)


def test_a_terminal_shows_a_short_table_and_takes_a_choice(team):
    author = team.author
    author.propose(*t.PODS, *t.DIFF, *t.YAML)
    ids = author.json("pr", "--dry-run")["lessons"]
    answers = ["7", "d", "1,3"]
    first, refused, diff, last = answering(author, "memkb pr", "Publish?", answers, PAGER="cat")
    assert len(first.strip().splitlines()) == 5
    assert "+## Failed" not in first
    assert "none of the choices" in refused
    assert "+## Failed" in diff
    assert "Pushed 2 lessons" in last
    table = author.json("pr", "--dry-run")["table"]
    assert [row["id"] for row in table if row["in_request"]] == [ids[0], ids[2]]


def test_only_the_named_lessons_leave_and_the_rest_waits(team):
    author = team.author
    pods, diff, yaml = author.propose(*t.PODS, *t.DIFF, *t.YAML)
    request = author.publish(pods, diff[-8:])
    assert sorted(request["lessons"]) == sorted([pods, diff])
    assert yaml not in team.remote.git("log", "--all", "-p")
    team.reviewer.land(request["branch"])
    author.sync()
    assert author.ids() == sorted([pods, diff])
    assert author.ids("proposed") == [yaml]


def test_evidence_alone_opens_no_request(landed):
    [incident] = landed.author.learn(*t.PODS, name="again", day=24)["incidents"]
    assert incident["lesson"] == landed.pods
    assert not landed.author.publish()["pushed"]


def review_with_a_note(team):
    """Have the reviewer add a note and a script to the request. Returns their commit."""
    reviewer = team.reviewer
    reviewer.check_out(team.branch)
    reviewer.change(team.pods, "## Source", "Reviewed.\n\n## Source")
    reviewer.write("check.sh", "").chmod(0o755)
    reviewer.push("Reviewer's note")
    return reviewer.git("rev-parse", "HEAD")


def assert_next_request_keeps(team, review):
    team.author.propose(*t.DIFF, name="two")
    team.author.publish()
    reviewer = team.reviewer
    reviewer.check_out(team.branch)
    assert review in reviewer.git("rev-list", "HEAD")
    assert "Reviewed." in reviewer.file_of(team.pods).read_text()
    assert reviewer.git("ls-tree", "HEAD", "check.sh").startswith("100755")
    assert len(list(reviewer.path.glob("kb/lessons/*"))) == 2


def test_a_reviewers_commit_stays_below_the_next_push(requested):
    assert_next_request_keeps(requested, review_with_a_note(requested))


def test_a_reviewers_commit_stays_though_pr_was_killed_just_after_its_push(team, monkeypatch):
    [team.pods] = team.author.propose(*t.PODS)
    record = sync.record

    def killed(base, batch, state="pushed"):
        if state == "pushed":
            raise MemkbError("killed")
        record(base, batch, state)

    with monkeypatch.context() as patch:
        patch.setattr(sync, "record", killed)
        assert "killed" in team.author.error("pr", "--yes")
    team.branch = team.remote.git("branch", "--list", "memkb/*")
    assert_next_request_keeps(team, review_with_a_note(team))


def test_the_branch_is_rebuilt_on_a_default_branch_that_was_purged(team):
    reviewer = team.reviewer
    reviewer.write("leak.txt", "x")
    reviewer.push("Leak")
    team.author.propose(*t.PODS)
    branch = team.author.publish()["branch"]
    reviewer.check_out(branch)
    reviewer.commit_file("kb/lessons/theirs.md", "# Theirs\n")
    reviewer.git("push", "-q", "--force", "origin", branch, "origin/main^:main")
    team.author.sync()
    team.author.publish()
    remote = everything(team.remote)
    assert "leak" not in remote
    assert "Write kb/lessons/theirs.md" in remote
    assert "kubectl" in remote


def test_a_rejected_revision_leaves_the_open_request(landed):
    author = landed.author
    author.edit(landed.pods, "title: kubectl", "title: Our kubectl")
    author.publish()
    author.memkb("reject", landed.pods, "--reason", "no")
    assert "you can close it" in author.memkb("pr", "--yes")
    assert landed.remote.git("diff", "main", landed.branch) == ""


@pytest.mark.parametrize(
    ("words", "advice"),
    [(["--to", "nowhere"], "no remote named nowhere"), (["no-such-id"], "No proposal of this")],
)
def test_a_wrong_name_is_refused(team, words, advice):
    assert advice in team.author.error("pr", "--yes", *words)


def test_a_commit_that_a_reviewer_pushes_while_pr_asks_is_not_overwritten(requested):
    author = requested.author
    author.propose(*t.DIFF, name="two")

    def confirm(plan):
        review_with_a_note(requested)
        return True

    with author.entered(), pytest.raises(MemkbError, match="git push failed"):
        author.kb.pr(confirm)
    assert "Reviewer's note" in everything(requested.remote)
