"""The base that a server keeps open."""

from memkb.server import memory


def test_an_edit_in_place_shows_at_the_next_scan(base, monkeypatch):
    lesson = base.write("lessons/helm.md", "# Helm\n")
    held = memory.Memory(str(base.path))
    lesson.write_text("# Helm charts\n")
    monkeypatch.setattr(memory, "_SCAN_SECONDS", 0)
    with held.table() as table:
        assert table.find("helm").title == "Helm charts"
