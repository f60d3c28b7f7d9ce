"""`memkb add` names an approved rule that a new one may repeat."""

import pytest
from support.recalling import write, write_errors


@pytest.mark.parametrize(
    ("title", "wanted"),
    [("Don't modify existing migration files", ["old"]), ("Don't modify generated files", [])],
)
def test_a_rule_in_other_words_is_named_as_related(shop, title, wanted):
    write_errors(shop)
    write(shop, "old", "Never edit an applied migration", text="Add a new one instead.")
    for n in range(25):
        write(shop, f"far{n}", title, scope="repo", key="github.com/acme/other")
    prevention = "Once a revision has shipped to staging, generate a fresh one with alembic."
    result = shop.json(
        "add", "--title", title, "--classification", "correction", "--prevention", prevention
    )
    assert [each["id"] for each in result["related"]] == wanted
