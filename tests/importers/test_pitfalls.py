"""The pitfalls in a file that is mostly about other things."""

import pytest
from support.notes import AGENTS, titles

from memkb.importers import notes


def test_only_the_pitfalls_are_taken_and_the_rest_is_named():
    found = notes.read(AGENTS, "AGENTS.md", is_mixed=True)
    seed, env = found.candidates
    assert (seed.meta["title"], env.meta["title"]) == (
        "The seed needs a schema.",
        "No `.env` in CI: export the variables.",
    )
    assert seed.meta["tip"].startswith("Run `make migrate` first.") and seed.evidence.lines == (
        13,
        17,
    )
    assert found.left == [(3, "Build"), (7, "Rules"), (21, "Layout")]


@pytest.mark.parametrize(
    "section",
    [
        "## Gotchas\n\nMind these:\n\n- One breaks.\n  - a detail\n- Two breaks.\n",
        "## Common mistakes\n\n1. **One breaks.** Why.\n\n2. **Two breaks.** Why.\n",
        "## Troubleshooting\n\n### One breaks.\n\nWhy.\n\n### Two breaks.\n\n```sh\nmake\n```\n",
        "## Known issues\n\n| # | Symptom | Fix |\n|---|---|---|\n| 1 | One breaks. | a |\n| 2 | Two breaks. | b |\n",
        "## Notes\n\n### ⚠️ Sharp edges\n\n#### Build\n\n- One breaks.\n- Two breaks.\n",
        "## Pitfalls\n\n**One breaks.**\n- cause\n- fix\n\n**Fix:** that\n\n**Two breaks.**\n- cause\n",
        "## Cases\n\n### One breaks.\n**Problem:** a\n**Fix:** b\n### Two breaks.\n**Problem:** a\n**Fix:** b\n",
        "## Mistakes\n\n### One breaks.\n#### Wrong\na\n#### Right\nb\n### Two breaks.\n\nc\n\n"
        "## Gotchas\n\n[To be filled in]\n",
        "## 踩坑\n\n- One breaks.\n- Two breaks.\n- [More](docs/more.md)\n",
    ],
)
def test_each_form_of_a_section(section):
    text = f"# Shop\n\n## Error handling\n\n- Wrap errors.\n\n{section}\n## Recording lessons\n\n- Do.\n"
    assert titles(text) == ["One breaks.", "Two breaks."]


def test_labelled_parts_stay_with_their_entry():
    entry = "**Problem:** {} breaks.\n\n**Fix:** mend it.\n\n"
    found = titles(f"## Troubleshooting\n\n{entry.format('One')}{entry.format('Two')}")
    assert found == ["Problem: One breaks.", "Problem: Two breaks."]


def test_a_rules_file_with_lessons_under_headings():
    body = "## Seeding needs the schema first\n\nMigrate.\n\n## The port is taken in CI\n\nUse 0.\n"
    both = ["Seeding needs the schema first", "The port is taken in CI"]
    assert titles(f"---\ndescription: Past mistakes\nglobs: *.py\n---\n{body}", "a.mdc") == both
    assert titles(f"---\ndescription: Style\n---\n# Lessons learned\n\n{body}", "a.mdc") == both
    assert titles(f"---\ndescription: Style\n---\n{body}", "a.mdc") == []


def test_a_rule_about_keeping_a_log_holds_no_lessons():
    text = "# Lessons\n\n## Steps\n\n1. Read LESSONS.md first.\n2. Add to LESSONS.md afterwards.\n"
    assert titles(text, "lessons.mdc") == []


@pytest.mark.parametrize(
    ("heading", "is_taken"),
    [
        ("## Logging pitfalls", True),
        ("## Update gotchas", True),
        ("## Adding migrations: common mistakes", True),
        ("## Known PWA limitations", True),
        ("## 已知坑", True),
        ("**Common pitfalls:**", True),
        ("Gotchas:", True),
        ("**Avoid:**", False),
        ("## Recording mistakes", False),
        ("## Adding new lessons", False),
        ("## Lessons API", False),
    ],
)
def test_what_a_list_stands_under_decides_and_a_left_one_is_named(heading, is_taken):
    text = (
        f"# Shop\n\n{heading}\n\n- One thing.\n- Another.\n\nMore prose.\n\n## Testing\n\nRun it.\n"
    )
    found = notes.read(text, "CLAUDE.md", is_mixed=True)
    assert titles(text) == (["One thing.", "Another."] if is_taken else [])
    assert len(found.left) == (1 if is_taken else 2)


def test_a_labelled_list_can_be_named():
    found = notes.read(
        "**Style:**\n- Use tabs.\n\nOther:\n- No.\n", "AGENTS.md", sections=["style"]
    )
    assert [each.meta["title"] for each in found.candidates] == ["Use tabs."]


@pytest.mark.parametrize(
    ("description", "entries"),
    [("Lessons learned about the database", 2), ("Schema, naming, style and a few pitfalls", 0)],
)
def test_a_titled_rule_is_taken_by_the_opening_of_its_description(description, entries):
    body = "# Database\n\n## Never alter a table without a timeout\na\n\n## psql needs a flag to stop\nb\n"
    assert len(titles(f"---\ndescription: {description}\n---\n{body}", "db.mdc")) == entries


def test_the_right_way_belongs_to_the_wrong_way_before_it():
    text = "## Gotchas\n\n- ❌ One breaks.\n- ✅ Do this.\n- ❌ Two breaks.\n- ✅ Do that.\n"
    assert titles(text) == ["❌ One breaks.", "❌ Two breaks."]


def test_a_readme_that_is_one_write_up_is_taken_whole():
    text = "## Error\n\na\n\n## Root cause\n\nb\n\n## Fix\n\nc\n"
    assert titles(text, "README.md") == ["README"]
