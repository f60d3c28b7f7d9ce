"""Files that hold nothing but lessons: how many entries each has."""

import pytest
from support.notes import titles
from support.samples import SHAPES

from memkb.importers import notes


@pytest.mark.parametrize("shape", SHAPES)
def test_entries_are_counted(shape):
    assert len(notes.read(SHAPES[shape][0], "notes.md").candidates) == SHAPES[shape][1]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            "[2026-08-01] | One breaks. | a\n[2026-08-02] | Two breaks. | b\n",
            ["One breaks.", "Two breaks."],
        ),
        ("---\n\nOne breaks. Why.\n\n---\n\nTwo breaks. Why.\n", ["One breaks.", "Two breaks."]),
        (
            "## Fields\n\nAdd these.\n\n## LRN-001 One\n\na\n\n## LRN-002 Two\n\nb\n",
            ["One", "Two"],
        ),
        (
            "## Phase 0\n\nNo failures yet.\n\n## One\n\na\n\n## Before a release\n\n- [ ] b\n",
            ["One"],
        ),
        (
            "## 2026-08-01\n\n**Lesson: One.**\n\na\n\n**Lesson: Two.**\n\nb\n",
            ["Lesson: One.", "Lesson: Two."],
        ),
        ("| Problem | Fix |\n|---|---|\n| | |\n", []),
    ],
)
def test_looser_logs(log, expected):
    assert titles(f"# Lessons\n\n{log}", "lessons.md", is_mixed=False) == expected


def test_a_topic_may_have_an_aside_in_brackets():
    log = "# Lessons\n\n## Old Debian (the build host)\n\n- One thing.\n- Another.\n"
    assert titles(log, "lessons.md", is_mixed=False) == ["One thing.", "Another."]


def test_a_footer_does_not_make_an_entry_of_a_legend(shop):
    legend = (
        "# Learnings\n\n## Stufen\n\n| a | b |\n|---|---|\n| hoch | eilt |\n\n---\n\n*Noch leer*\n"
    )
    assert shop.json("import", shop.write("LEARNINGS.md", legend))["lessons"] == []
