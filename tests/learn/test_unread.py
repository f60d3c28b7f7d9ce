"""Which transcripts a run reads."""

from support import transcripts as t
from support.folder import Folder


def test_with_no_path_this_projects_transcripts_are_found(shop, home):
    for folder, text in {
        ".claude/projects/x/a.jsonl": t.claude(t.PODS, cwd=str(shop.path)),
        ".claude/projects/x/a/subagents/agent-1.jsonl": t.claude(t.DIFF, cwd=str(shop.path)),
        ".codex/sessions/2026/08/22/rollout-1.jsonl": t.codex_argv(t.YAML),
    }.items():
        Folder(home).write(folder, text)
    assert shop.json("ingest", "--since", "2099-01-01")["lessons"] == []
    assert len(shop.json("ingest")["lessons"]) == 2
    assert [each["project"] for each in shop.json("ingest", "--all-projects")["lessons"]] == [
        "/work/shop"
    ]
