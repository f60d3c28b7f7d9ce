"""The title and the tip that each sort of finding gets."""

import pytest
from support.rule_cases import failed, once, twice, worked
from support.rules import learn

THE_WORDS_OF_A_LESSON = {
    "a program that is missing": (
        twice(failed("tox -q", "bash: tox: command not found")),
        [
            (
                "tox is not available",
                "`tox` is not installed: do the job another way, or ask the user to install it.",
            )
        ],
    ),
    "a task that is missing": (
        twice(failed("make lint", "make: *** No rule to make target 'lint'.  Stop.")),
        [
            (
                "make has no lint command",
                "Look up the tasks that make has here, or run the tool behind `lint` directly.",
            )
        ],
    ),
    "a field that is missing": (
        once(
            failed("gh pr view 1 --json title,state2", 'Unknown JSON field: "state2"'),
            worked("gh pr view 1 --json title"),
        ),
        [("gh pr view has no field state2; leave it out", "Leave out `state2`.")],
    ),
    "a program on the PATH that is the wrong one": (
        twice(failed("pack out", "error: the moon is wrong"), worked("./bin/pack out")),
        [
            (
                "The pack on the PATH does not work here; use ./bin/pack",
                "Use `./bin/pack` instead of `pack`.",
            )
        ],
    ),
    "a way to start it that fails": (
        twice(failed("npx jest", "error: the moon is wrong"), worked("bunx jest")),
        [
            (
                "jest fails when it is started as npx jest; use bunx jest",
                "Use `bunx jest` instead of `npx jest`.",
            )
        ],
    ),
    "a flag that nothing explains": (
        twice(failed("pack out --zstd", "error: the moon is wrong"), worked("pack out")),
        [("pack out fails with --zstd; leave it out", "Leave out `--zstd`.")],
    ),
    "a step that must come first": (
        once(
            failed("pack out", "error: the moon is wrong"), worked("make setup"), worked("pack out")
        ),
        [
            (
                "pack out can fail until another step has run; first run make setup",
                "First run `make setup`.",
            )
        ],
    ),
    "a long step stays out of the title": (
        once(
            failed("./ci.sh", "No module named 'yaml'"),
            worked("pip install pyyaml ruamel.yaml strictyaml yamllint oyaml"),
            worked("./ci.sh"),
        ),
        [
            (
                "ci.sh cannot find yaml",
                "First run `pip install pyyaml ruamel.yaml strictyaml yamllint oyaml`.",
            )
        ],
    ),
    "a flag that a script needs": (
        once(failed("./ci.sh", "unknown flag: --fast"), worked("./ci.sh --slow")),
        [("ci.sh sometimes needs --slow", "Add `--slow`.")],
    ),
}


@pytest.mark.parametrize("case", THE_WORDS_OF_A_LESSON)
def test_the_words_of_a_lesson(case):
    sessions, expected = THE_WORDS_OF_A_LESSON[case]
    learned = learn(*sessions)
    assert [(each.title, each.tip) for each in learned.lessons] == expected


THE_PATTERN_BY_WHICH_A_LESSON_KNOWS_ITS_ERROR = {
    "an earlier call": (
        once(
            failed(("mcp__shop__find", {"q": "a"}), "no project is active yet"),
            worked(("mcp__shop__open_project", {"a": 1})),
            worked(("mcp__shop__find", {"q": "a"})),
        ),
        [
            (
                "mcp__shop__find depends on an earlier call; first run mcp__shop__open_project",
                "no project is active yet",
            )
        ],
    ),
    "an error too short to know it by": (
        once(
            failed(("mcp__shop__find", {"q": "a"}), "no project"),
            worked(("mcp__shop__open_project", {"a": 1})),
            worked(("mcp__shop__find", {"q": "a"})),
        ),
        [("mcp__shop__find depends on an earlier call; first run mcp__shop__open_project", "")],
    ),
    "a value": (
        twice(
            failed(("mcp__shop__find", {"shelf": "top"}), "shelf 'top' is busy"),
            worked(("mcp__shop__find", {"shelf": "low"})),
        ),
        [("mcp__shop__find refuses some values of shelf", "")],
    ),
}


@pytest.mark.parametrize("case", THE_PATTERN_BY_WHICH_A_LESSON_KNOWS_ITS_ERROR)
def test_the_pattern_by_which_a_lesson_knows_its_error(case):
    sessions, expected = THE_PATTERN_BY_WHICH_A_LESSON_KNOWS_ITS_ERROR[case]
    learned = learn(*sessions)
    assert [(each.title, each.error_pattern) for each in learned.lessons] == expected
