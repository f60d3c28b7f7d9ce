"""A lesson's regular expressions, and the needles that stand in for them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkb.lesson import pattern

PIECES = st.sampled_from(["ab", "B", "c?", "(a|bc)", "(?:ca)+", "[ab]", "a*", "(?!b)", "|", "(b|)"])


@given(st.lists(PIECES, min_size=1, max_size=5), st.text("abcB", max_size=8))
def test_whatever_a_pattern_matches_holds_one_of_its_needles(pieces, text):
    source = "".join(pieces)
    assert not re.search(source, text) or any(n in text.lower() for n in pattern.needles(source))


@pytest.mark.parametrize(
    ("source", "needles"),
    [("No (Such|missing) f", ["missing", "such"]), ("(?:optional)?ab", ["ab"]), (".*", [""])],
)
def test_the_needles_are_the_longest_texts_that_a_match_needs(source, needles):
    assert pattern.needles(source) == needles
