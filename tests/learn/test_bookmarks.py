"""Bookmarks that are of no more use are swept away."""

import os
from pathlib import Path

from memkb.learn import bookmarks
from memkb.learn.bookmarks import Bookmark, Bookmarks
from memkb.store.base import Base


def test_a_sweep_deletes_only_old_bookmarks_of_other_settings_or_of_lost_transcripts(shop):
    base = Base(str(shop.path / "kb"))
    ours = Bookmarks(base, "ours")
    other = Bookmarks(base, "other")
    there = Bookmark("1", source=str(shop.path / "app.py"))
    gone = Bookmark("1", source=str(shop.path / "gone.jsonl"))
    ours.put("there", there)
    ours.put("gone", gone)
    ours.put("exported", Bookmark("1", source=str(shop.path / "session.json")))
    other.put("there", there)
    for path in Path(base.shared_path(bookmarks.FOLDER)).glob("*/*"):
        os.utime(path, (1, 1))
    ours.put("gone lately", gone)

    ours.sweep()
    kept = [name for name in ("there", "gone", "exported", "gone lately") if ours.get(name)]
    assert kept == ["there", "exported", "gone lately"]
    assert other.get("there") is None
