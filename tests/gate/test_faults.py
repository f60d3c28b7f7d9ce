"""Which step and which word an error is about."""

import pytest
from support import transcripts as t
from support.rule_cases import failed, once, pair, twice, worked
from support.rules import WINDOWS, learn, stops


def test_a_proxy_is_seen_through_both_ways():
    proxied = [(f"shim {command}", output, code) for command, output, code in t.PODS]
    assert stops(learn(t.PODS).lesson, "shim kubectl get pods --all")
    assert stops(learn(proxied).lesson, "kubectl get pods --all")
    assert not stops(learn(t.PODS).lesson, "echo kubectl get pods --all")


def test_a_wrapper_is_blamed_for_its_own_error():
    error = "error: unexpected argument '-C' found\n\nUsage: shim git status [ARGS]"
    lesson = learn(pair("shim git status -C web", error, "git -C web status")).lesson
    assert lesson.title.startswith("shim git status has no -C")
    assert not stops(lesson, "git status -C web")


@pytest.mark.parametrize("wrap", ["ssh -p 2 dev@{} '{}'", "docker exec -u app {} sh -c '{}'"])
def test_a_failure_on_another_host_is_stopped_there_alone(wrap):
    error = "sh: 1: pytest: not found"
    calls = pair(wrap.format("web", "pytest -q"), error, wrap.format("web", "uv run pytest -q"))
    lesson = learn(calls).lesson
    assert lesson.title == "Inside web, pytest is not available; use uv run pytest"
    assert stops(lesson, wrap.format("web", "cd app && pytest tests"))
    assert not stops(lesson, wrap.format("db", "pytest")) and not stops(lesson, "pytest")
    assert not stops(lesson, wrap.format("web", "uv run pytest"))


def test_an_error_that_powershell_frames_is_found_though_it_exits_with_0():
    framed = (
        "head: \nLine |\n   2 |  git log | head -5\n     |            ~~~~\n"
        "     | The term 'head' is not recognized as a name of a cmdlet,\n     | function or program."
    )
    calls = pair("git log | head -5", framed, "git log | Select-Object -First 5", status=0)
    lesson = learn(calls, root=WINDOWS, shell="powershell").lesson
    assert lesson.rule == "powershell-unix" and lesson.worked == calls[-1][0]


def test_another_host_s_missing_python_is_no_fact_about_this_machine():
    error = "bash: line 1: python: command not found"
    learned = learn(pair("ssh web 'python a.py'", error, "ssh web 'python3 a.py'"))
    assert not learned.findings[0].is_of_machine and stops(learned.lesson, "ssh web 'python b.py'")


WHAT_AN_ERROR_IS_ABOUT = {
    "a task runner's missing command is a task": (
        twice(failed("pnpm lint", 'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "lint" not found')),
        ["pnpm has no lint command"],
    ),
    "a flag is named without its dashes": (
        once(
            failed("git branch --current", "error: unknown option `current'"),
            worked("git branch --show-current"),
        ),
        ["git branch has no --current; use --show-current"],
    ),
    "a missing module is the program of -m": (
        once(
            failed("python3 -m flake8 src", "python3: No module named flake8"),
            worked("ruff check src"),
        ),
        ["python3 has no flake8 module; use ruff check src"],
    ),
    "a script lacks a program": (
        once(
            failed("./ci.sh", "./ci.sh: line 3: jq: command not found"),
            worked("brew install jq"),
            worked("./ci.sh"),
        ),
        ["ci.sh cannot find jq; first run brew install jq"],
    ),
    "a listing quotes another command's error": (
        twice(failed("ls build", "ls: fatal\nunknown flag: --fast")),
        ["probing", "probing"],
    ),
    "an empty call": (once(failed(" ", "error: nothing to run")), []),
}


@pytest.mark.parametrize("case", WHAT_AN_ERROR_IS_ABOUT)
def test_what_an_error_is_about(case):
    sessions, expected = WHAT_AN_ERROR_IS_ABOUT[case]
    learned = learn(*sessions)
    assert learned.told == expected
