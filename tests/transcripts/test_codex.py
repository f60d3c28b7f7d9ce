"""Codex's rollouts."""

import json

import pytest
from support import transcripts as t
from support.reading import calls, read, summary


def rollout(tool, arguments, output):
    items = [
        {"type": "function_call", "call_id": "c", "name": tool, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": "c", "output": output},
    ]
    return t.codex_items([]) + t.jsonl({"type": "response_item", "payload": item} for item in items)


@pytest.mark.parametrize(
    ("result", "output", "status"),
    [
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nboom", "boom", "failed"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 2", "Exit code: 2", "ok"),
        ("failed in sandbox with exit code: 1, stdout: a, stderr: b", "a\nb", "failed"),
        ("command timed out", "command timed out", "timeout"),
        ("rejected by user", "rejected by user", "refused"),
    ],
)
def test_each_wording_of_a_result(result, output, status):
    assert summary(rollout("shell_command", {"command": "make"}, result)) == [
        ("make", output, status)
    ]


@pytest.mark.parametrize(
    ("argv", "text", "shell"),
    [
        (["/bin/zsh", "-lc", "ls | wc"], "ls | wc", "zsh"),
        (["python", "-c", "print(1)"], "python -c 'print(1)'", ""),
    ],
)
def test_only_a_shell_is_unwrapped(argv, text, shell):
    [call] = calls(rollout("shell", {"command": argv, "workdir": "web"}, "Exit code: 0"))
    assert (call.text, call.shell, call.cwd) == (text, shell, "/work/shop/web")


def test_a_patch_that_was_sent_to_the_shell_is_an_edit():
    [call] = calls(rollout("exec_command", {"cmd": "apply_patch <<EOF"}, "Exit code: 0"))
    assert (call.kind, call.arguments["input"]) == ("edit", "apply_patch <<EOF")


def test_the_clients_preambles_are_not_the_users_words():
    texts = ["<env><cwd>/app</cwd><shell>zsh</shell></env>", "# AGENTS.md", "<skills>", "Mine."]
    items = [{"type": "message", "role": "user", "content": text} for text in texts]
    transcript, events = read(t.jsonl({"type": "response_item", "payload": each} for each in items))
    assert [event.text for event in events] == ["Mine."]
    assert (transcript.session.cwd, transcript.session.shell) == ("/app", "zsh")
