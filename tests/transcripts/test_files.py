"""Packed transcripts, and lines past the limit."""

import zstandard
from support import transcripts as t
from support.folder import KEY, Folder
from support.reading import read

from memkb.history.archive import History
from memkb.transcripts import files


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


def test_a_line_past_the_limit_is_passed_over(monkeypatch):
    monkeypatch.setattr(files, "_USUAL_LINE", 100)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    transcript, events = read(t.claude([("cat big", "x" * 2000, 0), ("ls", "app.py", 0)]))
    assert [event.text for event in events] == ["ls"]
    assert transcript.warnings == [(3, "it is larger than the limit of 256 MiB")]
