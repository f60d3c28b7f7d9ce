"""When the rules revise a lesson that they wrote."""

from support import transcripts as t

DROPPED = [t.DIFF[0], ("gh pr diff 12", "diff", 0)]  # a poorer fix than that of t.DIFF


def test_a_better_fix_is_a_proposed_revision_and_is_offered_once(shop):
    [lesson] = shop.live(DROPPED, approve=True)["lessons"]
    assert shop.live(t.DIFF, day=2)["revised"] == []
    assert shop.live(t.DIFF, day=3)["revised"] == shop.ids("proposed") == [lesson["id"]]
    assert "Leave out `--stat`" in shop.denial(t.DIFF[0][0])
    shop.memkb("reject", lesson["id"], "--reason", "Not for us")
    assert shop.live(t.DIFF, day=4)["revised"] == shop.ids("proposed") == []


def test_an_approved_revision_keeps_the_id_and_passes_the_check(shop):
    [lesson] = shop.live(DROPPED, approve=True)["lessons"]
    shop.live(t.DIFF, t.DIFF, day=2, approve=True)
    shown = shop.kb.show(lesson["id"])
    assert (shown["worked"], shown["version"]) == (t.DIFF[1][0], 2)
    assert shop.ids() == [lesson["id"]] and shop.kb.check()["problems"] == []


def test_a_tip_that_a_person_has_reworded_is_left_alone(shop):
    shop.live(DROPPED, approve=True)
    [path] = (shop.path / "kb/lessons").glob("gh-*.md")
    path.write_text(path.read_text().replace("Leave out `--stat`.", "Ask Ann."))
    assert shop.live(t.DIFF, t.DIFF, day=2)["revised"] == []
