"""A refusal teaches its rule, and never a way round it."""

import pytest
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
