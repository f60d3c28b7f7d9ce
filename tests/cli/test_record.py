"""`memkb add`: recording a failure from the command line."""

import json

import pytest
from support import transcripts as t


def test_add_needs_only_the_failed_command_its_error_and_the_working_one(shop):
    (failed, error, _), (worked, *_) = t.PODS
    ruled = shop.json("add", "--failed", failed, "--error", error, "--worked", worked)
    other = ("--failed", "make seed", "--error", "no such table: users")
    plain = shop.json("add", *other, "--worked", "./reset-db")
    shop.memkb("approve", "--all")
    assert shop.json("show", ruled["id"])["title"].startswith("kubectl get has no --all")
    assert "--all-namespaces" in shop.denial("kubectl get jobs --all")
    assert shop.json("show", plain["id"])["title"] == "make seed fails: no such table: users"
    assert "./reset-db" in shop.after("make seed", "no such table: users", failed=True)
    assert shop.json("check")["problems"] == []


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        (("--failed", "make seed", "--error", "no table"), "give --worked (another command"),
        (("--title", "Seed", "--cause", "no schema"), "give --expectation (what should have"),
    ],
)
def test_a_deferral_names_the_options_that_are_missing(shop, options, missing):
    assert missing in shop.memkb("add", *options)


def test_options_count_for_more_than_stdin(shop):
    sent = json.dumps({"title": "From stdin", "cause": "no schema"})
    shop.memkb("add", "-", "--title", "From an option", stdin=sent)
    [row] = shop.json("add", "--history")["evaluations"]
    assert (row["fields"]["title"], row["fields"]["cause"]) == ("From an option", "no schema")
