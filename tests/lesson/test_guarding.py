"""From a trigger in a lesson to a call that a hook denies."""

import json

import pytest
from support.actions import PATCH

from memkb import MemkbError, hooks
from memkb.lesson import trigger
from memkb.lesson.action import Action

SLOW = "^(a|aa)+$"
VENDOR = {"tool": "edit", "paths": ["vendor"]}


def guarded(shop, form, extra=""):
    shop.write(
        "kb/lessons/rule.md",
        f"---\ntitle: Mind the rule\ntrigger: {json.dumps(form)}\n---\n{extra}",
    )
    shop.kb.rebuild()
    return shop


def test_a_pattern_past_its_deadline_lets_the_call_pass_and_fails_check(shop):
    line = "a" * 60 + "!"
    guarded(shop, {"matches": SLOW}, f"## Failed\n```sh\n{line}\n```\n")
    assert not trigger.fits({"matches": SLOW}, Action(line))
    assert shop.denial("aaaa") and not shop.denial(line, session="other")
    assert ["too slow" in each["message"] for each in shop.kb.check()["problems"]] == [True]


def test_a_trigger_for_one_shell_is_silent_under_another(shop):
    guarded(shop, {"marks": ["literal-glob"], "shell": "zsh"})
    line = "grep -r x --include=*.py ."
    assert not shop.denial(line, env={"SHELL": "/bin/bash"})
    assert shop.denial(line, env={"SHELL": "/usr/bin/zsh"})


EDITS = {
    "claude-code": {
        "hook_event_name": "PreToolUse",
        "tool_name": "Edit",
        "tool_input": {"file_path": "vendor/x"},
    },
    "codex": {
        "hook_event_name": "PreToolUse",
        "tool_name": "apply_patch",
        "tool_input": {"command": PATCH},
    },
    "copilot": {"event": "preToolUse", "toolName": "edit", "toolArgs": '{"path": "vendor/x"}'},
    "cursor": {
        "hook_event_name": "preToolUse",
        "tool_name": "Write",
        "tool_input": {"file_path": "vendor/x"},
    },
    "gemini": {
        "hook_event_name": "BeforeTool",
        "tool_name": "replace",
        "tool_input": {"file_path": "vendor/x"},
    },
    "pi": {"event": "before", "tool_name": "edit", "tool_input": {"path": "vendor/x"}},
    "opencode": {"event": "before", "tool_name": "write", "tool_input": {"filePath": "vendor/x"}},
}


def test_every_client_is_denied_an_edit_once(shop):
    guarded(shop, VENDOR)
    for client, edit in EDITS.items():
        payload = json.dumps(edit | {"cwd": str(shop.path), "session_id": client}).encode()
        with shop.entered():
            elsewhere = hooks.respond(client, "", payload.replace(b"vendor", b"src"))
            first = hooks.respond(client, "", payload)
            second = hooks.respond(client, "", payload)
        assert "deny" in first and "Mind the rule" in first, client
        assert elsewhere == second == ("{}" if client == "cursor" else ""), client


def test_a_correction_guards_once_approved_though_its_call_works(shop):
    shop.live([("git push origin main", "done", 0)])
    form = "{program: git, args: [push], has: [main]}"
    said = shop.memkb(
        "add", "--title", "Don't push to main; open a pull request", "--trigger", form
    )
    assert "0 failed calls and 1 that worked" in said and not shop.denial("git push origin main")
    shop.memkb("approve", "--all")
    assert shop.kb.check()["problems"] == []
    assert "against a rule" in shop.denial("git push origin main")
    shop.after("git push origin main", "done")
    assert "open a pull request" in shop.denial("git push -u origin main", session="next")
    assert not shop.denial("git push origin topic", session="third")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trigger": "{program: "}, "The trigger cannot be read"),
        ({"trigger": {"program": "git"}, "failed": "make"}, "does not fit its own failed command"),
        ({"trigger": {"matches": "ghp_" + "a" * 30}}, "looks like a secret"),
    ],
)
def test_add_refuses_a_trigger_that_cannot_serve(shop, fields, message):
    with pytest.raises(MemkbError, match=message):
        shop.kb.add({"title": "A rule", **fields})
    assert shop.ids("proposed") == []


def test_a_correction_may_name_its_path_as_the_agent_saw_it(shop):
    shop.kb.add({"title": "Generated", "trigger": {"tool": "edit", "paths": [f"{shop.path}/gen"]}})
    [lesson] = shop.kb.approve()["lessons"]
    assert shop.kb.show(lesson["id"])["trigger"]["paths"] == ["gen"]
    assert shop.kb.add({"title": "Nothing", "trigger": "{}"})["decision"] == "deferred"
