"""`memkb ingest`: its options, and what it prints."""

import os
import time

import pytest
from support import transcripts as t
from support.folder import Folder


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
