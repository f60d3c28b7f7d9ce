"""Which families are in the backlog."""

from support.teaching import PODS


def test_failing_tests_and_compile_errors_do_not_crowd_it(shop):
    work = [
        (f"pytest -k t{n}", f"FAILED test_{n}x - AssertionError\n1 failed", 1) for n in range(9)
    ]
    work.append(("cargo build", "error[E0308]: mismatched types", 101))
    shop.live(work, work + PODS)
    assert [each["error"] for each in shop.kb.backlog()["families"]] == [
        "error: unknown flag: --all"
    ]


def test_a_dismissed_family_stays_away_until_it_grows(shop):
    shop.live(PODS)
    family = shop.family("kubectl")
    assert "There is no family nope" in shop.error("backlog", "--dismiss", family, "nope")
    shop.memkb("backlog", "--dismiss", family)
    shop.live([("ls", "", 0)], day=2)
    assert shop.kb.backlog()["families"] == []
    shop.live(PODS, day=3)
    assert shop.family("kubectl") == family
