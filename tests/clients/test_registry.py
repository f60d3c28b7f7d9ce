"""Which client is calling, and which one's shell this is."""

import json

import pytest

from memkb import clients


@pytest.mark.parametrize(
    ("payload", "variables", "expected"),
    [
        ({}, {}, "claude-code"),
        ({"cursor_version": "3"}, {}, "cursor"),
        ({"timestamp": 1}, {"COPILOT_CLI": "1"}, "copilot"),
        ({}, {"COPILOT_CLI": "1"}, "claude-code"),
        ({"transcript_path": "C:\\logs\\rollout-1.jsonl"}, {}, "codex"),
    ],
)
def test_others_that_run_claude_codes_hooks_are_known(payload, variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    data = json.dumps(payload).encode()
    assert clients.read("claude-code", "Stop", data).client == expected
    assert clients.read("gemini", "Stop", data).client == "gemini"


def test_a_shell_belongs_to_the_client_that_sets_more_than_the_common_variable(monkeypatch):
    assert clients.running() == []
    monkeypatch.setenv("CLAUDECODE", "1")
    assert clients.running() == ["claude-code"]
    monkeypatch.setenv("CURSOR_AGENT", "1")
    assert clients.running() == ["cursor"]
