"""What a call has cost in tokens, in each client's records."""

import pytest
from support import transcripts as t

from memkb.transcripts.reader import Transcript

USAGE = {"input_tokens": 100, "cache_read_input_tokens": 90_000, "output_tokens": 20}


def _claude():
    def row(key, written):
        use = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": "a"}}
        usage = USAGE | {"cache_creation_input_tokens": 3, "output_tokens": written}
        return {"type": "assistant", "message": {"id": "m", "content": [use], "usage": usage}}

    result = {"type": "tool_result", "tool_use_id": "1", "content": "x"}
    return [row("1", 1), {"type": "user", "message": {"content": [result]}}, row("2", 20)]


def _codex():
    def count(total, **last):
        return {
            "type": "token_count",
            "info": {"total_token_usage": total, "last_token_usage": last},
        }

    items = [
        count(1, output_tokens=7),
        {"type": "function_call", "name": "shell", "call_id": "1", "arguments": '{"command": "a"}'},
        count(1, output_tokens=7),
        {"type": "function_call_output", "call_id": "1", "output": "Exit code: 1\nOutput:\nx"},
        count(2, input_tokens=1000, cached_input_tokens=900, output_tokens=23),
    ]
    return [{"type": "event_msg", "payload": item} for item in items]


def _pi():
    call = {"type": "toolCall", "id": "1", "name": "bash", "arguments": {"command": "a"}}
    usage = {"input": 100, "cacheRead": 900, "cacheWrite": 3, "output": 20}
    messages = [
        {"role": "assistant", "content": [call], "usage": usage},
        {"role": "toolResult", "toolCallId": "1"},
    ]
    return [{"type": "message", "message": message} for message in messages]


def _gemini():
    counts = {"input": 1000, "cached": 900, "output": 20, "thoughts": 3}
    return [
        {
            "type": "gemini",
            "id": "m",
            "tokens": counts,
            "toolCalls": [{"name": "ls", "status": "error"}],
        }
    ]


def _copilot():
    return [
        {"type": "assistant.message", "data": {"outputTokens": 123}},
        {"type": "tool.execution_start", "data": {"toolName": "view", "toolCallId": "1"}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "1"}},
    ]


def _opencode():
    counts = {"input": 100, "output": 20, "reasoning": 1, "cache": {"read": 900, "write": 2}}
    part = {"type": "tool", "tool": "read", "state": {"status": "error"}}
    return [{"info": {"id": "ses1"}, "messages": [{"info": {"tokens": counts}, "parts": [part]}]}]


@pytest.mark.parametrize("rows", [_claude, _codex, _pi, _gemini, _copilot, _opencode])
def test_a_calls_tokens_are_its_turns_less_those_read_from_the_cache(tmp_path, rows):
    (path := tmp_path / "session.jsonl").write_text(t.jsonl(rows()))
    [event] = Transcript(path).events()
    assert event.turn.tokens == 123
