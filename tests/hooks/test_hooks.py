import json
import os
import subprocess
import sys

import pytest
from filelock import FileLock
from support import transcripts as t
from support.folder import Folder, eventually, idle, repository, state

from memkb.util import markdown

BAD, ERROR, GOOD = t.PODS[0][0], t.PODS[0][1], t.PODS[1][0]


def test_the_guard_denies_once_and_again_after_a_compaction(taught):
    reason = taught.denial(f"cd deploy && {BAD} | head")
    assert GOOD in reason and taught.id in reason and reason.startswith("[memkb]")
    assert taught.denial(BAD) == "" and taught.after(BAD, ERROR, failed=True) == ""
    assert taught.denial(GOOD, session="s2") == ""
    taught.hook("SessionStart", source="compact")
    assert GOOD in taught.denial(BAD)


def test_a_proposal_reaches_no_other_session(shop):
    shop.learn(*t.PODS)
    assert shop.denial(BAD) == "" and shop.after(BAD, ERROR, failed=True) == ""


@pytest.mark.parametrize(("guard", "key"), [("warn", "additionalContext"), ("off", None)])
def test_the_guard_can_be_turned_down(taught, guard, key):
    settings = taught.path / "kb/memkb.toml"
    settings.write_text(settings.read_text().replace('guard = "deny"', f'guard = "{guard}"'))
    taught.memkb("list")
    reply = taught.hook("PreToolUse", BAD).get("hookSpecificOutput", {})
    assert set(reply) == ({"hookEventName", key} if key else set())


def test_a_known_error_gets_its_fix_also_behind_a_pipe_but_not_when_quoted(taught):
    assert taught.after("cat ci.log | tail", ERROR) == ""
    assert (
        taught.after("kubectl get pods --watchful", "error: unknown flag: --watchful", failed=True)
        == ""
    )
    assert GOOD in taught.after(f"{BAD} 2>&1 | tail", ERROR)


