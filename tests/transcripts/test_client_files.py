"""What clients keep beside a plain transcript: packed files, long outputs and other folders."""

import json

import pytest
import zstandard
from support import transcripts as t
from support.folder import KEY, Folder

from memkb.history.archive import History
from memkb.transcripts import discover
from memkb.transcripts.reader import UNREAD_CALLS, Transcript

(BAD, ERROR, _), WORKED = t.PODS
LONG = "fine\n" * 20_000 + ERROR


def calls(path):
    return [event for event in Transcript(path).events() if event.kind == "shell"]


def test_a_rollout_that_is_packed_later_is_read_and_counted_once(shop, home):
    text = t.codex_items(t.PODS).replace("/work/shop", str(shop.path))
    plain = Folder(home).write(".codex/sessions/2026/rollout-1.jsonl", text)
    [lesson] = shop.kb.ingest()["lessons"]
    plain.unlink()
    packed = Folder(home).write(f"{plain}.zst", zstandard.compress(text.encode()))
    assert shop.kb.ingest()["files"]["read"] == 1
    assert len(shop.kb.ingest(packed.parent, dry_run=True)["incidents"]) == 1
    shown = shop.kb.show(lesson["id"], source=[])
    assert len(History(KEY).calls()) == 2 and shown["seen"] == 1
    assert [each["original"]["matches"] for each in shown["evidence"]] == [True]


def test_a_damaged_packed_file(shop):
    [skipped] = shop.kb.ingest(shop.write("rollout-1.jsonl.zst", "not packed"))["skipped"]
    assert "cannot be unpacked" in skipped["reason"]


def claude_notice(path):
    notice = f"Output too large (98KB). Full output saved to: {path}"
    return f"<persisted-output>\n{notice}\n\nPreview (first 2KB):\nfine\n...\n</persisted-output>"


def copilot_notice(path):
    notice = f"Output too large to read at once (98 KB). Saved to: {path}"
    return f"{notice}\nConsider grep.\n\nPreview (first 500 chars):\nfine\n"


def test_claude_codes_long_output(taught, tmp_path):
    files = Folder(tmp_path)
    saved = files.write("s/tool-results/b1.txt", LONG)
    transcript = files.write("s.jsonl", t.claude([(f"{BAD} | cat", claude_notice(saved), 0)]))
    assert calls(transcript)[0].output.endswith(ERROR)
    response = {"stdout": "fine", "persistedOutputPath": str(saved)}
    reply = taught.hook("PostToolUse", "kubectl get pods $X 2>&1 | cat", tool_response=response)
    assert "--all-namespaces" in json.dumps(reply)
    saved.unlink()
    assert calls(transcript)[0].output == "fine\n..."


def test_copilots_long_output_outlasts_its_file(shop, tmp_path):
    saved = Folder(tmp_path).write("1-copilot-tool-output-2.txt", LONG)
    result = {"textResultForLlm": f"{copilot_notice(saved)}<shellId: 0 completed with exit code 1>"}
    shop.hook("postToolUse", BAD, client="copilot", toolResult=result)
    saved.unlink()
    transcript = Folder(tmp_path).write("c.jsonl", t.copilot([(BAD, copilot_notice(saved), 1)]))
    assert calls(transcript)[0].output.strip().endswith(ERROR)


def test_a_notice_cannot_have_any_other_file_read(tmp_path):
    private = Folder(tmp_path).write("private.txt", "private words")
    transcript = Folder(tmp_path).write("s.jsonl", t.claude([("cat x", claude_notice(private), 0)]))
    assert "private words" not in calls(transcript)[0].output


def test_pis_powershell_tool(tmp_path):
    path = Folder(tmp_path).write("p.jsonl", t.pi(t.PODS).replace('"bash"', '"powershell"'))
    assert [(e.text, e.shell) for e in calls(path)] == [
        (BAD, "powershell"),
        (WORKED[0], "powershell"),
    ]


def test_pis_session_folders(home, tmp_path, monkeypatch):
    project = Folder(tmp_path / "app")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(tmp_path / "by-variable"))
    Folder(home).write(".pi/agent/settings.json", '{"sessionDir": "~/by-user"}')
    project.write(".pi/settings.json", '{"sessionDir": "by-project"}')
    folders = tmp_path / "by-variable", home / "by-user", project.path / "by-project"
    written = {Folder(folder).write("s.jsonl", t.pi(t.PODS)) for folder in folders}
    assert set(discover.usual_files(str(project.path))) == written


@pytest.mark.parametrize("tag", ["bash_metadata", "shell_metadata"])
def test_opencodes_note_of_a_timeout(tmp_path, tag):
    text = t.opencode([("make", f"building\n\n<{tag}>\nterminated\n</{tag}>", None)])
    [call] = calls(Folder(tmp_path).write("o.json", text))
    assert (call.output, call.status) == ("building", "timeout")


def test_calls_that_cannot_be_read_are_reported(shop):
    changed = t.claude(t.PODS, cwd=str(shop.path)).replace("tool_use", "tool_invocation")
    assert UNREAD_CALLS in shop.error("ingest", shop.write("changed.jsonl", changed), status=0)
    running = "".join(t.claude(t.PODS).splitlines(keepends=True)[:-3])
    assert "tool_use" in running and "tool_result" not in running
    assert shop.kb.ingest(shop.write("running.jsonl", running), dry_run=True)["warnings"] == []
