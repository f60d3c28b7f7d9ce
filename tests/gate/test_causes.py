"""How many sessions a lesson takes, and what they must agree on."""

import pytest
from support import transcripts as t
from support.rule_cases import REFUSALS, cured, pair
from support.rules import instead, learn, stops


def test_a_change_that_nothing_ties_to_the_error_needs_the_same_one_in_a_second_session():
    other = pair("ship up --fast --loud", "error: it went wrong", "ship up --fast")
    assert learn(REFUSALS["waiting"], other).lessons == []
    lesson = learn(REFUSALS["waiting"], REFUSALS["waiting"]).lesson
    assert lesson.tip == "Leave out `--fast`." and stops(lesson, "ship up --fast")


@pytest.mark.parametrize(
    ("failed", "error", "worked", "title"),
    [
        (
            "gh issue list --labels bug",
            "unknown flag: --labels",
            "gh issue list --label bug",
            "gh issue list has no --labels; use --label",
        ),
        (
            "npm run tests",
            'Missing script: "tests"',
            "npm run test",
            "npm run has no tests command; use test",
        ),
    ],
)
def test_a_slip_is_learned_once_it_recurs(failed, error, worked, title):
    assert learn(pair(failed, error, worked)).reasons == ["typo"]
    assert learn(pair(failed, error, worked), [(failed, error, 1)]).lesson.title == title


def test_the_advice_is_the_change_that_most_sessions_agree_on():
    dropped = [t.DIFF[0], ("gh pr diff 12", "diff", 0)]
    assert learn(dropped, t.DIFF, t.DIFF).lesson.tip == "Use `--name-only` instead of `--stat`."
    assert learn(dropped, dropped, t.DIFF).lesson.tip == "Leave out `--stat`."


def test_one_step_that_cures_several_errors_is_one_lesson():
    lesson = learn(
        cured("pnpm lint", "sh: eslint: command not found", "pnpm install"),
        cured("pnpm build", "sh: tsc: command not found", "pnpm install"),
    ).lesson
    assert lesson.error_pattern == "sh: eslint: command not found|sh: tsc: command not found"


def test_a_transient_error_needs_a_second_session_with_the_remedy():
    calls = cured("make db", "Error: database is locked", "pkill -f worker.js")
    assert learn(calls).reasons == ["transient"]
    assert learn(calls, calls).lesson.tip == "First run `pkill -f worker.js`."


@pytest.mark.parametrize(
    ("failed", "error", "title"),
    [
        ("psql -l", "zsh: command not found: psql", "psql is not available"),
        ("bd list --short", "unknown flag: --short", "bd list has no --short"),
        (
            "pnpm --filter web check",
            'None of the selected packages has a "check" script',
            "pnpm --filter web has no check command",
        ),
        (
            ("Skill", {"skill": "commit"}),
            "Unknown skill: commit",
            "Skill knows no skill named commit",
        ),
    ],
)
def test_what_is_not_there_needs_no_fix_once_two_sessions_miss_it(failed, error, title):
    assert learn([(failed, error, 1)]).lessons == []
    lesson = learn([(failed, error, 1)], [(failed, error, 1)]).lesson
    assert lesson.title == title and stops(lesson, failed)


def test_a_program_that_is_only_off_the_path_is_a_fact_about_the_machine():
    learned = learn(pair("gh pr list", "zsh: command not found: gh", "/opt/bin/gh pr list"))
    assert learned.findings[0].is_of_machine


def test_another_package_manager_is_the_project_s_choice_and_takes_other_arguments():
    learned = learn(pair("pnpm install", "zsh: command not found: pnpm", "npm install"))
    assert not learned.findings[0].is_of_machine and not instead(learned.lesson, "pnpm dlx y")


def test_the_project_s_python_is_one_lesson_for_all_the_packages_that_another_lacks():
    lesson = learn(
        pair(
            "python3 -m pytest",
            "/usr/bin/python3: No module named pytest",
            "uv run python3 -m pytest",
        ),
        [("python3 -c 'import json, yaml'", "ModuleNotFoundError: No module named 'yaml'", 1)],
    ).lesson
    assert lesson.title == "python3 does not have the project's packages; use uv run python3"
    assert instead(lesson, "cd a && python3 -m pytest -x") == "cd a && uv run python3 -m pytest -x"
    assert stops(lesson, "python3 -c '\nfrom yaml import load'")
    assert not stops(lesson, "python3 -c 'import json'") and not stops(
        lesson, "uv run python3 -m pytest"
    )