SHELL = {"command": BAD}
FAILURE = f"{ERROR}\n<shellId: 0 completed with exit code 1>"
CLIENTS = {
    "codex": (
        ["codex"],
        {"hook_event_name": "PreToolUse", "tool_input": SHELL},
        "hookSpecificOutput.permissionDecisionReason",
        {"hook_event_name": "PostToolUse", "tool_input": SHELL, "tool_response": ERROR},
        "hookSpecificOutput.additionalContext",
    ),
    "copilot": (
        ["copilot"],
        {"event": "preToolUse", "toolName": "bash", "toolArgs": json.dumps(SHELL)},
        "permissionDecisionReason",
        {"event": "postToolUse", "toolArgs": SHELL, "toolResult": {"textResultForLlm": FAILURE}},
        "additionalContext",
    ),
    "gemini": (
        ["gemini"],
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
        ["cursor"],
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
        ["pi"],
        {"event": "before", **SHELL},
        "deny",
        {"event": "after", **SHELL, "output": ERROR, "exit": 1},
        "context",
    ),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_gets_the_reply_that_it_reads(taught, client):
    arguments, *moments = CLIENTS[client]
    for payload, place in zip(moments[::2], moments[1::2], strict=True):
        reply = json.loads(
            taught.run(
                "memkb-hook", *arguments, stdin=json.dumps(payload | {"session_id": place})
            ).stdout
        )
        for key in place.split("."):
            reply = reply[key]
        assert GOOD in reply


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


def test_a_sessions_own_fix_is_offered_again_unless_it_is_risky(tmp_path):
    app = repository(tmp_path / "app")
    for command, output, status in (
        *t.PODS,
        ("git push --fast", "error: unknown option `fast'", 1),
        ("git push --force", "", 0),
    ):
        app.after(command, output, failed=bool(status))
    assert "kubectl get svc --all-namespaces" in app.denial("kubectl get svc --all")
    assert app.denial("git push --fast") == "" and app.denial(BAD, session="other") == ""
    again = app.hook("SessionStart", source="compact")["hookSpecificOutput"]["additionalContext"]
    assert GOOD in again and "--force" not in again
    assert app.git("status", "--porcelain", "--ignored") == ""


def test_stop_ingests_in_the_background_and_the_user_is_told_weekly(shop):
    head = shop.git("rev-parse", "HEAD")
    for day in (22, 23):
        path = str(shop.transcript(*t.PODS, name=f"s{day}", day=day))
        for _ in range(4):
            assert shop.hook("Stop", transcript_path=path) == {}
            workers = subprocess.run(
                ["pgrep", "-f", "memkb.hooks.worker"], capture_output=True, text=True
            ).stdout.split()
            assert sum(os.path.realpath(f"/proc/{pid}/cwd") == str(state()) for pid in workers) <= 2
    idle()
    assert len(shop.ids("proposed")) == 1 and shop.git("rev-parse", "HEAD") == head
    assert "1 proposed lesson has recurred" in shop.hook("SessionStart")["systemMessage"]
    assert shop.hook("SessionStart", session="s2") == {}


@pytest.mark.parametrize(
    "stdin",
    [
        "",
        "{",
        "[]",
        "null",
        '{"hook_event_name": "PreToolUse", "tool_input": 3, "cwd": 7}',
        "[" * 100_000,
    ],
)
@pytest.mark.parametrize("arguments", [["claude-code"], ["--what"], []])
def test_a_broken_call_is_silent(tmp_path, arguments, stdin):
    done = Folder(tmp_path).run("memkb-hook", *arguments, stdin=stdin)
    assert (done.stdout, done.stderr) == ("", "")


def test_cursor_always_gets_a_valid_pass(tmp_path):
    for env in ({}, {"MEMKB_DISABLE": "1"}):
        assert (
            json.loads(
                Folder(tmp_path)
                .run("memkb-hook", "cursor", "beforeShellExecution", stdin="{", **env)
                .stdout
            )
            == {}
        )


def test_it_can_be_disabled_and_answers_under_a_held_lock(taught, real_hooks):
    assert taught.denial(BAD, env={"MEMKB_DISABLE": "1"}) == ""
    with FileLock(taught.path / ".git/memkb/lock"):
        assert GOOD in taught.denial(BAD)


def test_a_guard_that_cannot_remember_warns_rather_than_deny_for_ever(taught, tmp_path):
    (tmp_path / "file").touch()
    reply = taught.hook("PreToolUse", BAD, env={"XDG_STATE_HOME": str(tmp_path / "file")})[
        "hookSpecificOutput"
    ]
    assert "permissionDecision" not in reply and GOOD in reply["additionalContext"]


def test_a_damaged_table_heals_by_hook_calls_alone(taught):
    [table] = taught.path.glob(".git/memkb/cache/*/table.sqlite")
    table.write_bytes(b"garbage" * 999)
    assert GOOD in eventually(lambda: taught.after(BAD, ERROR, failed=True))
    idle()
    assert "rebuilt after" in taught.memkb("doctor", status=None)


def test_a_pulled_lesson_is_noticed(taught, tmp_path):
    taught.git("clone", "-q", ".", "../clone")
    clone = Folder(tmp_path / "clone")
    assert clone.denial(BAD)
    taught.learn(*t.DIFF, approve=True, name="two")
    clone.git("pull", "-q")
    assert "--name-only" in clone.denial(t.DIFF[0][0])
    idle()


def test_the_reply_stays_small_when_thirty_long_lessons_match(shop):
    for n in range(30):
        body = (
            f"## Failed\n```\n{BAD}\n```\n## Error\n```\n{ERROR}\n"
            f"{'log ' * 10_000}\n```\n## Worked\n```\n{GOOD}\n```"
        )
        shop.write(
            f"kb/lessons/l{n}.md", markdown.compose({"title": f"Lesson {n}", "seen": n + 1}, body)
        )
    shop.memkb("rebuild")
    reply = shop.after(BAD, ERROR, failed=True)
    assert len(reply) < 2000 and reply.index("memkb show l29") < reply.index("memkb show l28")


def test_the_usual_path_imports_nothing_heavy(taught):
    for event in ("PreToolUse", "PostToolUse"):
        payload = json.dumps(
            {
                "hook_event_name": event,
                "tool_input": {"command": "ls | wc"},
                "tool_response": {"stdout": "3"},
            }
        )
        log = taught.run(
            sys.executable,
            "-X",
            "importtime",
            "-c",
            "from memkb.hooks import main; main()",
            "claude-code",
            stdin=payload,
        ).stderr
        loaded = {
            line.rpartition("|")[2].strip() for line in log.partition("| site\n")[2].splitlines()
        }
        assert "memkb.hooks.guard" in loaded
        assert not loaded & {
            "click",
            "yaml",
            "git",
            "whoosh",
            "dataclasses",
            "pathlib",
            "typing",
            "tree_sitter",
            "subprocess",
        }


def test_outcomes_verify_demote_and_disarm(taught):
    taught.denial(BAD)
    taught.after(GOOD, "NAME")
    assert (
        taught.json("stats")["outcomes"]["worked"] == 1
        and taught.json("show", taught.id)["verified"]
    )
    taught.denial(BAD, session="s2")
    taught.after(BAD, "NAME", session="s2")
    assert taught.denial(BAD, session="s3") == ""
    assert "in doubt" in taught.memkb("context", ERROR)
    assert taught.json("stats")["denied"] == 2


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        (f"{GOOD} -f nope.yaml", "kubectl: nope.yaml: No such file or directory", True),
        (f"{BAD} 2>&1 | wc -l", "2", False),
        (f"{BAD} > log 2>&1 &", "", False),
        (f"if [ -f x ]; then {BAD}; fi", "", False),
    ],
)
def test_an_ordinary_call_casts_no_doubt_on_a_lesson(taught, command, output, failed):
    for session in ("a", "b"):
        taught.after(command, output, failed=failed, session=session)
    assert GOOD in taught.denial(BAD)


