"""What the outcomes in the journal make of a lesson."""

import pytest

from memkb.env import journal
from memkb.lesson import trust


def after(outcomes):
    """The standing after some outcomes, each in a session of its own."""
    for session, outcome in enumerate(outcomes.split()):
        journal.note("outcomes", lesson="one", outcome=outcome, session=session)
    return trust.of("one")["one"]


@pytest.mark.parametrize(
    ("outcomes", "guards", "is_in_doubt"),
    [
        ("", True, False),
        ("stale", False, True),
        ("stale recurred", True, False),
        ("regression", True, False),
        ("regression regression", False, True),
        ("regression regression worked", True, False),
        ("false-positive", False, False),
        ("false-positive useful", True, False),
        ("too-broad", False, False),
        ("misrepaired", True, True),
        ("stale too-broad misrepaired false-positive upheld", True, False),
    ],
)
def test_outcomes_switch_a_guard_off_and_on(outcomes, guards, is_in_doubt):
    standing = after(outcomes)
    assert (standing.guards, bool(standing.doubt)) == (guards, is_in_doubt)


@pytest.mark.parametrize(("outcome", "weight"), [("missed", 1.25), ("stale", 0.6)])
def test_the_weight_has_limits(outcome, weight):
    assert after(f"{outcome} " * 5).weight == pytest.approx(weight)
