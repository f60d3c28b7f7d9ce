"""`memkb ingest`: its options, and what it prints."""

import os
import re
import time

import pytest
from support import transcripts as t
from support.folder import Folder
from support.models import Model
from support.samples import yes


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--dry-run", "--approve"), "cannot go with --approve"),
        (("--query", "conventions"), "needs --tier llm"),
        (("--model", "large"), "needs --with"),
        (("--since", "lately"), "no clear date"),
    ],
)
def test_options_that_make_no_sense_are_refused(tmp_path, words, message):
    assert message in Folder(tmp_path).error("ingest", *words, status=2)


@pytest.mark.parametrize(
    ("since", "files"), [("2d", 0), ("73h", 1), ("1 week", 1), ("2001-01-01", 1)]
)
def test_since_takes_an_age_or_a_date(shop, since, files):
    path = shop.transcript(("ls", "", 0))
    three_days_ago = time.time() - 3 * 24 * 3600
    os.utime(path, (three_days_ago, three_days_ago))
    assert shop.json("ingest", path.parent, "--since", since)["files"]["read"] == files


def test_it_fails_only_if_it_could_read_no_file(shop):
    bad = shop.write("bad.jsonl", "no transcript")
    assert "bad.jsonl was skipped" in shop.error("ingest", bad)
    assert "bad.jsonl was skipped" in shop.error("ingest", bad, shop.transcript(*t.PODS), status=0)


TRANSIENT = [("curl -f x.test", "error: 503 Service Unavailable", 22), ("curl -f x.test", "ok", 0)]


def test_the_rate_and_the_reasons_are_printed_only_with_explain(shop):
    path = shop.transcript(*t.PODS, *TRANSIENT)
    done = shop.call("ingest", path)
    [lesson] = shop.kb.lessons()["lessons"]
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "Read 1 file.",
        "Proposed 1 lesson:",
        f"  {lesson['id']}  {lesson['title']}",
        "1 failure gave no lesson; `--dry-run --explain` says why.",
        "Next: `memkb review`, or `memkb show ID` and `memkb approve ID`.",
    ]
    explained = shop.memkb("ingest", path, "--dry-run", "--explain")
    assert "1 transient" in explained
    assert "Update rate of tool-failures: 1.00 (1 of 1 chunk)" in explained


def test_resolve_can_explain_afterwards_too(shop):
    shop.kb.capture("make", 2, "error: no rule")
    assert "`--dry-run --explain` says why" in shop.memkb("resolve")
    assert "1 unresolved" in shop.memkb("resolve", "--dry-run", "--explain")


@pytest.mark.parametrize(
    ("updates", "chunks", "warns"), [(7, 20, True), (6, 20, False), (7, 19, False)]
)
def test_a_high_rate_over_enough_chunks_is_a_warning(shop, updates, chunks, warns):
    for number in range(chunks):  # each short session is one chunk
        calls = t.PODS if number < updates else [("ls", "app.py", 0)]
        path = shop.transcript(*calls, name=f"s{number}", day=number + 1)
    [rate] = shop.json("ingest", path.parent, "--dry-run")["queries"]
    assert (rate["updates"], rate["chunks"]) == (updates, chunks)
    warning = shop.error("ingest", path.parent, "--dry-run", status=0)
    if warns:
        assert "over 30% of what was read (7 of 20 chunks)" in warning
        assert "`memkb review`" in warning
    else:
        assert warning == ""


def test_a_question_on_which_a_model_always_says_yes_is_too_loose(shop):
    def script(request):
        prompt = request["messages"][-1]["content"]
        number, words = re.search(r"\[#(\d+)\] \$ (echo \d+ word)", prompt).groups()
        entry = {"title": f"Note {number}", "items": [int(number)], "quote": words}
        return yes(entry, entry | {"quote": "never said"})

    path = shop.transcript(*[(f"echo {n} word", "x" * 200, 0) for n in range(20)])
    with Model(script) as model:
        words = ("--dry-run", "--tier", "llm", "--query", "conventions", path)
        done = model.serving(shop, chunk=10).call("ingest", *words)
    assert "conventions is too loose" in done.stderr
    assert "Dropped 20 as ungrounded" in done.stdout
    assert "gave no lesson" not in done.stdout
