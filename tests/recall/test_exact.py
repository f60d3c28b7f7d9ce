"""A lesson whose very error or command is in the query comes first."""

import pytest
from support.recalling import write

pytestmark = pytest.mark.usefixtures("back_end")


def exact(kb, text):
    return [item["id"] for item in kb.context(text)["items"] if item["tier"] == 1]


def test_an_exact_error_or_a_trigger_is_tier_one(taught):
    for text in (
        "\x1b[31merror: unknown flag: --all\x1b[0m",
        "I will run `kubectl get svc --all` next",
    ):
        assert [
            (item["id"], item["tier"]) for item in taught.json("context", "-", stdin=text)["items"]
        ] == [(taught.id, 1)]


def test_an_error_that_many_tools_print_needs_its_tool_named(kb, shop):
    write(shop, "x", "Log in first", failed="helm push chart", error="error: access not allowed")
    assert exact(kb, "error: access not allowed") == []
    assert exact(kb, "$ helm push\nerror: access not allowed") == ["x"]


def test_a_trigger_that_needs_a_real_call_is_not_held_against_a_query(kb, shop):
    write(shop, "anywhere", "One", trigger={"program": "bazel", "args": ["clean"]})
    write(
        shop, "if-missing", "Two", trigger={"program": "bazel", "args": ["clean"], "missing": True}
    )
    assert exact(kb, "$ bazel clean") == ["anywhere"]


def test_a_rejected_lesson_is_no_match(kb, shop):
    path = write(shop, "x", "Log in first", failed="helm push", error="helm: chart is sealed")
    assert exact(kb, "helm: chart is sealed") == ["x"]
    shop.write("kb/rejected/x.md", path.read_text())
    path.unlink()
    assert exact(kb, "helm: chart is sealed") == []
