"""`memkb review`, one key at a time."""

from support import transcripts as t
from support.terminal import typing


def test_an_editor_that_fails_does_not_end_the_review(shop):
    [lesson] = shop.learn(*t.PODS)["lessons"]
    said = typing(shop, "ea", "review", EDITOR="false").stdout
    assert "Editing failed" in said
    assert shop.ids() == [lesson["id"]]
