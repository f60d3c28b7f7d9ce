"""Reading a notes file: its encoding, its lines, and text that gives no entry."""

import pytest
from support.folder import Folder
from support.samples import LOG

from memkb.importers import notes
from memkb.util.encoding import decode


@pytest.mark.parametrize(
    "data", [LOG.replace("\n", "\r\n").encode(), LOG.encode("utf-8-sig"), LOG.encode("utf-16")]
)
def test_other_encodings_read_alike(data):
    assert notes.read(decode(data), "a.md") == notes.read(LOG, "a.md")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# 经验教训\n\n- 构建失败的原因是缺少依赖，需要先安装。\n", "gbk"),
        ("# 失敗ログ\n\n- ビルドが失敗する。依存関係を先にインストールする。\n", "shift_jis"),
        ("# Fehler\n\n- Die Größe muss geprüft werden, sonst schlägt der Build fehl.\n", "cp1252"),
        ("# Lessons\n\n- The café build fails.\n", "utf-16-le"),
    ],
)
def test_notes_in_other_encodings(tmp_path, text, encoding):
    folder = Folder(tmp_path)
    path = folder.write("notes.md", text.encode(encoding))
    [lesson] = folder.kb.import_notes(path, dry_run=True)["lessons"]
    assert lesson["title"] and lesson["title"] in text


@pytest.mark.parametrize(
    "text", ["✓", "→ x", "# 🔥🔥🔥\n- ❌ → ✅\n", "\x1b[0m\x1b[1m" * 9, "┌─┬─┐ é"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bases_own_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_fence_that_runs_into_the_first_heading():
    entry = "## [2026-08-2{}] {} breaks\n- **Error:** e\n- **Resolution:** r\n"
    text = f"# Failures\n\n```\n## [YYYY-MM-DD] Title\n```{entry.format(1, 'One')}\n{entry.format(2, 'Two')}"
    found = notes.read(text, "FAILURES.md").candidates
    assert [(c.meta["title"], c.evidence.lines) for c in found] == [
        ("One breaks", (5, 7)),
        ("Two breaks", (9, 11)),
    ]


def test_underlined_headings_count_where_there_are_no_others():
    text = "Lessons\n=======\n\n2026-08-01 One\n---\n\na\n\n2026-08-02 Two\n---\n\nb\n"
    found = notes.read(text, "notes.md").candidates
    assert [(each.meta["title"], each.evidence.lines) for each in found] == [
        ("One", (4, 7)),
        ("Two", (9, 12)),
    ]


def test_text_outside_the_entries_of_a_log_is_reported_once():
    text = "# Lessons\n\nAn introduction.\n\n## 2026-08-01 One\n\na\n\n## Notes\n\nLoose.\nMore.\n"
    assert [line for line, _ in notes.read(text, "lessons.md").warnings] == [11]
