"""Whatever a reviewer does to a request stays done."""

import pytest
from support import transcripts as t


def assert_next_push_changes_nothing(team):
    team.reviewer.push("Review")
    reviewed = team.reviewer.git("rev-parse", "HEAD^{tree}")
    assert team.author.sync()["rejected"] == []
    team.author.publish()
    assert team.remote.git("rev-parse", f"{team.branch}^{{tree}}") == reviewed


def test_a_moved_lesson_stays_moved(requested):
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    (reviewer.path / "kb/lessons/k8s").mkdir()
    reviewer.git("mv", reviewer.file_of(requested.pods), "kb/lessons/k8s/")
    assert_next_push_changes_nothing(requested)
    assert requested.author.ids("proposed") == [requested.pods]


def test_dropped_evidence_stays_dropped(requested):
    requested.reviewer.check_out(requested.branch)
    requested.reviewer.git("rm", "-rq", "kb/evidence")
    assert_next_push_changes_nothing(requested)
    assert requested.author.ids("proposed") == [requested.pods]


def test_a_retirement_that_is_undone_leaves_the_lesson_approved(landed):
    landed.author.memkb("retire", landed.pods, "--reason", "old")
    landed.author.publish()
    landed.reviewer.check_out(landed.branch)
    landed.reviewer.git("revert", "-n", "HEAD")
    assert_next_push_changes_nothing(landed)
    assert landed.author.ids() == [landed.pods]


@pytest.mark.parametrize("syncs_first", [False, True])
def test_a_renamed_lesson_keeps_its_id(requested, syncs_first):
    pods = requested.pods
    author = requested.author
    reviewer = requested.reviewer
    assert requested.other.propose(*t.PODS, name="two", day=23) == [pods]
    reviewer.check_out(requested.branch)
    reviewer.git("mv", reviewer.file_of(pods), reviewer.file_of("pods"))
    reviewer.push("Rename")
    if syncs_first:
        assert author.sync()["rejected"] == []
        assert author.ids("proposed") == [pods]
    reviewer.land(requested.branch, "squash")
    for each in (author, requested.other):
        assert each.json("pr", "--dry-run")["lessons"] == []
        assert each.ids("all") == each.ids() == [pods]
    assert reviewer.json("check")["problems"] == []
    assert ("approved", "Reviewer") in author.deeds(pods)


def test_a_lesson_in_early_use_stays_in_use_when_a_reviewer_renames_it(requested):
    author = requested.author
    reviewer = requested.reviewer
    author.memkb("approve", requested.pods)
    reviewer.check_out(requested.branch)
    reviewer.git("mv", reviewer.file_of(requested.pods), reviewer.file_of("pods"))
    reviewer.push("Rename")
    author.sync()
    assert author.ids() == [requested.pods]
    assert author.denial(t.PODS[0][0])
