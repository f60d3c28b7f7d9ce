"""`memkb approve` and `reject`: deciding on lessons by their ids."""

import pytest
from support import transcripts as t


def test_reject_takes_several_ids_and_none_if_one_is_wrong(shop):
    pods, diff, yaml = (each["id"] for each in shop.learn(*t.PODS, *t.DIFF, *t.YAML)["lessons"])
    assert "nope" in shop.error("reject", pods, "nope", "--reason", "mine alone")
    assert shop.ids("rejected") == []
    assert shop.memkb("reject", pods, diff, "--reason", "mine alone").count("Rejected") == 2
    assert (shop.ids("rejected"), shop.ids("proposed")) == (sorted([pods, diff]), [yaml])


@pytest.mark.parametrize("words", [(), ("kubectl", "--all")])
def test_approve_needs_either_ids_or_all(shop, words):
    shop.learn(*t.PODS)
    assert "either ids or --all" in shop.error("approve", *words, status=2)
    assert shop.ids() == []
