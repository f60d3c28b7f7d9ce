"""An answer holds the lessons that apply and are strong enough, within its budget."""

import pytest
from support.recalling import ERROR, ERRORS, GOOD, OTHER_NAMES, explained, ids, write, write_errors

from memkb.util.text import tokens

pytestmark = pytest.mark.usefixtures("back_end")


@pytest.mark.parametrize(
    ("meta", "options", "returned"),
    [
        ({"scope": "repo", "key": "github.com/acme/shop"}, {}, True),
        ({"scope": "repo", "key": "github.com/acme/other"}, {}, False),
        ({"scope": "language", "key": "Python"}, {}, True),
        ({"scope": "language", "key": "go"}, {}, False),
        ({"scope": "language", "key": "go"}, {"scopes": {"language": ["go"]}}, True),
        ({"scope": "runtime", "key": "node"}, {}, False),
        ({"scope": "agent", "key": "codex"}, {"scopes": {"agent": ["codex"]}}, True),
        ({"scope": "task-family", "key": "release"}, {}, False),
        ({"scope": "hpc-domain", "key": "mpi"}, {"scopes": {"hpc-domain": ["mpi"]}}, True),
        ({"platform": "macos"}, {}, False),
        ({"platform": "macos"}, {"platform": "macos"}, True),
        ({"applies_when": ["staging"]}, {}, True),
        ({"applies_when": ["production"]}, {}, False),
        ({"avoid_when": ["staging"]}, {}, False),
        ({"avoid_when": ["language:python"]}, {}, False),
    ],
)
def test_a_lesson_is_given_where_it_applies(shop, meta, options, returned):
    write(shop, "x", "Helm rollback hangs on webhooks", **meta)
    query = "helm rollback hangs in staging"
    assert ids(shop.kb, query, **options) == (["x"] if returned else [])
    write(shop, "x", "Helm rollback hangs on webhooks")
    assert ids(shop.kb, query, **options) == ["x"]


def test_each_error_of_a_log_brings_its_lesson(kb, shop):
    write_errors(shop)
    pasted = [error.format(**OTHER_NAMES) for error in ERRORS.values()]
    assert sorted(ids(kb, f"{pasted[1]}\n{pasted[2]}")) == ["e1", "e2"]


def test_a_lesson_far_behind_the_best_is_dropped(kb, shop):
    write(shop, "near", "Bazel sandbox leaks")
    assert ids(kb, "bazel sandbox leaks symlinks") == ["near"]
    write(shop, "best", "Bazel sandbox leaks symlinks", "The bazel sandbox leaks symlinks.")
    assert ids(kb, "bazel sandbox leaks symlinks") == ["best"]


@pytest.mark.parametrize("budget", [0, 20, 45, 60, 75, 400])
def test_the_budget_is_exact_and_no_command_is_cut(taught, budget):
    answer = taught.json("context", "--budget", budget, ERROR)
    assert tokens(answer["text"]) == answer["tokens"] <= budget
    assert bool(answer["items"]) == (budget >= 60)
    assert "worked:" not in answer["text"] or f"worked: {GOOD}\n" in answer["text"]
    assert budget < 400 or "worked:" in answer["text"]


def test_a_long_lesson_is_its_title_tip_and_id_and_the_limit_holds(shop):
    for name in "abc":
        write(
            shop,
            name,
            f"Bazel sandbox {name}",
            f"## Worked\n```\n{'bazel ' * 9000}\n```",
            tip="Clean first.",
        )
    items = shop.json("context", "--limit", 2, "bazel sandbox")["items"]
    assert [item["text"] for item in items] == [
        f"Known pitfall: Bazel sandbox {n} — Clean first.\n  (memkb show {n})" for n in "ab"
    ]


def test_reference_docs_follow_a_lesson_and_never_take_its_place(kb, shop):
    write(shop, "x", "Helm rollback hangs " + "for ever " * 20)
    shop.write("kb/reference/helm.md", "# Helm rollback\n\nUndo.\n")
    lesson, section = ids(kb, "helm rollback")
    assert lesson == "x" and ids(kb, "helm rollback", budget=40) == []
    assert explained(kb, "helm rollback", budget=40)[section].startswith("a lesson did not fit")


def test_beside_the_very_failure_a_likeness_must_be_strong(taught):
    write(taught, "x", "Pods restart")
    assert explained(taught.kb, f"pods\n{ERROR}")["x"].startswith("below the floor of 1.00")
