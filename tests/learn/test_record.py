"""What becomes of a failure that is recorded with `add`."""

import json

import pytest
from support import transcripts as t
from support.terminal import editor, terminal

REAL = {
    "title": "Migrate before seeding",
    "expectation": "seed works",
    "mismatch": "it crashed",
    "impact": "every clone",
    "cause": "no schema",
    "prevention": "migrate first",
}


@pytest.mark.parametrize(
    ("change", "decision", "kind"),
    [
        ({}, "proposed", "real_failure"),
        ({"cause": "unknown"}, "deferred", "uncertain"),
        ({"classification": "mixed"}, "deferred", "mixed"),
        ({"classification": "Requirement update"}, "rejected", "requirement_update"),
    ],
)
def test_only_a_real_failure_is_proposed_and_every_evaluation_is_kept(shop, change, decision, kind):
    result = shop.json("add", "-", stdin=json.dumps(REAL | change))
    assert (result["decision"], result["classification"]) == (decision, kind)
    assert len(shop.ids("proposed")) == (decision == "proposed")
    assert [row["decision"] for row in shop.json("add", "--history")["evaluations"]] == [decision]


def test_add_shows_related_lessons_and_merges_none(taught):
    fields = REAL | {"title": "kubectl get pods misses other namespaces"}
    result = taught.json(
        "add", *(word for name, value in fields.items() for word in (f"--{name}", value))
    )
    assert [each["id"] for each in result["related"]] == [taught.id]
    assert taught.ids("proposed") == [result["id"]]
    taught.memkb("approve", result["id"])
    assert taught.json("check")["problems"] == []


def test_add_opens_the_editor(shop):
    screen = terminal(
        shop, "memkb add", **editor(shop, "## expectation", "From the editor\n## expectation")
    )
    assert "Deferred" in screen.read()
    assert "From the editor" in shop.memkb("add", "--history")


def test_a_recorded_failure_with_another_fix_is_a_revision_that_shows_both(taught):
    fields = {"title": "No --all", "failed": t.PODS[0][0], "error": t.PODS[0][1]}
    fields |= {"cause": "It has none.", "impact": "It recurs."}
    assert (
        taught.kb.add(fields | {"worked": "kubectl get svc --all-namespaces"})["decision"]
        == "known"
    )
    result = taught.kb.add(fields | {"worked": "kubectl get pods -A"})
    assert (result["decision"], [result["id"]]) == ("proposed", taught.ids("proposed"))
    taught.kb.approve()
    assert taught.kb.show(taught.id)["worked"] == f"{t.PODS[1][0]}\nkubectl get pods -A"
