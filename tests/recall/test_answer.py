"""What an agent is given for a long log, a crowd of lessons, and a lesson with a successor."""

import pytest
from support.recalling import ERROR, explained, ids, write

from memkb import KnowledgeBase
from memkb.env import journal

pytestmark = pytest.mark.usefixtures("back_end")


def test_an_error_is_found_in_the_middle_of_a_megabyte_of_log(stocked):
    noise = "".join(
        f"10:00:{n % 60:02} INFO fetched chunk {n} from mirror\n" for n in range(12_000)
    )
    assert ids(
        stocked, f"{noise}psql: FATAL: remaining connection slots are reserved for admins\n{noise}"
    ) == ["pool"]


@pytest.mark.parametrize("has_section", [True, False])
@pytest.mark.parametrize(
    "error",
    [
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        "sqlite3.OperationalError: database is locked",
        "Error: context deadline exceeded",
    ],
)
def test_of_thirty_lessons_with_one_error_the_best_is_given(kb, shop, error, has_section):
    where = {"error": error} if has_section else {"text": f"It says:\n\n{error}"}
    for n in range(28):
        write(shop, f"a{n}", f"Job {n} needs a retry", **where)
    write(shop, "often", "Job 28 needs a retry", seen=9, **where)
    write(shop, "worker", "Celery needs a retry", **where)
    assert ids(kb, error) == ["often"]
    assert ids(kb, f"from celery:\n{error}")[0] == "worker"


def test_of_exact_matches_the_one_that_fits_the_prompt_is_first(kb, shop):
    error = "fatal: refusing to merge unrelated histories in a shallow clone"
    for n in range(29):
        write(shop, f"a{n}", f"Job {n} needs more depth", error=error)
    write(shop, "z", "Jenkins needs more depth", error=error)
    assert ids(kb, f"on jenkins:\n{error}")[0] == "z"


def test_the_agent_is_detected_and_explain_gives_reasons(shop):
    write(shop, "x", "Helm rollback hangs on webhooks", scope="agent", key="claude-code")
    write(shop, "y", "Helm rollback hangs for ever", platform="windows")
    write(shop, "z", "Helm charts need a version")
    said = shop.memkb("context", "--explain", "helm rollback hangs", CLAUDECODE="1")
    assert "returned tier 2" in said and "it is for windows" in said and "below the floor" in said


def test_what_memkb_has_said_is_no_query(stocked):
    answer = stocked.context("postgres gunicorn")["text"]
    assert "Postgres connections" in answer and ids(stocked, answer) == []


def test_a_superseded_lesson_gives_way_only_to_a_successor_that_applies(kb, shop):
    write(shop, "old", "Helm rollback hangs")
    write(shop, "new", "Helm rollback hangs", supersedes=["old"], platform="macos")
    assert ids(kb, "helm rollback") == ["old"]
    assert ids(kb, "helm rollback", platform="macos") == ["new"]


def test_another_projects_lesson_is_not_even_explained(taught):
    assert taught.id in explained(taught.kb, ERROR)
    assert explained(KnowledgeBase(cwd=taught.path, project="other"), ERROR) == {}


def test_outcomes_scale_a_score(kb, shop):
    for name in "ab":
        write(shop, name, "Bazel sandbox leaks")
    assert ids(kb, "bazel sandbox") == ["a", "b"]
    journal.note("outcomes", lesson="b", outcome="useful")
    assert ids(kb, "bazel sandbox") == ["b", "a"]
