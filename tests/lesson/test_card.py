"""The wordings of a lesson for an agent."""

from memkb.lesson.card import forms

CARD = {"id": "one", "title": "No --all", "failed": "get --all", "worked": "get -A"}
FOOT = "\n  (memkb show one)"


def test_wordings_go_from_the_fullest_to_the_shortest():
    head = "Known pitfall: No --all"
    assert forms(CARD) == [
        f"{head}\n  failed: get --all\n  worked: get -A{FOOT}",
        f"{head}\n  worked: get -A{FOOT}",
        f"{head}{FOOT}",
    ]


def test_a_command_is_given_whole_or_not_at_all():
    assert "worked" not in forms(CARD | {"worked": "x" * 601})[0]


def test_a_fix_is_said_once_to_an_agent_that_has_just_made_the_call():
    fix = {"kind": "replace", "old": "--all", "new": "-A"}
    card = CARD | {"title": "No --all; use -A", "tip": "Use `-A`.", "change": fix}
    assert forms(card, failed=False)[0] == f"Known pitfall: No --all — Use `-A`.{FOOT}"
    assert "worked: get -A" in forms(card)[0]
