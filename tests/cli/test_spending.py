"""A program spends the user's own allowance, so its cost is shown and agreed to first."""

from support import transcripts as t
from support.models import NO, Program
from support.terminal import typing


def test_teach_spends_no_token_unasked(shop):
    shop.live([t.PODS[0]])
    mine = Program()
    assert "tokens in" in shop.error("teach", "--with", "mine")
    assert "Nothing was sent" in shop.memkb("teach", "--with", "mine", "--estimate", "--yes")
    assert "Nothing was sent" in typing(shop, "\n", "teach", "--with", "mine").stdout
    assert mine.requests == []


def test_ingest_asks_at_a_terminal_and_needs_no_key(shop):
    mine = Program(NO, NO)
    path = shop.transcript(*t.PODS, *t.DIFF)
    declined = typing(shop, "\n", "ingest", path, "--with", "mine", status=1)
    assert "requests to mine: at most" in declined.stderr
    assert mine.requests == []

    result = shop.json("ingest", path, "--approve", "--with", "mine", "--query", "conventions")
    assert (result["unjudged"], result["cost"]["requests"]) == (0, 1)
    assert "kubectl" in mine.requests[0].prompt
    typing(shop, "", "synthesize", "--with", "mine", "--query", "digest", "--yes")
    assert len(mine.requests) == 2
