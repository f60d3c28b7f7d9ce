"""What memkb says at each moment of a session, and to each client."""

import json

import pytest
from support import transcripts as t
from support.folder import state
from support.recalling import (
    BAD,
    ERROR,
    GOOD,
    write,
)

from memkb import hooks
from memkb.util import markdown


def test_the_guard_denies_once_and_again_after_a_compaction(taught):
    reason = taught.denial(f"cd deploy && {BAD} | head")
    assert GOOD in reason and taught.id in reason and reason.startswith("[memkb]")
    assert taught.denial(BAD) == "" and taught.after(BAD, ERROR, failed=True) == ""
    assert taught.denial(GOOD, session="s2") == ""
    taught.hook("SessionStart", source="compact")
    assert GOOD in taught.denial(BAD)


def test_a_guard_that_cannot_remember_warns_rather_than_deny_for_ever(taught, tmp_path):
    (tmp_path / "file").touch()
    reply = taught.hook("PreToolUse", BAD, env={"XDG_STATE_HOME": str(tmp_path / "file")})[
        "hookSpecificOutput"
    ]
    assert "permissionDecision" not in reply and GOOD in reply["additionalContext"]


def test_the_briefing_and_the_prompt_say_each_lesson_once(shop):
    shop.memkb(
        "ingest",
        "--approve",
        shop.transcript(*t.PODS, *t.YAML),
        shop.transcript(*t.PODS, name="two", day=23),
    )

    def said(event, **fields):
        return shop.hook(event, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    briefing = said("SessionStart")
    assert "kubectl get has no --all" in briefing and "yaml" not in briefing
    assert said("UserPromptSubmit", prompt="list the pods in every namespace") == ""
    assert said("UserPromptSubmit", prompt="<task-notification>lint.py yaml") == ""
    assert "pip install pyyaml" in said("UserPromptSubmit", prompt="why does lint.py miss yaml?")
    assert said("UserPromptSubmit", prompt="why does lint.py miss yaml?") == ""
    assert "kubectl get has no --all" in said("SessionStart", source="compact")
    assert not any("why does" in path.read_text() for path in state("journal").rglob("*.jsonl"))


def test_the_reply_stays_small_when_thirty_long_lessons_match(shop):
    for n in range(30):
        body = (
            f"## Failed\n```\n{BAD}\n```\n## Error\n```\n{ERROR}\n"
            f"{'log ' * 1000}\n```\n## Worked\n```\n{GOOD}\n```"
        )
        shop.write(
            f"kb/lessons/l{n}.md", markdown.compose({"title": f"Lesson {n}", "seen": n + 1}, body)
        )
    shop.memkb("rebuild")
    reply = shop.after(BAD, ERROR, failed=True)
    assert len(reply) < 2000 and reply.index("memkb show l29") < reply.index("memkb show l28")


def test_a_call_that_three_lessons_fit_is_denied_only_once(shop):
    for name in "abc":
        write(shop, name, f"Lesson {name}", trigger={"program": "make"})
    assert shop.denial("make").count("Known pitfall") == 2
    assert shop.denial("make") == ""


def test_a_lesson_cannot_steer_the_terminal_through_a_reply(shop):
    write(shop, "x", "Red", tip="Go\u202eback", trigger={"program": "make"})
    assert "Go back" in shop.denial("make")


def test_a_warning_that_cannot_be_heard_before_a_call_is_given_after_it(taught):
    call = {"client": "pi", "env": {"MEMKB_GUARD": "warn"}}
    assert taught.hook("before", BAD, **call) == {}
    assert GOOD in taught.hook("after", "ls", output="", exit=0, **call)["context"]
    assert taught.hook("after", "ls", output="", exit=0, **call) == {}


SHELL = {"command": BAD}

FAILURE = f"{ERROR}\n<shellId: 0 completed with exit code 1>"

# For before a call and for after it: a payload, and where the client reads the reply.
CLIENTS = {
    "codex": (
        {"hook_event_name": "PreToolUse", "tool_input": SHELL},
        "hookSpecificOutput.permissionDecisionReason",
        {"hook_event_name": "PostToolUse", "tool_input": SHELL, "tool_response": ERROR},
        "hookSpecificOutput.additionalContext",
    ),
    "copilot": (
        {"event": "preToolUse", "toolName": "bash", "toolArgs": json.dumps(SHELL)},
        "permissionDecisionReason",
        {"event": "postToolUse", "toolArgs": SHELL, "toolResult": {"textResultForLlm": FAILURE}},
        "additionalContext",
    ),
    "gemini": (
        {"hook_event_name": "BeforeTool", "tool_input": SHELL},
        "reason",
        {
            "hook_event_name": "AfterTool",
            "tool_input": SHELL,
            "tool_response": {"llmContent": f"Output: {ERROR}\nExit Code: 1"},
        },
        "hookSpecificOutput.additionalContext",
    ),
    "cursor": (
        {"hook_event_name": "beforeShellExecution", **SHELL},
        "agent_message",
        {
            "hook_event_name": "postToolUse",
            "tool_input": SHELL,
            "tool_output": json.dumps({"exitCode": 1, "stderr": ERROR}),
        },
        "additional_context",
    ),
    "pi": (
        {"event": "before", **SHELL},
        "deny",
        {"event": "after", **SHELL, "output": ERROR, "exit": 1},
        "context",
    ),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_gets_the_reply_that_it_reads(taught, client):
    moments = CLIENTS[client]
    for payload, place in zip(moments[::2], moments[1::2], strict=True):
        data = json.dumps(payload | {"session_id": place, "cwd": str(taught.path)})
        reply = json.loads(hooks.respond(client, "", data.encode()))
        for key in place.split("."):
            reply = reply[key]
        assert GOOD in reply
