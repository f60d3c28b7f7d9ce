"""The main job, from a transcript to a lesson that the next task gets."""

import hashlib

from support import transcripts as t
from support.folder import KEY

from memkb.util import markdown


def test_a_failure_and_its_fix_give_one_lesson_with_both_commands(shop):
    report = shop.learn(*t.PODS)
    [lesson] = report["lessons"]
    assert (lesson["title"], lesson["status"]) == (
        "kubectl get has no --all; use --all-namespaces",
        "proposed",
    )
    assert report["queries"] == [
        {"id": "tool-failures", "tier": "rules", "chunks": 1, "updates": 1, "update_rate": 1.0}
    ]
    assert shop.memkb("context", t.PODS[0][1]) == ""
    shop.memkb("approve", lesson["id"])
    text = (shop.path / f"kb/lessons/{lesson['id']}.md").read_text()
    assert f"```sh\n{t.PODS[0][0]}\n```" in text and f"```sh\n{t.PODS[1][0]}\n```" in text
    assert "trigger: {program: kubectl, args: [get], has: [--all]}\n" in text
    assert f"key: {KEY}\n" in text and "created: 2026-08-22\n" in text
    assert shop.git("status", "--porcelain") == ""
    assert f"Lesson: {lesson['id']}" in shop.git("log", "-1", "--format=%B")
    assert shop.json("check")["problems"] == []


def test_a_task_in_other_words_gets_the_lesson_above_the_cheat_sheet(taught):
    taught.write(
        "sheets/kubectl.md",
        "# kubectl\n\n## Listing pods\n\n`kubectl get pods` lists the "
        "pods of one namespace.\n\n## Logs\n\n`kubectl logs NAME`\n",
    )
    taught.write("sheets/tar.md", "# tar\n\nUnpack an archive with `tar xf`.\n")
    taught.memkb("reference", "add", "sheets")
    items = taught.json("context", "list the pods in every namespace")["items"]
    assert [(item["kind"], item["tier"]) for item in items] == [("lesson", 2), ("reference", 3)]
    assert items[0]["text"].startswith("Known pitfall: kubectl get has no --all — Use ")
    assert t.PODS[0][0] in items[0]["text"] and t.PODS[1][0] in items[0]["text"]
    assert items[1]["title"] == "kubectl: Listing pods"


def test_evidence_has_the_error_and_its_lines_and_hash_match_the_source(taught, tmp_path):
    [path] = (taught.path / "kb/evidence").rglob("*.md")
    meta, body = markdown.parse(path.read_text())
    assert "error: unknown flag: --all" in body
    assert (meta["source"], meta["lines"]) == ("one.jsonl", ["2", "5"])
    source = tmp_path / "sessions/one.jsonl"
    assert (
        meta["sha256"]
        == hashlib.sha256("".join(source.read_text().splitlines(True)[1:5]).encode()).hexdigest()
    )
    assert "still matches" in taught.memkb("show", taught.id, "--source", "--in", source.parent)
    source.write_text(source.read_text().replace("web-1", "web-2"))
    assert "NO LONGER MATCHES" in taught.memkb("show", taught.id, "--source", "--in", source)
