"""ATIF: results that name their calls, and captures of a terminal."""

import json

from support.reading import summary


def trajectory(*steps):
    return json.dumps({"schema_version": "ATIF-v1.5", "steps": steps})


def typing(keys, screen):
    call = {"function_name": "bash_command", "arguments": {"keystrokes": keys}}
    return {"tool_calls": [call], "observation": {"results": [{"content": screen}]}}


def test_results_pair_by_id_and_may_hold_a_returncode():
    tools = [
        {"tool_call_id": name, "function_name": "bash", "arguments": {"command": name}}
        for name in ("first", "second")
    ]
    results = [
        {"source_call_id": "second", "content": "<returncode>0</returncode>fine"},
        {"source_call_id": "first", "content": "<returncode>2</returncode>boom"},
    ]
    text = trajectory({"tool_calls": tools, "observation": {"results": results}})
    assert summary(text) == [("first", "boom", "failed"), ("second", "fine", "ok")]


def test_a_command_runs_on_until_the_next_prompt():
    text = trajectory(
        typing("make\n", "dev@box:/app$ make\none"), typing("", " two\ndev@box:/app$")
    )
    assert summary(text) == [("make", "one two", "unknown")]


def test_a_full_screen_gives_the_latest_run_of_a_command():
    screen = "dev@box:/app$ make\nold\ndev@box:/app$ make\nnew\ndev@box:/app$"
    assert summary(trajectory(typing("make\n", screen))) == [("make", "new", "unknown")]
