"""Why a failure gives no lesson."""

import pytest
from support import transcripts as t
from support.rule_cases import REFUSALS, failed, looks, once, pair, twice, worked
from support.rules import EDIT, learn

from memkb.gate import REASONS


@pytest.mark.parametrize("reason", REASONS)
def test_refusals(reason):
    assert learn(REFUSALS[reason]).reasons == [reason]


def test_an_error_that_is_only_quoted_is_no_failure():
    log = "ci.log:4: bash: jq: command not found\nci.log:9: error: unknown flag: --all"
    assert learn([("grep -n : ci.log | tail", log, 0), t.PODS[1]]).verdicts == []


def test_after_three_wrong_forms_the_lesson_names_the_one_that_worked():
    flags = ("--all", "--every", "--global")
    wrong = [(f"kubectl get pods {flag}", f"error: unknown flag: {flag}", 1) for flag in flags]
    learned = learn([*wrong, t.PODS[1]])
    assert [call.text for call in learned.verdicts[0].sighting.failed] == [c[0] for c in wrong]
    assert learned.lesson.worked == t.PODS[1][0]


def test_a_flag_that_the_session_was_building_is_no_lesson():
    failed = ("./cli sync --fast", "error: unknown option '--fast'", 2)
    calls = [failed, ("./cli sync", "ok", 0), EDIT, ("./cli sync --fast", "ok", 0)]
    assert learn(calls).reasons == ["expected"]


WHY_A_FAILURE_TEACHES_NOTHING = {
    "a program that was built for the moment": (
        twice(failed("/tmp/x/tool --fast", "unknown flag: --fast")),
        ["expected", "expected"],
    ),
    "a printed file": (once(failed("cat notes.txt", "fatal: the moon is wrong")), ["probing"]),
    "a failure that says nothing wrong": (once(failed("ship up", "berth 4")), ["no_error"]),
    "a refused connection amid failing tests": (
        once(failed("pytest -q", "ConnectionRefusedError: Connection refused\n1 failed in 0.1s")),
        ["code_fix"],
    ),
    "an edit explains the success": (
        twice(failed("ship up", "error: the moon is wrong"), EDIT, worked("ship up --loud")),
        ["code_fix", "code_fix"],
    ),
    "an unexplained error and a distant retry": (
        twice(failed("ship up", "error: the moon is wrong"), *looks(4), worked("ship up --loud")),
        ["unresolved", "unresolved"],
    ),
    "a check whether a program is there": (
        twice(failed("python --version", "zsh: command not found: python")),
        ["expected", "expected"],
    ),
    "a timeout": (once(("ship up", "", 124), worked("ship up --loud")), ["transient"]),
    "a fix beyond the window": (
        once(failed("ship up --fast", "unknown flag: --fast"), *looks(30), worked("ship up")),
        ["unresolved"],
    ),
    "another agent's success": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("ship up", agent="helper")),
        ["unresolved"],
    ),
    "a flag that was being built, in two sessions": (
        twice(
            failed("./ship up --fast", "unknown flag: --fast"),
            worked("./ship up"),
            EDIT,
            worked("./ship up --fast"),
        ),
        ["expected", "expected"],
    ),
}


@pytest.mark.parametrize("case", WHY_A_FAILURE_TEACHES_NOTHING)
def test_why_a_failure_teaches_nothing(case):
    sessions, expected = WHY_A_FAILURE_TEACHES_NOTHING[case]
    learned = learn(*sessions)
    assert learned.told == expected


SIGHTINGS_OF_ONE_CAUSE_ARE_ONE_LESSON = {
    "a program that is missing under two wordings": (
        [
            [failed("tox -q", "bash: tox: command not found")],
            [failed("tox -e a", "zsh: command not found: tox")],
        ],
        ["tox is not available"],
    ),
    "a flag that two subcommands lack is two causes": (
        [
            [failed("ship up --fast", "unknown flag: --fast")],
            [failed("ship down --fast", "unknown flag: --fast")],
        ],
        ["unresolved", "unresolved"],
    ),
    "the missing program is made to work after a like one": (
        once(
            failed("fdx src --type f --hidden", "bash: fdx: command not found"),
            worked("lister --all src --type f --hidden"),
            worked("npx fdx src --type f --hidden"),
        ),
        ["fdx is not available; use npx fdx"],
    ),
    "a module that is missing in the project's own Python": (
        [pair(".venv/bin/python a.py", "No module named 'yaml'", "uv run python a.py")],
        ["a.py cannot find yaml; use uv run python"],
    ),
    "a further guess with another error": (
        once(
            failed("ship up --fast", "unknown flag: --fast"),
            failed("ship up --quick", "unknown flag: --quick"),
            worked("ship up"),
        )
        * 2,
        ["ship up has no --fast; leave it out"],
    ),
}


@pytest.mark.parametrize("case", SIGHTINGS_OF_ONE_CAUSE_ARE_ONE_LESSON)
def test_sightings_of_one_cause_are_one_lesson(case):
    sessions, expected = SIGHTINGS_OF_ONE_CAUSE_ARE_ONE_LESSON[case]
    learned = learn(*sessions)
    assert learned.told == expected


EXPLAIN_NAMES_THE_RULE = {
    "a lesson": (
        once(failed("ship up --fast", "unknown flag: --fast"), worked("ship up")),
        ["culprit"],
    ),
    "a cause with no fix": (
        twice(failed("ship up --fast", "unknown flag: --fast")),
        ["missing-flag", "missing-flag"],
    ),
    "a well-known error that waits": (
        once(failed("git pull", "fatal: Need to specify how to reconcile divergent branches.")),
        ["git-diverged"],
    ),
    "a fix that waits": (
        once(failed("ship up --dri", "unknown flag: --dri"), worked("ship up --dir")),
        ["culprit"],
    ),
}


@pytest.mark.parametrize("case", EXPLAIN_NAMES_THE_RULE)
def test_explain_names_the_rule(case):
    sessions, expected = EXPLAIN_NAMES_THE_RULE[case]
    learned = learn(*sessions)
    assert [each.rule for each in learned.verdicts] == expected


THE_KEY_OF_A_CAUSE = {
    "a missing program": (
        once(failed("tox -q", "bash: tox: command not found")),
        [("program", "", "tox")],
    ),
    "a wrong folder": (
        once(failed("cargo build", "error: could not find `Cargo.toml` in `/x`")),
        [("directory", "", "cargo")],
    ),
    "a missing module": (
        once(failed("./ci.sh", "No module named 'yaml'")),
        [("dependency", "", "yaml")],
    ),
    "a failure that an edit has cured has none": (
        once(failed("ship up", "error: the moon is wrong"), EDIT, worked("ship up")),
        [()],
    ),
    "a slip of the shell's syntax has none": (
        once(failed("echo 'a", "bash: unexpected EOF while looking for matching `''")),
        [()],
    ),
    "failing code beside the main error adds none": (
        once(failed("./ci.sh", "No module named 'yaml'\nFound 1 error.")),
        [("dependency", "", "yaml")],
    ),
}


@pytest.mark.parametrize("case", THE_KEY_OF_A_CAUSE)
def test_the_key_of_a_cause(case):
    sessions, expected = THE_KEY_OF_A_CAUSE[case]
    learned = learn(*sessions)
    assert [each.sighting.key for each in learned.verdicts if each.sighting] == expected
