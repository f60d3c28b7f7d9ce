"""`sync` finds out what has become of a request, however it was merged."""

import pytest
from support import transcripts as t


def test_two_clones_end_with_the_same_lessons(team):
    one = team.author
    two = team.other
    reviewer = team.reviewer
    pods, diff = one.propose(*t.PODS, *t.DIFF)
    _, _, yaml = two.propose(*t.PODS, *t.DIFF, *t.YAML, name="two", day=23)
    branch = one.publish()["branch"]
    two.publish()

    reviewer.check_out(branch)
    reviewer.change(pods, "title: kubectl", "title: Reviewed kubectl")
    reviewer.file_of(diff).unlink()
    reviewer.push("Review")
    reviewer.land(branch, "squash")
    assert one.sync()["rejected"] == [diff]
    assert two.sync()["refresh_pr"]
    assert one.ids("proposed") == []
    assert two.ids("proposed") == [yaml]

    # The second request has been brought up to date, so it merges without a conflict.
    team.land_request_of(two, "squash")
    one.sync()
    for each in (one, two):
        assert each.propose(*t.DIFF, name=f"later-{each.path.name}", day=25) == []
        assert each.ids() == sorted([pods, yaml])
        assert each.ids("proposed") == []
        lesson = each.json("show", pods)
        assert lesson["title"].startswith("Reviewed")
        assert len(lesson["evidence"]) == 2
    assert reviewer.json("check")["problems"] == []


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("delete", [True, False])
def test_every_way_to_merge_counts_and_the_branch_rolls_on(requested, how, delete):
    author = requested.author
    requested.reviewer.land(requested.branch, how, delete)
    assert author.sync()["landed"] == [requested.pods]
    assert author.denial(t.PODS[0][0])
    assert not (author.path / "kb/lessons").exists()

    author.learn(*t.PODS, *t.DIFF, name="two", day=24)
    folders = [each["path"].split("/")[1] for each in author.publish()["files"]]
    assert folders == ["evidence", "evidence", "lessons", "team", "team"]
    requested.reviewer.land(requested.branch, how)
    assert len(author.sync()["landed"]) == 1
    assert author.git("branch", "--list", "memkb/*") == ""


def test_a_lesson_that_was_merged_and_forced_away_is_not_published_again(requested):
    author = requested.author
    requested.reviewer.land(requested.branch, "squash")
    author.git("pull", "-q")
    requested.reviewer.git("push", "-q", "--force", "origin", "main^:main")
    [diff] = author.propose(*t.DIFF, name="two")
    assert not author.sync()["closed"]
    assert author.ids("all") == [diff]
    assert author.publish()["lessons"] == [diff]


def test_a_request_that_is_closed_and_deleted_leaves_its_lessons_proposed(requested):
    requested.remote.git("branch", "-qD", requested.branch)
    synced = requested.author.sync()
    assert (synced["closed"], synced["rejected"], synced["waiting"]) == (True, [], 1)


def test_a_request_has_not_landed_just_because_another_has_landed_its_lesson(requested):
    reviewer = requested.reviewer
    requested.other.propose(*t.PODS, name="two", day=23)
    reviewer.land(requested.other.publish()["branch"])
    reviewer.check_out(requested.branch)
    reviewer.git("merge", "-q", "--no-edit", "-X", "theirs", "origin/main")
    reviewer.git("push", "-q", "origin", "HEAD")
    assert requested.author.sync()["refresh_pr"]
