"""Finding a project's notes when no path is named."""

from support.folder import Folder
from support.notes import AGENTS

from memkb import clients

TOPIC = "---\nname: slow-tests\ndescription: {}\nmetadata:\n  type: {}\n---\n\nPass `-x`.\n\n## A\n\na\n\n## B\n\nb\n"


def test_with_no_path_the_projects_notes_are_found(shop, tmp_path):
    shop.write("AGENTS.md", AGENTS)
    (shop.path / "CLAUDE.md").symlink_to("AGENTS.md")
    (shop.path / "GEMINI.md").symlink_to(
        Folder(tmp_path).write("outside.md", "## Gotchas\n- Out.\n")
    )
    shop.write(".gitignore", ".learnings\n")
    for name in (
        *("web/AGENTS.md", ".cursor/rules/deep/a.mdc", ".github/copilot-instructions.md"),
        *(
            ".learnings/LEARNINGS.md",
            "docs/solutions/x/gotchas.md",
            "tasks/lessons.md",
            "FAILURES.md",
        ),
        *("vendor/lib/AGENTS.md", "docs/guide.md"),
    ):
        shop.write(name, f"# Gotchas\n\n- In {name}\n")
    memory = Folder(clients.get("claude-code").memory_folder(str(shop.path)))
    memory.write(
        "MEMORY.md",
        "# Gotchas\n\n- [Slow](slow.md) — tests\n- who.md\n\n# Ports\n\n| a | b |\n|-|-|\n| 1 | 2 |\n",
    )
    memory.write("slow.md", TOPIC.format("The full suite times out", "feedback"))
    memory.write("who.md", TOPIC.format("The user likes tea", "user"))
    assert sum(each["entries"] for each in shop.json("start")["notes"]) == 10
    assert "notes hold 10 entries" in shop.memkb("start")
    said = shop.memkb("import")
    assert "AGENTS.md: 2 entries; left Build, Rules, Layout" in said
    assert (
        "MEMORY.md: 0 entries; left Gotchas, Ports" in said
        and "who.md: 0 entries; left all of it" in said
    )
    found = [each["title"] for each in shop.kb.lessons()["lessons"]]
    assert len(found) == 10 and "The full suite times out" in found
    assert not any(word in title for title in found for word in ("vendor", "guide", "Out.", "tea"))
    assert shop.kb.import_notes()["lessons"] == shop.kb.import_notes([])["lessons"] == []


def test_a_project_with_no_notes(shop):
    assert "no notes in the usual places" in shop.memkb("import")


def test_feature_requests_are_not_looked_for(shop):
    shop.write(
        ".learnings/FEATURE_REQUESTS.md", "# Requests\n\n## [FEAT-20260101-001] Export\n\nAs CSV.\n"
    )
    assert shop.json("import", "--dry-run")["sources"] == []
