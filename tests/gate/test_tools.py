"""Failures of tools other than the shell."""

import pytest
from support.rule_cases import failed, once, twice, worked
from support.rules import learn, stops

ISSUE = "mcp__tracker__create_issue"


PARAMETERS = {
    "dropped-parameter": (
        {"note": "x"},
        "MCP error -32602: Invalid params",
        {},
        "Leave out `note`.",
    ),
    "renamed-parameter": (
        {"team": "web"},
        "Unknown parameter 'team'",
        {"team_id": "web"},
        "Use `team_id` instead of `team`.",
    ),
    "added-parameter": ({}, "Invalid input: 'team' is required", {"team": "web"}, "Add `team`."),
    "changed-parameter": (
        {"due": "[1, 2]"},
        "Validation failed: `due` is expected as number",
        {"due": 1},
        "Set `due` to a single number.",
    ),
}


@pytest.mark.parametrize("rule", PARAMETERS)
def test_a_tool_s_parameter(rule):
    was, error, now, tip = PARAMETERS[rule]
    failed, worked = ((ISSUE, {"title": "A cart"} | each) for each in (was, now))
    lesson = learn([(failed, error, 1), (worked, "made", 0)]).lesson
    assert (lesson.rule, lesson.tip) == (rule, tip)
    assert stops(lesson, (ISSUE, {"title": "Tax"} | was)) and not stops(lesson, worked)
    other = (ISSUE, {"title": "Tax"} | now)
    assert learn([(failed, "The service has failed", 1), (other, "made", 0)]).lessons == []


def test_a_tool_s_limit_stops_every_value_beyond_it():
    calls = [
        (("wait", {"timeout_ms": 500}), "timeout_ms must be at least 10000", 1),
        (("wait", {"timeout_ms": 30000}), "done", 0),
    ]
    lesson = learn(calls).lesson
    assert lesson.tip.startswith("Set `timeout_ms` to 10000 or more.")
    assert stops(lesson, ("wait", {"timeout_ms": 9999}))
    assert not stops(lesson, ("wait", {"timeout_ms": 10000}))


def test_a_slip_with_one_of_the_client_s_own_tools_waits():
    error = "InputValidationError: An unexpected parameter `-l` was provided"
    calls = [
        (("Grep", {"pattern": "a", "-l": True}), error, 1),
        (("Grep", {"pattern": "a"}), "a", 0),
    ]
    assert learn(calls).lessons == [] and learn(calls, calls).lesson.tip == "Leave out `-l`."


def test_a_server_that_needs_an_earlier_call():
    find = ("mcp__code__find_symbol", {"name": "Cart"})
    failed = (find, "Error: No active project. Ask the user to provide one.", 1)
    lesson = learn(
        [failed, (("mcp__code__activate_project", {}), "ok", 0), (find, "Cart", 0)]
    ).lesson
    assert lesson.tip == "First run `mcp__code__activate_project`." and lesson.trigger is None
    assert (
        learn([failed, (("mcp__code__list_notes", {}), "ok", 0), (find, "Cart", 0)]).lessons == []
    )


WHAT_A_RETRY_OF_A_TOOL_SHOWS = {
    "a key that is only a word of the sentence": (
        once(
            failed(("mcp__shop__find", {"name": "a", "q": "b"}), "the name server is down"),
            worked(("mcp__shop__find", {"q": "b"})),
        ),
        ["unresolved"],
    ),
    "an error of code that the tool ran": (
        once(
            failed(
                ("mcp__shop__run", {"code": "x", "max_wait": 5}),
                "Exit code 1: max_wait is undefined",
            ),
            worked(("mcp__shop__run", {"code": "x"})),
        ),
        ["unresolved"],
    ),
    "a value that may be a passing one": (
        once(
            failed(("mcp__shop__find", {"shelf": "top"}), "shelf 'top' is busy"),
            worked(("mcp__shop__find", {"shelf": "low"})),
        ),
        ["unresolved"],
    ),
    "the same in two sessions": (
        twice(
            failed(("mcp__shop__find", {"shelf": "top"}), "shelf 'top' is busy"),
            worked(("mcp__shop__find", {"shelf": "low"})),
        ),
        [
            (
                "Set `shelf` to something other than `top`.",
                {"tool": "mcp__shop__find", "matches": '"shelf": "top"'},
            )
        ],
    ),
    "a value that becomes null": (
        once(
            failed(("mcp__shop__find", {"max_age": 5}), "max_age is wrong"),
            worked(("mcp__shop__find", {"max_age": None})),
        ),
        ["unresolved"],
    ),
    "a long value is in no trigger": (
        once(
            failed(("mcp__shop__find", {"sort_by": "the newest of all"}), "sort_by is wrong"),
            worked(("mcp__shop__find", {"sort_by": "age"})),
        ),
        ["unresolved"],
    ),
    "a parameter that has worked before": (
        [
            [worked(("mcp__shop__find", {"max_age": 5}))] * 2,
            [
                failed(("mcp__shop__find", {"max_age": 5}), "max_age is wrong"),
                worked(("mcp__shop__find", {"q": "a"})),
            ],
        ],
        ["unresolved"],
    ),
    "another server's call in between": (
        once(
            failed(("mcp__shop__find", {"q": "a"}), "no project is active"),
            worked(("mcp__other__open_project", {"a": 1})),
            worked(("mcp__shop__find", {"q": "a"})),
        ),
        ["unresolved"],
    ),
    "one earlier call for two tools": (
        [
            [
                failed(("mcp__shop__find", {"q": "a"}), "no project is active"),
                worked(("mcp__shop__open_project", {"a": 1})),
                worked(("mcp__shop__find", {"q": "a"})),
            ],
            [
                failed(("mcp__shop__list", {"q": "a"}), "no project is active"),
                worked(("mcp__shop__open_project", {"a": 1})),
                worked(("mcp__shop__list", {"q": "a"})),
            ],
        ],
        [("First run `mcp__shop__open_project`.", None)],
    ),
    "a rule in a tool's error": (
        twice(failed(("mcp__shop__send", {"channel": "all"}), "You must not post to 'all'.")),
        [
            (
                "Its refusal reads: “You must not post to 'all'.”",
                {"tool": "mcp__shop__send", "matches": '"channel": "all"'},
            )
        ],
    ),
}


@pytest.mark.parametrize("case", WHAT_A_RETRY_OF_A_TOOL_SHOWS)
def test_what_a_retry_of_a_tool_shows(case):
    sessions, expected = WHAT_A_RETRY_OF_A_TOOL_SHOWS[case]
    learned = learn(*sessions)
    assert [(each.tip, each.trigger) for each in learned.lessons] + learned.reasons == expected
