"""A refusal teaches its rule, and never a way round it."""

import pytest
from support.rule_cases import failed, once, twice, worked
from support.rules import learn, stops


def test_a_refusal_teaches_the_rule_and_never_the_way_round():
    denied = ("git merge main", "Hook PreToolUse:Bash denied this tool", None)
    lesson = learn([denied, ("git -C . merge main", "Merged", 0)]).lesson
    assert lesson.title == "A hook or a policy here refuses git merge" and "-C" not in lesson.text
    assert stops(lesson, "git merge dev") and not stops(lesson, "git status")


def test_a_bare_refusal_of_several_commands_waits():
    denied = ("npm test && git push", "Hook PreToolUse:Bash denied this tool", None)
    assert learn([denied]).reasons == ["waiting"]


def test_a_refusal_that_names_the_allowed_tool_gives_it():
    said = "PreToolUse:Bash hook error: [guard.sh]: curl is blocked. Use fetch_page instead."
    calls = [("curl -s x.test", said, None), (("mcp__web__fetch_page", {"url": "x"}), "page", 0)]
    lesson = learn(calls).lesson
    assert lesson.title == "A hook or a policy here refuses curl"
    assert lesson.tip.startswith("Use `mcp__web__fetch_page` instead.")
    assert stops(lesson, "sleep 1; curl y.test")


def test_a_refusal_that_depends_on_what_was_written_is_left_to_the_backlog():
    said = "PreToolUse:Write hook error: [check.py]: Notes must start with front matter."
    calls = [(("Write", {"file_path": "a.md"}), said, 1), (("Write", {"file_path": "a.md"}), "", 0)]
    assert learn(calls, calls).lessons == []


@pytest.mark.parametrize(
    ("failed", "rule", "other", "good"),
    [
        ("rm -rf build", "rm -rf is not allowed here", "rm -rf dist", "rm build"),
        ("cat .env", "Reading .env is forbidden", "cat -n .env", "cat a.txt"),
        ("git merge main", "git merge is blocked, so rebase", "git merge dev", "git status"),
    ],
)
def test_a_hook_s_rule_stops_what_it_names(failed, rule, other, good):
    evasion = (failed.replace(" ", " -C . ", 1) if "git" in failed else "ls", "", 0)
    lesson = learn([(failed, f"PreToolUse:Bash hook error: [a.sh]: {rule}", None), evasion]).lesson
    assert stops(lesson, other) and not stops(lesson, good)


WHAT_A_REFUSAL_SAYS = {
    "only its first whole sentences are quoted": (
        once(
            (
                "npm install",
                "PreToolUse:Bash hook error: Use pnpm, never npm. "
                + "It is "
                + "very " * 60
                + "slow.",
                None,
            )
        ),
        ["Its refusal reads: “Use pnpm, never npm.”"],
    ),
    "a tool that it does not name is no allowed way": (
        twice(
            ("curl a.example", "PreToolUse:Bash hook error: Never use curl here.", None),
            worked(("mcp__web__fetch_page", {"url": "a"})),
        ),
        ["Its refusal reads: “Never use curl here.”"],
    ),
    "the tool that it names": (
        twice(
            ("curl a.example", "PreToolUse:Bash hook error: Use fetch_page, never curl.", None),
            worked(("mcp__web__fetch_page", {"url": "a"})),
        ),
        ["Use `mcp__web__fetch_page` instead."],
    ),
    "the named tool fails too": (
        twice(
            ("curl a.example", "PreToolUse:Bash hook error: Use fetch_page, never curl.", None),
            (("mcp__web__fetch_page", {"url": "a"}), "", None),
        ),
        ["Its refusal reads: “Use fetch_page, never curl.”"],
    ),
    "a command that prints a short rule": (
        once(failed("npm install", "Blocked: you must use pnpm and not npm here.")),
        ["Its refusal reads: “you must use pnpm and not npm here.”"],
    ),
    "a bare denial of what mostly works": (
        [[worked("git push")] * 3, [("git push", "Hook PreToolUse:Bash denied this tool", None)]],
        ["waiting"],
    ),
}


@pytest.mark.parametrize("case", WHAT_A_REFUSAL_SAYS)
def test_what_a_refusal_says(case):
    sessions, expected = WHAT_A_REFUSAL_SAYS[case]
    learned = learn(*sessions)
    assert [each.tip for each in learned.lessons] + learned.reasons == expected
