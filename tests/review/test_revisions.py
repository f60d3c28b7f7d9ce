"""Several people correct one lesson at once, and nobody's text is lost."""

import pytest
from support import transcripts as t
from support.terminal import editor

TITLE = ("title: kubectl", "title: Our kubectl")
CAUSE = ("The installed", "Our installed")
TIP = ("tip: Use", "tip: Do use")


def landed_text(team, person):
    """The lesson on the default branch, once a person's next request has been merged."""
    team.reviewer.land(person.publish()["branch"])
    return team.reviewer.file_of(team.pods).read_text()


def assert_lands_with(team, *texts):
    """The author's next request brings a lesson with some texts, and leaves nothing waiting."""
    lesson = landed_text(team, team.author)
    for text in texts:
        assert text in lesson
    assert team.author.sync()["waiting"] == 0


@pytest.mark.parametrize("is_merged_first", [True, False])
def test_an_edit_during_review_is_joined_with_the_reviewers(requested, is_merged_first):
    pods = requested.pods
    reviewer = requested.reviewer
    requested.author.edit(pods, *TITLE)
    reviewer.check_out(requested.branch)
    assert reviewer.ids("proposed") == [pods]
    assert reviewer.json("show", pods)["evidence"]
    assert "push it to the request" in reviewer.edit(pods, *TIP)
    reviewer.push("Be firm")
    if is_merged_first:
        reviewer.land(requested.branch, "squash")
        requested.author.git("pull", "-q")
        requested.author.learn(*t.PODS, name="two", day=23)
    assert_lands_with(requested, TITLE[1], TIP[1])


def test_an_edit_that_was_sent_and_merged_does_not_come_back(landed):
    landed.author.edit(landed.pods, *TITLE)
    landed.author.publish()
    reviewer = landed.reviewer
    reviewer.check_out(landed.branch)
    reviewer.change(landed.pods, "Our kubectl", "The kubectl")
    reviewer.push("Not ours")
    reviewer.land(landed.branch, "squash")
    synced = landed.author.sync()
    assert (synced["waiting"], synced["clashed"]) == (0, [])


@pytest.mark.parametrize("is_sent", [True, False])
def test_two_people_correct_one_lesson_and_both_edits_stay(landed, is_sent):
    landed.author.edit(landed.pods, *TITLE)
    if is_sent:
        landed.author.publish()
    landed.other.edit(landed.pods, *CAUSE)
    assert "version: 2" in landed_text(landed, landed.other)
    assert_lands_with(landed, TITLE[1], CAUSE[1], "version: 3")


def test_an_edit_that_clashes_gives_way_and_is_kept(landed):
    pods = landed.pods
    author = landed.author
    author.edit(pods, *TITLE)
    landed.other.edit(pods, "title: kubectl", "title: Their kubectl")
    landed.other.edit(pods, *CAUSE)
    assert CAUSE[1] in landed_text(landed, landed.other)

    author.git("fetch", "-q")
    assert "`memkb sync` first" in author.edit(pods, *TIP, status=1)
    assert f"`memkb edit {pods}` opens it" in author.call("sync").stderr
    assert author.json("show", pods)["title"].startswith("Their")
    author.memkb("edit", pods, EDITOR="true")
    text = author.json("show", pods)["text"]
    assert TITLE[1] in text
    assert CAUSE[1] in text


def test_a_kept_text_does_not_undo_what_was_merged_since(landed):
    pods = landed.pods
    author = landed.author
    assert "write `trigger`" in author.edit(pods, "trigger:", "triger:", status=1)
    landed.reviewer.change(pods, *CAUSE)
    landed.reviewer.push("Say whose")
    author.sync()
    assert "Its guard is gone" in author.memkb("edit", pods, **editor(author, "triger:", "was:"))
    assert CAUSE[1] in author.json("show", pods)["text"]


def test_an_edit_by_hand_is_joined_with_a_waiting_one(landed):
    landed.author.change(landed.pods, *TITLE)
    landed.author.edit(landed.pods, *CAUSE)
    assert_lands_with(landed, TITLE[1], CAUSE[1])
