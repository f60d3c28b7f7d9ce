"""What later calls say of a lesson."""

from support import transcripts as t
from support.teaching import ALL, PODS, teach


def test_a_fix_whose_script_is_gone_is_in_doubt_and_is_pruned(shop):
    failed = ("make seed", "Error: no such table: orders", 1)
    [lesson] = shop.live(
        [failed, ("./scripts/setup.sh", "", 0), ("make seed", "ok", 0)], approve=True
    )["lessons"]
    gone = [("./scripts/setup.sh", "bash: ./scripts/setup.sh: No such file or directory", 127)]
    shop.live(gone, gone, day=2)
    assert "in doubt" in shop.memkb("context", f"{failed[0]}: {failed[1]}")
    assert [each["id"] for each in shop.json("prune", "--dry-run")["retire"]] == [lesson["id"]]


def test_a_lesson_that_keeps_failing_is_counted_and_comes_back(shop):
    shop.live(PODS)
    taught = teach(shop)
    shop.kb.approve()
    shop.live(PODS, day=2)
    assert shop.kb.backlog()["families"] == []
    shop.live(PODS, day=3)
    [family] = shop.kb.backlog()["families"]
    assert (family["lesson"], family["needs"], shop.kb.show(taught["id"])["seen"]) == (
        taught["id"],
        "guard",
        3,
    )


def test_a_flagged_call_that_works_has_the_backtest_done_again(shop):
    shop.live(PODS, PODS, PODS)
    teach(shop, trigger=ALL)
    shop.kb.approve()
    works = [(t.PODS[0][0], "web-1", 0)]
    shop.after(*works[0][:2])
    shop.live(works, day=4)
    assert shop.denial(t.PODS[0][0], session="2")
    shop.live(works, day=5)
    assert not shop.denial(t.PODS[0][0], session="3")
    assert shop.after(*t.PODS[0][:2], failed=True, session="4")
    assert shop.kb.backlog()["families"][0]["needs"] == "narrowing"


def test_a_fix_is_verified_only_on_a_later_day_than_it_was_learned(taught):
    taught.live(t.PODS[1:], day=22)
    assert taught.kb.show(taught.id)["verified"] == ""
    taught.live(t.PODS[1:], day=23)
    assert taught.kb.show(taught.id)["verified"] == "2026-08-23"
