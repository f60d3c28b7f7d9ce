"""What every client must do, and how the usual payload is read."""

import json

import pytest
from support import transcripts as t
from support.folder import Folder

from memkb import clients
from memkb.clients.moment import Answer


def moment_of(name, event, **payload):
    return clients.read(name, event, json.dumps(payload).encode())


@pytest.mark.parametrize("name", clients.CLIENTS)
def test_each_client_has_what_all_need(name):
    client = clients.get(name)
    assert client.name == name
    assert client.program and client.project_folder and client.hooks_file
    assert client.transcripts or client.database()


@pytest.mark.parametrize("name", clients.CLIENTS)
def test_each_client_reads_its_own_failure_and_can_deny(name):
    client = clients.get(name)
    event, result = client.made_up_failure("boom")
    moment = moment_of(name, event, **client.made_up_call(event, "s1", "/app", "make") | result)
    assert (moment.kind, moment.session, moment.command) == ("after", "s1", "make")
    assert moment.output.strip() == "boom" and moment.failed is not False
    denial = clients.reply(moment, Answer("Stop that.", deny=True))
    assert "Stop that." in denial and denial != clients.reply(moment, Answer("Stop that."))
    assert clients.reply(moment, Answer()) == client.silence


@pytest.mark.parametrize(
    ("name", "event", "kind"),
    [
        ("copilot", "agentStop", "stop"),
        ("copilot", "UserPromptSubmit", "prompt"),
        ("gemini", "beforeagent", "prompt"),
        ("gemini", "AfterAgent", "stop"),
        ("opencode", "failed", "after"),
        ("claude-code", "PreCompact", "compacting"),
        ("claude-code", "Notification", ""),
    ],
)
def test_a_client_knows_its_own_events_and_the_usual_ones(name, event, kind):
    assert clients.get(name).kind_of(event) == kind


@pytest.mark.parametrize(
    ("name", "event", "result"),
    [
        ("claude-code", "PostToolUse", {"tool_response": {"backgroundTaskId": "7"}}),
        ("claude-code", "PostToolUseFailure", {"error": "Exit code 1", "is_interrupt": True}),
        ("cursor", "postToolUse", {"tool_output": '{"shell_id": 0}'}),
        ("copilot", "postToolUse", {"toolResult": {"textResultForLlm": "<still running>"}}),
    ],
)
def test_a_call_that_has_not_ended_is_passed_over(name, event, result):
    assert moment_of(name, event, tool_input={"command": "make"}, **result).kind == ""


@pytest.mark.parametrize(
    ("command", "more", "is_replaceable"),
    [
        ("make", {}, True),
        pytest.param("echo " + "x" * 50_000, {}, False, id="cut"),
        ("make", {"turn_id": "1"}, False),
        ("make", {"transcript_path": None}, False),
    ],
)
def test_only_a_whole_command_of_a_known_caller_can_be_replaced(command, more, is_replaceable):
    moment = moment_of("claude-code", "PreToolUse", tool_input={"command": command}, **more)
    assert bool(moment.replaceable) == is_replaceable


def test_a_sub_agent_is_a_session_of_its_own():
    assert moment_of("claude-code", "Stop", session_id="s", agent_id="a").session == "s/a"


@pytest.mark.parametrize(("code", "failed"), [(0, False), (2, True), (None, None)])
def test_codex_takes_the_exit_code_from_its_transcript(tmp_path, code, failed):
    rollout = Folder(tmp_path).write("r.jsonl", t.codex_items([("make", "", code), ("ls", "", 0)]))
    call = {
        "tool_input": {"command": "make"},
        "tool_use_id": '"e0"',
        "transcript_path": str(rollout),
    }
    assert moment_of("codex", "PostToolUse", **call).failed is failed


@pytest.mark.parametrize(
    ("name", "platform", "users_shell", "shell"),
    [
        ("codex", "linux", "/bin/zsh", "/bin/zsh"),
        ("codex", "windows", "", "powershell"),
        ("codex", "windows", "bash.exe", "bash.exe"),
        ("claude-code", "windows", "pwsh.exe", "bash"),
    ],
)
def test_the_shell_that_runs_a_command(name, platform, users_shell, shell, monkeypatch):
    monkeypatch.setenv("MEMKB_PLATFORM", platform)
    monkeypatch.setenv("SHELL", users_shell)
    assert moment_of(name, "PreToolUse", tool_input={"command": "make"}).shell == shell


@pytest.mark.parametrize(("name", "is_relayed"), [("claude-code", False), ("copilot", True)])
def test_a_notice_goes_through_the_agent_where_the_client_cannot_show_it(name, is_relayed):
    reply = clients.reply(moment_of(name, "SessionStart"), Answer("Advice.", notice="Review."))
    assert "Advice." in reply and "Review." in reply
    assert ("Tell the user" in reply) == is_relayed
