"""After a call: the known fix for its error, and what it shows of the lessons."""

import pytest
from support.recalling import BAD, ERROR, GOOD, write

from memkb.env import journal


def test_a_known_error_gets_its_fix_also_behind_a_pipe_but_not_when_quoted(taught):
    assert taught.after("cat ci.log | tail", ERROR) == ""
    assert (
        taught.after("kubectl get pods --watchful", "error: unknown flag: --watchful", failed=True)
        == ""
    )
    assert GOOD in taught.after(f"{BAD} 2>&1 | tail", ERROR)


def test_a_known_error_of_a_failed_call_needs_no_error_word(shop):
    error = "helm: release is locked by another operation"
    shop.write(
        "kb/lessons/a.md",
        f"# Locked\n## Failed\n```\nhelm upgrade\n```\n## Error\n```\n{error}\n```\n",
    )
    shop.memkb("rebuild")
    assert "Locked" in shop.after("helm upgrade", error, failed=True)


def test_outcomes_verify_demote_and_disarm(taught):
    taught.denial(BAD)
    taught.after(GOOD, "NAME")
    assert (
        taught.json("stats")["outcomes"]["worked"] == 1
        and taught.json("show", taught.id)["verified"]
    )
    taught.denial(BAD, session="s2")
    taught.after(BAD, "NAME", session="s2")
    assert taught.denial(BAD, session="s3") == ""
    assert "in doubt" in taught.memkb("context", ERROR)
    assert taught.json("stats")["denied"] == 2


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        (f"{GOOD} -f nope.yaml", "kubectl: nope.yaml: No such file or directory", True),
        (f"{BAD} 2>&1 | wc -l", "2", False),
        (f"{BAD} > log 2>&1 &", "", False),
        (f"if [ -f x ]; then {BAD}; fi", "", False),
    ],
)
def test_an_ordinary_call_casts_no_doubt_on_a_lesson(taught, command, output, failed):
    for session in ("a", "b"):
        taught.after(command, output, failed=failed, session=session)
    assert GOOD in taught.denial(BAD)


def test_a_fix_that_fails_in_two_sessions_puts_its_lesson_in_doubt(taught):
    for session in "ab":
        assert not taught.json("show", taught.id)["doubt"]
        taught.after(GOOD, "error: unknown flag: --all-namespaces", failed=True, session=session)
    assert "its fix has failed" in taught.json("show", taught.id)["doubt"]


def test_a_users_rule_holds_though_its_call_works(shop):
    write(shop, "x", "Use pnpm", trigger={"program": "npm"}, correction=True)
    shop.after("npm install", "added 3 packages")
    assert "against a rule" in shop.denial("npm install", session="s2")


def test_a_call_that_never_ran_is_no_repeat(taught):
    def recurred():
        return [row for row in journal.read("outcomes") if row["outcome"] == "recurred"]

    taught.after(BAD, f"{taught.denial(BAD)}\n{ERROR}", failed=True)
    refusal = {"error_message": ERROR, "failure_type": "permission_denied"}
    taught.hook("postToolUseFailure", BAD, client="cursor", **refusal)
    assert not recurred()
    taught.after(BAD, ERROR, failed=True)
    assert recurred()
