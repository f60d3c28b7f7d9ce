"""Outputs that a client has moved to a file."""

import json

from support import transcripts as t
from support.folder import Folder
from support.reading import calls

from memkb.clients import long_output

BAD, ERROR, _ = t.PODS[0]
LONG = "fine\n" * 20_000 + ERROR


def claude_notice(path):
    notice = f"Output too large (98KB). Full output saved to: {path}"
    return f"<persisted-output>\n{notice}\n\nPreview (first 2KB):\nfine\n...\n</persisted-output>"


def copilot_notice(path):
    notice = f"Output too large to read at once (98 KB). Saved to: {path}"
    return f"{notice}\nConsider grep.\n\nPreview (first 500 chars):\nfine\n"


def test_claude_codes_long_output(taught, tmp_path):
    folder = Folder(tmp_path)
    saved = folder.write("s/tool-results/b1.txt", LONG)
    transcript = folder.write("s.jsonl", t.claude([(f"{BAD} | cat", claude_notice(saved), 0)]))
    assert calls(transcript.read_text())[0].output.endswith(ERROR)
    response = {"stdout": "fine", "persistedOutputPath": str(saved)}
    reply = taught.hook("PostToolUse", "kubectl get pods $X 2>&1 | cat", tool_response=response)
    assert "--all-namespaces" in json.dumps(reply)
    saved.unlink()
    assert calls(transcript.read_text())[0].output == "fine\n..."


def test_copilots_long_output_outlasts_its_file(shop, tmp_path):
    saved = Folder(tmp_path).write("1-copilot-tool-output-2.txt", LONG)
    result = {"textResultForLlm": f"{copilot_notice(saved)}<shellId: 0 completed with exit code 1>"}
    shop.hook("postToolUse", BAD, client="copilot", toolResult=result)
    saved.unlink()
    transcript = Folder(tmp_path).write("c.jsonl", t.copilot([(BAD, copilot_notice(saved), 1)]))
    assert calls(transcript.read_text())[0].output.strip().endswith(ERROR)


def test_a_notice_cannot_have_any_other_file_read(tmp_path):
    private = Folder(tmp_path).write("private.txt", "private words")
    transcript = Folder(tmp_path).write("s.jsonl", t.claude([("cat x", claude_notice(private), 0)]))
    assert "private words" not in calls(transcript.read_text())[0].output


def test_a_link_with_the_name_of_a_clients_file_is_not_followed(tmp_path):
    link = tmp_path / "1-tool-output-2.txt"
    link.symlink_to(Folder(tmp_path).write("private.txt", "private words"))
    assert long_output.ends(str(link)) == ""
