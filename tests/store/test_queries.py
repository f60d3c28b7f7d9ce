"""Standing questions, and a project's changes to them."""

import pytest
from support.folder import KEY

from memkb.errors import MemkbError
from memkb.store import queries
from memkb.store.queries import Query


@pytest.mark.parametrize(("name", "start"), [("Shop.yml", ""), ("any.yaml", f"project: {KEY}\n")])
def test_a_projects_file_changes_the_default_by_id(app, base, name, start):
    app.write("kb/queries/default.yaml", "queries: [{id: a, question: A}, {id: b, question: B}]")
    app.write(f"kb/queries/{name}", start + "queries: [{ID: A, Budget: 9}, {id: b, enabled: no}]")
    assert queries.load(base, KEY) == [Query("a", "A", budget=9)]
    assert queries.load(base, "another") == [Query("a", "A"), Query("b", "B")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("questions: []", "needs a `queries:` list"),
        ("queries: [{question: A}]", "each entry has an `id`"),
        ("queries: [{id: a}]", "query a has no `question`"),
        ("queries: [{id: a, question: A, level: 3}]", "`level` cannot be 3"),
        ("queries: [{id: a, question: A, budget: 1025}]", "`budget` cannot be 1025"),
    ],
)
def test_a_mistake_is_named(app, base, text, message):
    app.write("kb/queries/default.yaml", text)
    with pytest.raises(MemkbError, match=message):
        queries.load(base, KEY)


def test_check_names_unknown_settings_unreadable_dates_and_the_queries_file(shop):
    shop.write("kb/memkb.toml", 'format = 1\nreveiw = "pr"\n')
    (shop.path / "kb/lessons/a.md").write_text("---\ntitle: A\ncreated: 03/04/2025\n---\n")
    shop.write("kb/queries/shop.yaml", "queries: [")
    found = [
        (each["path"].rpartition("kb/")[2], each["line"])
        for each in shop.json("check", status=1)["problems"]
    ]
    assert found == [("lessons/a.md", 3), ("memkb.toml", 2), ("queries/shop.yaml", 1)]
