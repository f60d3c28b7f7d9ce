"""Which families are in the backlog."""

from support.teaching import PODS

from memkb.history.backtest import Backtest
from memkb.history.calls import Call, Source
from memkb.history.families import Family
from memkb.learn import open_families
from memkb.learn.coverage import Coverage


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


def test_a_search_that_finds_nothing_is_listed_once_another_session_repeats_it():
    def listed(*sessions):
        family = Family("id", "search", is_vague=False)
        for session in sessions:
            source = Source("path", "claude-code", session, "shop", "linux")
            family.sightings.append(Call(source, "failed", "search", "x", ".", (), "", 1, 2, ""))
        known = Coverage(Backtest([]), [], [])
        known.backtest.families[family.id] = family
        return len(open_families.ranked(known, {}))

    assert (listed("one", "one"), listed("one", "two")) == (0, 1)
