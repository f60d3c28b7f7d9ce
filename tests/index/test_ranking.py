"""A confidence means the same in a base of any size, and for a query of any length."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.recalling import ids, write

pytestmark = pytest.mark.usefixtures("back_end")


@pytest.mark.parametrize("filler", [0, 300])
def test_the_floor_holds_in_a_small_and_a_large_base(stocked, shop, filler):
    rng = random.Random(1)
    common = (
        "build error test file worker connection fails config cache module version deploy".split()
    )
    for n in range(filler):
        words = [
            *rng.sample(common, 5),
            *("".join(rng.choices("bcdfgklmnprst", k=7)) for _ in range(12)),
        ]
        write(shop, f"f{n}", " ".join(words[3:8]), " ".join(words))
    assert ids(stocked, "gunicorn workers exhaust the postgres connection pool") == ["pool"]
    for unrelated in (
        "fix the error",
        "add a worker that sends birthday mail",
        "error: the build failed",
        "rename the base class",
    ):
        assert ids(stocked, unrelated) == []


def test_a_plan_that_expects_no_errors_is_no_pasted_error(kb, shop):
    commands = {"failed": "bun run test --ci", "worked": "bun run test"}
    write(shop, "x", "bun has no --ci", error="error: bad flag", **commands)
    plan = "Add a welcome banner\nShow the avatar\nTranslate its caption\nbun run test: "
    assert ids(kb, plan + "no errors") == []
    assert ids(kb, plan + "2 errors") == ["x"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.text("*?:()[]{}^~\"'\\ ANDORx-\x00\ud800", max_size=30))
def test_no_query_is_syntax(stocked, text):
    assert ids(stocked, text) == [] and stocked.search(f"{text} zebra")["hits"] == []
    hits = stocked.search(f"gunicorn {text} postgres")["hits"]
    assert [hit["id"] for hit in hits] == ["pool"]


def test_the_lessons_of_other_projects_change_no_score(stocked, shop):
    [before] = stocked.context("postgres gunicorn")["items"]
    for n in range(12):
        write(shop, f"far{n}", "Postgres under gunicorn", scope="repo", key="github.com/acme/other")
    assert stocked.context("postgres gunicorn")["items"] == [before]


def test_what_ten_lessons_say_alike_counts_for_half(kb, shop):
    for n in range(9):
        write(shop, f"a{n}", "Bazel sandbox leaks")
    among_nine = kb.search("bazel sandbox")["hits"][0]["score"]
    write(shop, "a9", "Bazel sandbox leaks")
    assert kb.search("bazel sandbox")["hits"][0]["score"] == pytest.approx(among_nine / 2, rel=0.1)
