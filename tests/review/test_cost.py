"""What a failure has cost, and what the briefing and the export make of that."""

import json

import pexpect
import pytest
from support import transcripts as t
from support.folder import repository

from memkb.transcripts.reader import Transcript
from memkb.util import markdown

BAD, ERROR, GOOD = t.PODS[0][0], t.PODS[0][1], t.PODS[1][0]
USAGE = {"input_tokens": 100, "cache_read_input_tokens": 90_000, "output_tokens": 20}


def session(folder, name, day, *calls, seconds=30, usage=USAGE):
    """Each call is a turn of its own, and the next starts some seconds later."""
    path = folder.transcript(*calls, name=name, day=day)
    rows = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    for number, row in enumerate(rows):
        minute, second = divmod(number // 2 * seconds, 60)
        row["timestamp"] = f"2026-08-{day:02}T10:{minute:02}:{second:02}Z"
        row["message"] |= {"id": f"m{number}", "usage": usage}
    path.write_text(t.jsonl(rows))
    return path


def test_the_report_counts_failed_calls_until_the_fix_and_what_was_prevented(shop):
    wrong = ("kubectl get pods --every", "error: unknown flag: --every", 1)
    unrelated = ("kubectl get pods -A", "the server timed out", 1)
    paths = [
        session(shop, "a", 1, *t.PODS, unrelated),
        session(shop, "b", 2, t.PODS[0], ("ls", "a", 0), wrong, t.PODS[1]),
    ]
    shop.kb.ingest(paths, approve=True)
    shop.denial(BAD)
    for name in "ab":
        shop.hook("PreToolUse", BAD, session=name, env={"MEMKB_GUARD": "fix"})
    [pattern] = shop.json("report")["patterns"]
    assert pattern["cost"] == {
        "sessions": 2,
        "calls": 3,
        "tokens": 360,
        "seconds": 90,
        "foreseen": 1,
    }
    lines = "- Cost: 3 failed calls, 360 tokens, 90 s\n- Since its lesson: 1 stopped, 2 repaired"
    assert lines in shop.memkb("report")


def test_nothing_is_claimed_that_the_transcripts_do_not_show(shop):
    paths = [session(shop, f"s{day}", day, *t.PODS, seconds=3000, usage=None) for day in (1, 2)]
    shop.kb.ingest(paths)
    assert "- Cost: 2 failed calls\n" in shop.memkb("report")
    shop.memkb("history", "--erase")
    assert "Cost" not in shop.memkb("report")


def test_a_lesson_of_no_project_has_its_cost_in_all_and_a_missing_path_is_reported(shop):
    for day, project in ((1, "one"), (2, "two")):
        shop.memkb("ingest", session(shop, project, day, t.PODS[0]), "--project", project)
    forms = {
        "pods": {"program": "kubectl", "has": ["--all"]},
        "path": {"paths": ["a.md"], "missing": True},
    }
    for name, form in forms.items():
        shop.write(
            f"kb/lessons/{name}.md",
            markdown.compose({"title": name, "trigger": form, "seen": 2}, ""),
        )
    costs = {each["id"]: each["cost"] for each in shop.json("report")["patterns"]}
    assert (costs["pods"]["calls"], costs["path"]) == (2, None)


def test_start_shows_the_cost_and_later_what_was_prevented_and_offers_repair(tmp_path, home):
    app = repository(tmp_path / "app")
    (folder := home / ".claude/projects/app").mkdir(parents=True)
    for day in (1, 2):
        session(app, f"s{day}", day, *t.PODS).rename(folder / f"{day}.jsonl")
    said = app.memkb("start", "--yes")
    assert "cost 2 failed calls, 240 tokens, 60 s" in said and 'write guard = "fix"' in said
    assert app.denial(BAD)
    [lesson] = app.json("start")["at_work"]
    assert (lesson["cost"]["calls"], lesson["stopped"], lesson["repaired"]) == (2, 1, 0)
    config = home / ".config/memkb/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text("# Mine\n[history]\nmegabytes = 5\n")
    pexpect.run(
        "memkb start", cwd=app.path, events={"skills to .*\\?": "n\n", "still apply": "y\n"}
    )
    assert "# Mine" in config.read_text() and "megabytes = 5" in config.read_text()
    assert "updatedInput" in app.hook("PreToolUse", BAD)["hookSpecificOutput"]


def test_the_briefing_and_the_export_put_cost_first_and_favour_what_no_trigger_stops(shop):
    paths = [session(shop, f"p{day}", day, *t.PODS, seconds=1) for day in range(1, 5)]
    paths += [session(shop, f"d{day}", day, *t.DIFF, seconds=300) for day in (5, 6)]
    shop.kb.ingest(paths, approve=True)
    shop.write(
        "kb/lessons/a.md", markdown.compose({"title": "Seed after migrating", "seen": 2}, "")
    )
    briefing = shop.hook("SessionStart")["hookSpecificOutput"]["additionalContext"]
    for text in (briefing, shop.memkb("export", "--format", "agents-md")):
        assert text.index("gh pr diff") < text.index("Seed after") < text.index("kubectl get")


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
