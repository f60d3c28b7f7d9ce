"""Approved lessons in the forms that other tools read."""

import pytest
from support.folder import Folder

from memkb import MemkbError
from memkb.lesson import marker
from memkb.lesson.model import Lesson
from memkb.recall import export


def test_a_bullet_gives_a_short_command_and_else_the_tip():
    lessons = [
        Lesson("a", "Short.", tip="Tip.", worked="make all", platform=["macos"]),
        Lesson("b", "Long", tip="Tip.", worked="make\nmake all"),
        Lesson("c", "Stated", tip="Tip.", worked="make all", rule="flag"),
    ]
    lines = export.export(lessons, "agents-md", None, 1000)["text"].split("\n")
    assert lines[3:6] == ["- Short (macos). Use `make all`.", "- Long. Tip.", "- Stated. Tip."]


@pytest.mark.parametrize("form", ["agents-md", "failures-md"])
def test_a_lesson_cannot_end_the_block(form):
    lesson = Lesson("a", "Marks", tip=f"Keep {marker.BLOCK_END} there.")
    text = export.export([lesson], form, None, 1000)["text"]
    assert "there." in text and text.count(marker.BLOCK_END) == 1


def test_a_lesson_with_no_tool_joins_the_skill_of_a_tag_that_three_share():
    lessons = [
        Lesson("a", "A", tool="helm"),
        Lesson("b", "B", tags=["helm"]),
        Lesson("c", "C", tags=["rare", "helm"]),
        Lesson("d", "D", tags=["rare"]),
    ]
    found = {name: skill["lessons"] for name, skill in export.skills(lessons).items()}
    assert found == {"general-pitfalls": ["d"], "helm-pitfalls": ["a", "b", "c"]}


def test_a_skill_whose_lessons_are_gone_is_removed_but_not_one_that_a_person_wrote(tmp_path):
    out = tmp_path / "skills"
    Folder(out).write("own-pitfalls/SKILL.md", "Mine.")
    for tool in ("helm", "bazel"):
        export.export([Lesson("a", "A", tool=tool)], "skills", out, 0)
    left = sorted(path.parent.name for path in out.glob("*/SKILL.md"))
    assert left == ["bazel-pitfalls", "own-pitfalls"]


@pytest.mark.parametrize(
    ("form", "budget", "advice"),
    [("pdf", 99, "Use one of"), ("skills", 99, "--out"), ("agents-md", 5, "Raise --budget")],
)
def test_an_export_that_cannot_be_made_says_what_to_do(form, budget, advice):
    with pytest.raises(MemkbError, match=advice):
        export.export([], form, None, budget)


def test_a_rule_of_one_sentence_is_exported_once(shop):
    shop.memkb(
        "import", "--approve", shop.write("lessons.md", "# Lessons\n\n- Use pnpm, never npm.\n")
    )
    assert shop.kb.export("agents-md")["text"].count("Use pnpm, never npm.") == 1
