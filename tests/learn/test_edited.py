"""An edited entry of some notes supersedes its earlier text, and a rule that only looks alike does not."""

import pytest

from memkb.learn import edited
from memkb.lesson.model import Lesson

PNPM = "Use pnpm, never npm."
VENDOR = "Never edit the files in `vendor`."
DIST = "Never edit the files in `dist`."


def rule(text, **fields):
    return Lesson(text, text, text=text, **{"origin": "AGENTS.md", **fields})


def earlier(new, old, rest=""):
    return edited.earlier_texts(map(rule, new), old, lambda origin: rest)


def import_rules(shop, text, section="Rules", name="AGENTS.md"):
    """What each new lesson supersedes, by title."""
    path = shop.write(name, text)
    result = shop.kb.import_notes(path, sections=[section], approve=True)
    shown = [shop.kb.show(lesson["id"]) for lesson in result["lessons"]]
    return {
        each["title"]: [shop.kb.show(old)["title"] for old in each.get("supersedes", [])]
        for each in shown
    }


@pytest.mark.parametrize(
    ("old", "new", "is_an_edit"),
    [
        (PNPM, "Use pnpm, and never npm.", True),
        (PNPM, "Use pnpm; never npm!", True),
        ("Use pnpm.", "Always use pnpm.", True),
        ("提交之前先运行测试。", "提交之前一定先运行测试。", True),
        ("Never commit secrets.", "Never commit binaries.", False),
        (PNPM, "Run the linter first.", False),
    ],
)
def test_only_a_close_wording_is_an_edit(old, new, is_an_edit):
    assert bool(earlier([new], [rule(old)])) == is_an_edit


@pytest.mark.parametrize(
    "other", [{"origin": "CLAUDE.md"}, {"created": "2026-01-01"}, {"key": "x"}]
)
def test_an_entry_of_another_file_day_or_project_is_left_alone(other):
    assert earlier([DIST], [rule(VENDOR, **other)]) == {}


def test_a_title_that_was_cut_short_is_still_found_in_the_file():
    old = rule("Never edit the files in the ven…")
    new = ["Never edit the files in the dist"]
    assert earlier(new, [old]) and not earlier(new, [old], "- Never edit the files in the vendor")


def test_each_old_rule_goes_to_the_likest_new_one():
    reworded = "Never ever edit the files in `vendor`."
    assert earlier([DIST, reworded], [rule(VENDOR)]) == {reworded: [VENDOR]}


def test_a_second_edit_supersedes_both_earlier_wordings():
    second = "Use pnpm, and never npm."
    old = [rule(PNPM), rule(second, supersedes=[PNPM])]
    assert earlier(["Use pnpm; never npm."], old) == {"Use pnpm; never npm.": [second, PNPM]}


def test_a_reworded_bullet_takes_the_place_of_the_old_one(shop):
    notes = f"# Shop\n\n## Rules\n\n- {PNPM}\n- {VENDOR}\n"
    import_rules(shop, notes)
    notes = notes.replace("pnpm, never", "pnpm, and never") + f"- {DIST}\n"
    assert import_rules(shop, notes) == {"Use pnpm, and never npm.": [PNPM], DIST: []}
    exported = shop.kb.export("agents-md")["text"]
    assert "pnpm, and never" in exported and PNPM not in exported
    assert shop.kb.check()["problems"] == []


def test_a_rule_that_is_still_in_another_section_or_a_file_of_the_same_name_stays(shop):
    notes = f"# Shop\n\n## Rules\n\n- {VENDOR}\n\n## Builds\n\n- {DIST}\n"
    import_rules(shop, notes)
    assert import_rules(shop, notes, section="Builds") == {DIST: []}
    gen = "Never edit the files in `gen`."
    assert import_rules(shop, f"# Web\n\n## Rules\n\n- {gen}\n", name="web/AGENTS.md") == {gen: []}


def test_a_new_entry_does_not_supersede_a_later_one_with_its_title(shop):
    first = "- Mind the cache. It is shared between branches.\n"
    import_rules(shop, f"# Shop\n\n## Rules\n\n{first}")
    notes = f"# Shop\n\n## Rules\n\n- Mind the cache. Nothing ever empties it.\n{first}"
    assert import_rules(shop, notes) == {"Mind the cache.": []}
