"""`memkb search` lists lessons for a person, with filters and no floor."""

import pytest
from support.recalling import write

pytestmark = pytest.mark.usefixtures("back_end")


def test_search_highlights_and_filters(taught):
    write(taught, "x", "Pods restart", "The pods are killed.", tags=["oom"], category="deploy")
    [hit] = taught.json("search", "pods", "--tag", "OOM")["hits"]
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["pods"]
    for arguments, wanted in {
        ("--category", "deploy"): ["x"],
        ("--tool", "kubectl"): [taught.id],
        ("--all",): [taught.id],
        ("pods", "--project", "other"): ["x"],
    }.items():
        assert [hit["id"] for hit in taught.json("search", *arguments)["hits"]] == wanted


def test_a_filter_reaches_past_the_best_hits(kb, shop):
    for n in range(12):
        write(shop, f"a{n}", "Bazel sandbox leaks")
    write(shop, "x", "It is slow", "Some say that bazel is.", tags=["speed"])
    assert [hit["id"] for hit in kb.search("bazel", tags=["speed"], limit=1)["hits"]] == ["x"]


def test_with_no_text_the_most_repeated_come_first(kb, shop):
    write(shop, "a", "Seldom")
    write(shop, "b", "Often", seen=5)
    assert [hit["id"] for hit in kb.search()["hits"]] == ["b", "a"]


def test_a_superseded_lesson_is_listed_after_its_successor(kb, shop):
    write(shop, "old", "Helm rollback hangs")
    write(shop, "new", "Wait for webhooks", supersedes=["old"])
    hits = kb.search("helm rollback")["hits"]
    assert [(hit["id"], hit["superseded_by"]) for hit in hits] == [("new", None), ("old", "new")]