def test_a_missing_script_is_guarded_only_in_its_own_folder(shop):
    shop.learn(
        ("npm test", 'npm error Missing script: "test"', 1),
        ("npm run test:unit", "ok", 0),
        approve=True,
    )
    assert not any(map(shop.denial, ["cd web && npm test", "npm test --prefix web"]))
    assert shop.denial("npm test")


def test_a_false_positive_disarms_the_guard_until_the_failure_recurs(taught):
    taught.memkb("feedback", "false-positive", taught.id)
    assert taught.denial(BAD) == "" and GOOD in taught.after(BAD, ERROR, failed=True)
    assert taught.denial(BAD, session="s2")


def test_replay_counts_and_ingest_narrows_a_trigger_that_blocks_good_commands(shop):
    good = [("npm run lint --fix --quiet", "ok", 0)] * 2
    shop.learn(*good, name="earlier", day=1)
    calls = [("npm run lint --fix", "error: unknown option '--fix'", 1), ("npm run lint", "ok", 0)]
    path = shop.transcript(*calls, *t.PODS, t.PODS[0])
    lint, pods = (each["id"] for each in shop.json("ingest", path)["lessons"])
    assert shop.json("show", lint)["trigger"]["lacks"] == ["--quiet"]
    later = shop.transcript((BAD, "NAME", 0), name="later")
    assert shop.json("replay", path)["lessons"] == []
    counts = {
        each["id"]: (each["stopped"], each["blocked"])
        for each in shop.json("replay", "--proposed", path.parent, later)["lessons"]
    }
    assert counts == {pods: (2, 1), lint: (1, 0)}


def test_a_known_error_of_a_failed_call_needs_no_error_word(shop):
    error = "helm: release is locked by another operation"
    shop.write(
        "kb/lessons/a.md",
        f"# Locked\n## Failed\n```\nhelm upgrade\n```\n## Error\n```\n{error}\n```\n",
    )
    shop.memkb("rebuild")
    assert "Locked" in shop.after("helm upgrade", error, failed=True)
