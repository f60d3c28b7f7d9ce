"""From a rule in a project's instructions, through the backlog, to a guard."""

import json

import pytest
from support.notes import AGENTS


@pytest.fixture
def rule(shop):
    """An approved rule from AGENTS.md, which an agent has ignored."""
    shop.write("AGENTS.md", AGENTS)
    [lesson] = shop.kb.import_notes(sections=["rules"], approve=True)["lessons"]
    shop.live([("npm install", "added 3 packages", 0), ("pnpm test", "ok", 0)])
    return lesson["id"]


def test_a_rule_becomes_a_guard_through_the_backlog(shop, rule):
    [listed] = shop.kb.backlog()["rules"]
    assert (listed["rule"], listed["origin"]) == (rule, "AGENTS.md") and "npm install" in listed[
        "calls"
    ]
    assert f"## rule {rule}: no trigger" in shop.memkb("backlog")
    entry = {"rule": rule, "trigger": {"program": "npm", "args": ["install"]}}
    said = shop.memkb("teach", "--dry-run", "-", stdin=json.dumps([entry]))
    assert "fits: npm install" in said and shop.ids("proposed") == []
    shop.kb.teach([entry])
    assert not shop.denial("npm install") and shop.kb.backlog()["rules"] == []
    shop.kb.approve([rule])
    assert "against a rule" in shop.denial("npm install", session="2") and not shop.denial(
        "pnpm install"
    )
    shop.live(*[[("npm install", "added 3 packages", 0)]] * 4, day=10)
    shop.after("npm install", "added 3 packages", session="2")
    assert "Use `pnpm`" in shop.denial("npm install", session="3")
    assert shop.kb.import_notes(sections=["rules"])["lessons"] == [] == shop.ids("proposed")
    assert shop.kb.check()["problems"] == []


def test_a_hand_written_rule_is_listed_until_it_is_dismissed(shop):
    shop.write("kb/lessons/kind.md", "---\ntitle: Be kind in reviews\n---\n")
    assert [each["rule"] for each in shop.kb.backlog()["rules"]] == ["kind"]
    shop.kb.dismiss(["kind"])
    assert shop.kb.backlog()["rules"] == []


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"rule": "nope", "trigger": {"program": "npm"}}, "no rule nope"),
        ({}, "needs a `trigger`"),
        ({"trigger": {"program": "npm"}, "cause": "c"}, "no key `cause`"),
        ({"trigger": {"program": "ls"}}, "fits 60 of 62 past calls"),
    ],
)
def test_a_bad_entry_for_a_rule_is_refused(shop, rule, entry, reason):
    shop.live([(f"ls {n}", "a", 0) for n in range(60)], day=5)
    [refused] = shop.kb.teach([{"rule": rule} | entry])["refused"]
    assert reason in refused["reason"] and shop.ids("proposed") == []
