"""The index follows the files, and repairs itself."""

import shutil

import pytest
from support.recalling import ids, write

from memkb.env import journal
from memkb.index import operands, whoosh


def test_the_index_follows_the_files_and_a_rebuild_agrees(back_end, stocked, shop):
    assert ids(stocked, "helm rollback") == []
    path = write(shop, "x", "Helm rollback hangs")
    assert ids(stocked, "helm rollback") == ["x"]
    write(shop, "x", "Helm upgrade stalls")
    (shop.path / "kb/lessons/de.md").unlink()
    assert ids(stocked, "rollback hangs") == [] and stocked.search("cafe")["hits"] == []
    before = stocked.search("helm postgres join")
    assert {hit["id"] for hit in before["hits"]} == {"x", "pool", "path"}
    stocked.rebuild()
    assert stocked.search("helm postgres join") == before
    path.unlink()
    assert (
        ids(stocked, "helm upgrade") == []
        and shop.git("status", "--porcelain", "--ignored") == "?? kb/lessons/"
    )


def test_one_edit_does_not_rebuild_the_index(stocked, shop):
    for title in ("Helm rollback hangs", "Helm rollback stalls"):
        write(shop, "x", title)
        assert ids(stocked, title) == ["x"]
    assert [path.name for path in shop.path.glob(".git/memkb/cache/*/whoosh/*.toc")] == [
        "_MAIN_2.toc"
    ]


@pytest.mark.parametrize("pattern", ["whoosh/*.seg", "whoosh/*.toc", "table.sqlite"])
def test_a_damaged_index_is_rebuilt(stocked, shop, pattern):
    assert ids(stocked, "postgres gunicorn") == ["pool"]
    for path in shop.path.glob(f".git/memkb/cache/*/{pattern}"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert ids(stocked, "postgres gunicorn") == ["pool"]


def test_an_index_of_an_older_version_is_rebuilt(stocked, shop, monkeypatch):
    write(shop, "x", "git has no --quick", failed="git add --quick billing/invoice.ts")
    with monkeypatch.context() as older:
        older.setattr(whoosh, "VERSION", "0")
        older.setattr(operands, "left_out", lambda lesson: lesson)
        assert ids(stocked, "billing invoice") == ["x"]
    assert ids(shop.kb, "billing invoice") == []


def test_a_cache_that_cannot_be_written_does_not_stop_recall(stocked, shop):
    assert ids(stocked, "postgres gunicorn") == ["pool"]
    [folder] = shop.path.glob(".git/memkb/cache/*/whoosh")
    shutil.rmtree(folder)
    folder.touch()
    assert ids(stocked, "postgres gunicorn") == ["pool"]
    assert {row["where"] for row in journal.read("problems")} == {str(folder)}


def test_lessons_follow_their_base_to_another_project(shop):
    write(shop, "x", "Helm rollback hangs", scope="repo")
    assert ids(shop.kb, "helm rollback") == ["x"]
    settings = shop.path / "kb/memkb.toml"
    settings.write_text(settings.read_text().replace("acme/shop", "acme/store"))
    assert ids(shop.kb, "helm rollback") == ["x"]
