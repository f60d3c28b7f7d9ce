"""Cursor's hooks, driven as its executor drives them."""

import json
from pathlib import Path

import pytest
from support import transcripts as t
from support.folder import KEY, Folder, eventually, idle, repository, state

from memkb.env import recorded
from memkb.history.archive import History

(BAD, ERROR, _), (GOOD, OUTPUT, _) = t.PODS
CLAUDES_NAMES = {"preToolUse": "PreToolUse", "postToolUse": "PostToolUse", "stop": "Stop"}
CLAUDES_NAMES["postToolUseFailure"] = "PostToolUseFailure"


class Executor:
    """It runs a user's hooks in its own folder, each with the payload as a here-document."""

    def __init__(self, project, session="c1"):
        self.project, self.session, self.calls = project, session, 0
        self.roots = [str(project.path)]

    def commands(self, event):
        own, claudes = Path.home() / ".cursor/hooks.json", Path.home() / ".claude/settings.json"
        if own.exists():
            yield from (e["command"] for e in json.loads(own.read_text())["hooks"].get(event, ()))
        if claudes.exists():
            for entry in json.loads(claudes.read_text())["hooks"].get(CLAUDES_NAMES.get(event), ()):
                yield entry["hooks"][0]["command"]

    def fire(self, event, **fields):
        payload = fields | {
            "conversation_id": self.session,
            "session_id": self.session,
            "hook_event_name": event,
            "cursor_version": "3.0.0",
            "workspace_roots": self.roots,
            "transcript_path": None,
        }
        reply = {}
        for command in self.commands(event):
            script = f"{command} <<'CURSOR_HOOK_EOF'\n{json.dumps(payload)}\nCURSOR_HOOK_EOF"
            reply |= json.loads(
                Folder(Path.home() / ".cursor").run("sh", "-c", script).stdout or "{}"
            )
        return reply

    def shell(self, command, output="", status=0, cwd=""):
        """What the agent reads."""
        self.calls += 1
        call = {"tool_name": "Shell", "tool_input": {"command": command, "cwd": cwd}, "cwd": cwd}
        call["tool_use_id"] = f"call{self.calls}"
        for event, fields in (
            ("preToolUse", call),
            ("beforeShellExecution", {"command": command, "cwd": cwd}),
        ):
            reply = self.fire(event, **fields)
            if reply.get("permission") == "deny":
                said = reply["user_message"]
                self.fire(
                    "postToolUseFailure",
                    **call,
                    error_message=said,
                    failure_type="permission_denied",
                )
                return f"denied: {said}"
            assert "permission" not in reply
        if status:
            reply = self.fire(
                "postToolUseFailure", **call, error_message=output, failure_type="error"
            )
        else:
            reply = self.fire(
                "postToolUse", **call, tool_output=json.dumps({"output": output, "exitCode": 0})
            )
        return output + reply.get("additional_context", "")


@pytest.mark.parametrize("installed", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_from_a_failure_to_a_lesson_to_a_denial(shop, installed):
    shop.memkb("install", *installed)
    first = Executor(shop)
    for call in t.PODS:
        first.shell(*call)
    first.fire("stop", status="completed")
    [lesson] = eventually(lambda: shop.ids("proposed"))
    idle()
    assert [(c.text, c.outcome) for c in History(KEY).calls()] == [(BAD, "failed"), (GOOD, "good")]
    [evidence] = shop.kb.show(lesson, source=[])["evidence"]
    assert evidence["client"] == "cursor" and evidence["original"]["matches"]
    shop.kb.approve([lesson])
    read = Executor(shop, "c2").shell(BAD)
    assert read.startswith("denied") and "--all-namespaces" in read
    assert shop.kb.ingest()["lessons"] == [] and shop.kb.show(lesson)["seen"] == 1


def test_a_pass_is_an_empty_object_and_a_failure_gets_its_fix(taught):
    taught.memkb("install", "cursor")
    cursor = Executor(taught)
    [line] = cursor.commands("beforeShellExecution")
    assert taught.run("sh", "-c", line, stdin='{"command": "ls"}').stdout.strip() == "{}"
    assert "--all-namespaces" in cursor.shell("kubectl get pods $FLAG", ERROR, 1)
    assert (
        "--all-namespaces"
        in Executor(taught, "c2").fire("beforeSubmitPrompt", prompt=ERROR)["additional_context"]
    )


def test_no_secret_file_text_or_prompt_is_recorded(shop):
    shop.memkb("install", "cursor")
    cursor, token = Executor(shop), "ghp_" + "a1B2" * 9
    cursor.fire("beforeSubmitPrompt", prompt="private words")
    cursor.shell(f"gh auth login --with-token {token}", f"bad token {token}", 1)
    write = {"file_path": "app.py", "content": "private words"}
    cursor.fire("postToolUse", tool_name="Write", tool_input=write, tool_output="private words")
    cursor.fire(
        "postToolUse", tool_name="Read", tool_input={"file_path": "a"}, tool_output="private words"
    )
    text = Path(recorded.calls_file("c1")).read_text()
    assert text.count("\n") == 3 and "app.py" in text
    assert token not in text and "private words" not in text


def test_no_other_clients_calls_are_recorded(shop):
    shop.after(BAD, ERROR, failed=True)
    assert state("hooks", "claude-code.after").exists()
    assert not Path(recorded.folder()).exists()


def test_its_own_transcript_is_refused_with_the_reason(shop, tmp_path):
    row = {"role": "user", "message": {"content": [{"type": "text", "text": "hi"}]}}
    [skipped] = shop.kb.ingest(Folder(tmp_path).write("c.jsonl", json.dumps(row)))["skipped"]
    assert "hold no results" in skipped["reason"] and "memkb install cursor" in skipped["reason"]


def test_each_folder_of_a_workspace_keeps_its_own_lessons(shop, tmp_path):
    admin = repository(tmp_path / "admin", "git@github.com:acme/admin.git")
    admin.memkb("init")
    shop.memkb("install", "cursor")
    cursor = Executor(shop)
    cursor.roots.append(str(admin.path))
    cursor.shell("ls", "app.py")
    cursor.shell(BAD, f"Command failed with exit code 1\n{ERROR}", 1, cwd=str(admin.path))
    cursor.shell(GOOD, OUTPUT, cwd=str(admin.path))
    cursor.fire("stop")
    idle()
    assert (len(admin.ids("proposed")), shop.ids("proposed")) == (1, [])


def test_what_any_tool_has_read_is_not_recorded(shop):
    shop.memkb("install", "cursor")
    call = {"tool_name": "MCP:read_text_file", "tool_input": {"path": "diary.txt"}}
    Executor(shop).fire("postToolUse", **call, tool_output="Dear diary")
    Executor(shop).fire("postToolUse", **call, tool_output="Error: no such folder")
    record = Path(recorded.calls_file("c1")).read_text()
    assert "no such folder" in record and "Dear" not in record
