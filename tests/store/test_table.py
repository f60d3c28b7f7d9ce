"""The table follows the files, and survives its own damage."""

from support import transcripts as t
from support.folder import KEY, Folder

from memkb.env import paths
from memkb.store import table
from memkb.store.base import Base
from memkb.store.table import Table


def titles(base, **options):
    return [lesson.title for lesson in Table(base, **options).lessons()]


def test_it_follows_new_edited_and_deleted_files(app, base):
    file = app.write("kb/lessons/a.md", "# One\n")
    opened = Table(base)
    assert opened.is_current()
    app.write("kb/lessons/a.md", "# Another\n")
    assert not opened.is_current()
    assert titles(base) == ["Another"]
    file.unlink()
    assert titles(base) == []


def test_in_a_hurry_only_a_large_base_misses_an_edit_in_place(app, base, monkeypatch):
    app.write("kb/lessons/a.md", "# One\n")
    Table(base)
    app.write("kb/lessons/a.md", "# Second\n")
    assert titles(base, hurried=True) == ["Second"]
    monkeypatch.setattr(table, "_LARGE_FILES", 0)
    app.write("kb/lessons/a.md", "# The third\n")
    assert titles(base, hurried=True) == ["Second"]
    assert titles(base) == ["The third"]


def test_a_new_pinned_key_reaches_lessons_that_have_not_changed(app, base):
    app.write("kb/lessons/a.md", "---\ntitle: A\nscope: repo\n---\n")
    assert Table(base).find("a").key == KEY
    app.write("kb/memkb.toml", 'project = "other"\n')
    assert Table(Base(base.root)).find("a").key == "other"


def test_a_rejected_lesson_is_not_watched_for(app, base):
    for path in ("lessons/live.md", "rejected/gone.md"):
        app.write(f"kb/{path}", "---\ntitle: A\ntrigger: {program: helm}\n---\n")
    assert [lesson.id for lesson in Table(base).watching(["helm"])] == ["live"]


def test_a_damaged_table_is_made_anew(app, base):
    app.write("kb/lessons/a.md", "# One\n")
    file = Folder(base.cache).write(paths.TABLE, "no database" * 100)
    assert titles(base) == ["One"]
    assert file.read_bytes().startswith(b"SQLite")


def test_it_answers_when_its_cache_cannot_be_written(app, base):
    app.write("kb/lessons/a.md", "# One\n")
    app.write(".git/memkb/cache", "a file in place of the folder")
    assert titles(base) == ["One"]


def test_a_broken_lesson_is_named_and_hides_no_other(taught):
    taught.write("kb/lessons/bad.md", "---\ntitle: a\ntags: [x\n---\n")
    for command in (["list"], ["context", t.PODS[0][1]]):
        done = taught.call(*command)
        assert taught.id in done.stdout and "kb/lessons/bad.md:" in done.stderr
