"""The figures of `stats`."""

from support import transcripts as t
from support.folder import KEY

from memkb.env import journal
from memkb.reports import stats


def test_update_rates_add_up_by_query_and_skip_damaged_rows():
    rows = [
        {"query": "a", "chunks": 2, "updates": 1},
        {"query": "a", "chunks": 1, "updates": 0},
        {"query": "a", "chunks": "many", "updates": 1},
        {"query": "b", "chunks": 0, "updates": 0},
    ]
    assert stats.update_rates(rows) == [
        {"id": "a", "chunks": 3, "updates": 1, "update_rate": 0.333},
        {"id": "b", "chunks": 0, "updates": 0, "update_rate": None},
    ]


def test_the_journals_figures_are_this_projects_unless_all_are_asked_for(shop):
    for lesson, outcome in [
        ("a", "denied"),
        ("b", "denied"),
        ("a", "useful"),
        ("c", "false-positive"),
    ]:
        journal.note("outcomes", project=KEY, lesson=lesson, outcome=outcome)
    journal.note("outcomes", project="elsewhere", lesson="d", outcome="denied")
    figures = shop.kb.stats()
    assert (figures["denied"], figures["usefulness"], figures["feedback_coverage"]) == (2, 0.5, 0.5)
    assert shop.kb.stats(all_projects=True)["denied"] == 3


def test_sessions_count_as_before_or_after_the_approval_by_when_they_took_place(taught):
    taught.live(t.PODS, [("ls", "app.py", 0)], t.DIFF)
    [rate] = taught.kb.stats()["failures"]
    assert (rate["sessions_before"], rate["before"]) == (4, 0.5)
    assert (rate["sessions_after"], rate["after"]) == (0, None)
