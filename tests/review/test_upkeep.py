"""Feedback and pruning."""

from support import transcripts as t

from memkb.review import upkeep


def test_a_fix_that_fails_later_is_demoted_and_proposed_for_retirement(shop):
    calls = [
        ("setup --dev", "bash: setup: command not found", 127),
        ("./scripts/setup.sh --dev", "ok", 0),
    ]
    [lesson] = shop.learn(*calls, approve=True, day=1)["lessons"]
    before = shop.json("search", "setup")["hits"][0]["score"]
    for day in (2, 3):
        shop.learn(
            (
                "./scripts/setup.sh --dev",
                "bash: ./scripts/setup.sh: No such file or directory",
                127,
            ),
            name=str(day),
            day=day,
        )
    assert shop.json("search", "setup")["hits"][0]["score"] < before
    assert "from 2026-08-01, in doubt: its fix has failed in 2 sessions" in shop.memkb(
        "context", calls[0][1]
    )
    assert len(shop.json("prune", "--dry-run")["retire"]) == 1
    assert shop.ids("proposed") == []
    shop.memkb("prune")
    assert shop.ids("proposed") == shop.ids() == [lesson["id"]]
    shop.memkb("approve", lesson["id"])
    assert shop.ids("retired") == [lesson["id"]]
    assert shop.memkb("context", calls[0][1]) == ""


def test_prune_lists_the_unverified_and_drops_the_abandoned(shop):
    shop.write("kb/lessons/old.md", "---\ntitle: Old\ncreated: 2020-01-01\n---\nText.\n")
    [pods] = shop.learn(*t.PODS)["lessons"]
    old = shop.git(
        "commit-tree",
        "-m",
        f"Propose\n\nLesson: {pods['id']}",
        "memkb/proposals^{tree}",
        GIT_AUTHOR_DATE="2020-01-01T00:00:00Z",
    )
    shop.git("update-ref", "refs/heads/memkb/proposals", old)
    [diff] = shop.learn(*t.DIFF, name="two")["lessons"]
    result = shop.json("prune")
    assert [[each["id"] for each in result[key]] for key in ("unverified", "dropped")] == [
        ["old"],
        [pods["id"]],
    ]
    assert shop.ids("proposed") == [diff["id"]]
    assert pods["id"] in shop.git("log", "--all", "--name-only")


def test_feedback_moves_the_ranking_and_shows_in_stats(taught):
    def score():
        return taught.json("search", "pods")["hits"][0]["score"]

    before = score()
    taught.memkb("context", "pods in every namespace")
    for words in (
        ["false-positive", taught.id],
        ["false-positive", taught.id],
        ["useful", taught.id],
        ["missed"],
    ):
        taught.memkb("feedback", *words)
    assert score() < before
    stats = taught.json("stats")
    assert [
        stats[key]
        for key in ("feedback_coverage", "usefulness", "false_positive_rate", "missed_rate")
    ] == [1, 0.333, 0.667, 0.5]
    assert stats["failures"] == [
        {"id": taught.id, "before": 1, "after": None, "sessions_before": 1, "sessions_after": 0}
    ]
    assert "Repeats denied: 0" in taught.memkb("stats")


def test_prune_drops_nothing_that_is_in_review(requested, monkeypatch):
    [diff] = requested.author.propose(*t.DIFF, name="two")
    monkeypatch.setattr(upkeep, "ABANDONED_DAYS", -1)
    assert [each["id"] for each in requested.author.json("prune")["dropped"]] == [diff]
    assert requested.author.ids("proposed") == [requested.pods]
