"""The backtest of a taught lesson's trigger and error pattern."""

import pytest
from support import transcripts as t
from support.teaching import ALL, PODS, teach


def test_a_trigger_that_fails_is_dropped_and_never_narrowed(shop):
    shop.live([*PODS, ("kubectl version", "v1", 0)])
    broad = teach(shop, trigger={"program": "kubectl"})
    assert (broad["stops"], broad["blocks"], broad["guards"]) == (1, 1, False)
    assert broad["blocked"] == ["kubectl version"] and not shop.kb.show(broad["id"])["trigger"]


@pytest.mark.parametrize(
    ("before", "after", "guards"),
    [
        ([], [("kubectl get x --all 2>/dev/null", "", 0)], True),
        ([("kubectl get x --all", "x", 0)], [], True),
        ([], [("kubectl get x --all", "x", 0)], False),
    ],
)
def test_a_muted_or_earlier_good_call_counts_for_little(shop, before, after, guards):
    shop.live([*before, *PODS, *after])
    assert teach(shop, trigger=ALL)["guards"] == guards


@pytest.mark.parametrize(
    ("form", "why"), [({"program": "helm"}, "stops none"), ({"matches": "^(a|aa)+$"}, "too slow")]
)
def test_a_trigger_that_stops_nothing_or_is_too_slow_is_dropped(shop, form, why):
    shop.live([*PODS, ("a" * 60 + "!", "", 0)])
    assert why in teach(shop, trigger=form)["dropped"]


def test_an_error_that_proves_a_mark_grounds_its_trigger(shop):
    failure = [("ls *.md", "zsh: no matches found: *.md", 1)]
    shop.live(failure, approve=True)
    shop.live(failure, failure, day=2)  # it keeps coming back, so it is in the backlog
    assert teach(shop, "zsh", trigger={"marks": ["literal-glob"]})["guards"]


@pytest.mark.parametrize(
    ("error", "key"),
    [("unknown flag", "other_failures"), ("--all", "good_outputs"), ("timeout", "dropped")],
)
def test_an_error_pattern_is_tried_on_other_families_and_good_output(shop, error, key):
    shop.live([*PODS, t.DIFF[0], ("make help2", "note: --all is no longer needed", 0)])
    taught = teach(shop, '"call": "kubectl', error=error)
    assert taught["error"][key] and not taught["error"]["kept"]
    assert "error_pattern" not in shop.kb.show(taught["id"])["text"]
