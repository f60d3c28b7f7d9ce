"""The audit trail names who did what, and says `unknown` where git does not tell."""

import pytest

GITHUB = {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}
PROPOSED = ("proposed", "Author")
APPROVED = ("approved", "Reviewer")


def assert_told(person, lesson, story):
    # Git counts in seconds, and a review and its merge may take less than one here. So only the
    # proposal has a sure place.
    first, *later = person.deeds(lesson)
    assert first == story[0]
    assert sorted(later) == sorted(story[1:])


@pytest.mark.parametrize(
    ("how", "editor"), [("merge", "Reviewer"), ("rebase", "Reviewer"), ("squash", "unknown")]
)
def test_an_edit_in_review_is_told_alike_by_the_author_and_by_a_new_clone(requested, how, editor):
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    reviewer.change(requested.pods, "title: kubectl", "title: Our kubectl")
    reviewer.push("Say whose")
    reviewer.land(requested.branch, how)
    requested.author.sync()
    story = [PROPOSED, ("changed", editor), APPROVED]
    assert_told(requested.author, requested.pods, story)
    assert_told(requested.other, requested.pods, story)


@pytest.mark.parametrize(
    ("how", "story"),
    [
        ("merge", [PROPOSED, ("renamed", "Reviewer"), APPROVED]),
        ("rebase", [PROPOSED, ("renamed", "Reviewer"), APPROVED]),
        ("squash", [PROPOSED, APPROVED]),
    ],
)
def test_a_rename_in_review_is_no_edit(requested, how, story):
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    reviewer.git("mv", reviewer.file_of(requested.pods), reviewer.file_of("pods"))
    reviewer.push("Give it a short name")
    reviewer.land(requested.branch, how)
    assert_told(reviewer, requested.pods, story)


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_an_approver_whom_the_forge_does_not_name_is_unknown(requested, how):
    requested.reviewer.land(requested.branch, how, **GITHUB)
    assert requested.reviewer.deeds(requested.pods) == [PROPOSED, ("approved", "unknown")]


def test_a_shallow_clone_does_not_take_its_tip_for_the_approval(landed):
    landed.author.write("app.py", "print()\n")
    landed.author.push("Other work")
    _, event = landed.person("Job", "--depth=1").json("log", landed.pods)["events"]
    assert (event["action"], event["who"], event["at"]) == ("approved", "unknown", "")
    assert "git fetch --unshallow" in event["why"]


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_lesson_that_is_removed_in_review_was_never_approved(requested, how):
    reviewer = requested.reviewer
    reviewer.check_out(requested.branch)
    reviewer.file_of(requested.pods).unlink()
    reviewer.push("Not worth a lesson")
    # A forge gives all the commits of one rebase the same time.
    reviewer.land(requested.branch, how, GIT_COMMITTER_DATE="2090-01-01T00:00:00Z")
    assert_told(reviewer, requested.pods, [PROPOSED, ("rejected", "Reviewer")])
