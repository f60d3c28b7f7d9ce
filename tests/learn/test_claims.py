"""Which claims qualify as a real failure."""

import pytest

from memkb import MemkbError
from memkb.learn import claims, record
from memkb.lesson.action import Root

COMMANDS = {"failed": "make seed", "error": "no such table", "worked": "make migrate seed"}
TRIGGER = {"program": "npm"}


def evaluate(**fields):
    return claims.evaluate(claims.read(fields, Root("/work/shop")))


def test_every_field_is_described():
    assert tuple(record.FIELDS) == claims.Claim._fields


@pytest.mark.parametrize(
    ("fields", "kind", "decision", "missing"),
    [
        (COMMANDS, "real_failure", "proposed", []),
        (
            COMMANDS | {"worked": "make seed"},
            "uncertain",
            "deferred",
            ["expectation", "impact", "cause", "prevention"],
        ),
        (
            COMMANDS | {"error": "", "mismatch": "N/A.", "impact": "an hour", "cause": "no schema"},
            "uncertain",
            "deferred",
            ["mismatch"],
        ),
        (COMMANDS | {"classification": "mixed"}, "mixed", "deferred", []),
        (COMMANDS | {"classification": "Preference"}, "preference", "rejected", []),
        ({"title": "Use pnpm", "trigger": TRIGGER}, "correction", "proposed", []),
        ({"title": "A", "classification": "correction"}, "correction", "deferred", ["prevention"]),
    ],
)
def test_a_claim_is_evaluated(fields, kind, decision, missing):
    found = evaluate(**fields)
    assert (found.classification, found.decision, found.missing) == (kind, decision, missing)


def test_the_rest_of_a_failure_is_asked_for_first():
    reason = evaluate(failed="make seed", error="no such table").reason
    assert reason.startswith("give `worked` (another command, that worked); or else `expectation`")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"title": "A", "Fix": "b"}, "There is no field 'fix'"),
        ({"cause": "a"}, "The title is missing"),
        ({"title": "A", "classification": "bug"}, "cannot be 'bug'"),
        ({"title": "A", "error": "x" * 2**20}, "limit of 1 MiB"),
    ],
)
def test_bad_fields_are_refused(fields, message):
    with pytest.raises(MemkbError, match=message):
        evaluate(**fields)
