"""`teach --with`: two rounds at most, and nothing that was paid for is lost."""

import pytest
from support import transcripts as t
from support.folder import repository
from support.models import Program


@pytest.fixture
def failing(shop):
    """A project with one failure in its backlog, and a good call that a wide trigger blocks."""
    shop.live([t.PODS[0], ("kubectl version", "v1", 0)])
    return shop


def lesson(shop, **trigger):
    return {
        "families": [shop.family("kubectl")],
        "title": "kubectl get has no --all",
        "cause": "It is gone.",
        "tip": "Use -A.",
        "trigger": {"program": "kubectl", **trigger},
    }


def agree(cost):
    return True


def test_the_model_gets_this_backlog_alone_and_one_round_of_results(failing, tmp_path):
    repository(tmp_path / "other", "git@github.com:acme/other.git").live(t.DIFF, day=9)
    mine = Program([lesson(failing)], [lesson(failing, has=["--all"]) | {"index": 0}])
    result = failing.json("teach", "--with", "mine", "--yes")
    first, second = mine.requests
    assert "kubectl get pods --all" in first.prompt
    assert "gh pr diff" not in first.prompt
    assert "wrongly blocked: kubectl version" in second.prompt
    assert [each["guards"] for each in result["lessons"]] == [True]
    assert (result["refused"], failing.ids()) == ([], [])
    assert result["cost"]["requests"] == 2
    assert result["cost"]["tokens"] < result["estimate"]["tokens_in"] + 500


def test_lessons_that_pass_cost_one_request(failing):
    mine = Program([lesson(failing, has=["--all"])])
    assert "1 request to mine" in failing.memkb("teach", "--with", "mine", "--yes")
    assert len(mine.requests) == 1


def test_an_empty_backlog_costs_nothing(shop):
    mine = Program()
    assert "has nothing to send" in shop.memkb("teach", "--with", "mine", "--yes")
    assert mine.requests == []


@pytest.mark.parametrize(
    ("reply", "message"),
    [("Sorry!", "no JSON list of lessons (“Sorry!”)"), ("logged out", "Please log in")],
)
def test_a_failure_is_reported_and_loses_nothing(failing, reply, message):
    Program(reply)
    before = failing.kb.backlog()
    assert message in failing.error("teach", "--with", "mine", "--yes")
    assert failing.kb.backlog() == before


def test_a_failed_second_round_keeps_the_first(failing):
    Program([lesson(failing)], "logged out")
    assert "Please log in" in failing.kb.teach_with("mine", agree)["problem"]
    assert len(failing.ids("proposed")) == 1


def test_a_dry_run_keeps_what_was_paid_for_and_an_empty_reply_does_not_replace_it(failing):
    Program([lesson(failing, has=["--all"])], [])
    saved = failing.kb.teach_with("mine", agree, dry_run=True)["saved"]
    failing.kb.teach_with("mine", agree)
    assert failing.ids("proposed") == []
    assert "Proposed 1 lesson" in failing.memkb("teach", saved)
