"""The notes that projects really have: finding them, taking their pitfalls, and making guards of them."""

import json

import pytest
from support.folder import Folder

from memkb import clients
from memkb.importers import notes
from memkb.util.text import decode

AGENTS = """# Shop

## Build

- Run `make`.

## Rules

- Use `pnpm`, never `npm install`.

## Pitfalls

**The seed needs a schema.** Run `make migrate` first.

```sh
make migrate seed
```

**No `.env` in CI**: export the variables.

## Layout

Code lives in src/.
"""
TOPIC = "---\nname: slow-tests\ndescription: {}\nmetadata:\n  type: {}\n---\n\nPass `-x`.\n\n## A\n\na\n\n## B\n\nb\n"


def titles(text, name="AGENTS.md", is_mixed=True):
    return [each.meta["title"] for each in notes.read(text, name, is_mixed).candidates]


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


def test_a_fence_that_runs_into_the_first_heading():
    entry = "## [2026-08-2{}] {} breaks\n- **Error:** e\n- **Resolution:** r\n"
    text = f"# Failures\n\n```\n## [YYYY-MM-DD] Title\n```{entry.format(1, 'One')}\n{entry.format(2, 'Two')}"
    found = notes.read(text, "FAILURES.md").candidates
    assert [(c.meta["title"], c.evidence.lines) for c in found] == [
        ("One breaks", (5, 7)),
        ("Two breaks", (9, 11)),
    ]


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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# 经验教训\n\n- 构建失败的原因是缺少依赖，需要先安装。\n", "gbk"),
        ("# 失敗ログ\n\n- ビルドが失敗する。依存関係を先にインストールする。\n", "shift_jis"),
        ("# Fehler\n\n- Die Größe muss geprüft werden, sonst schlägt der Build fehl.\n", "cp1252"),
        ("# Lessons\n\n- The café build fails.\n", "utf-16-le"),
    ],
)
def test_notes_in_other_encodings(shop, text, encoding):
    [lesson] = shop.kb.import_notes(shop.write("notes.md", text.encode(encoding)))["lessons"]
    assert lesson["title"] and lesson["title"] in text


@pytest.mark.parametrize(
    "text", ["✓", "→ x", "# 🔥🔥🔥\n- ❌ → ✅\n", "\x1b[0m\x1b[1m" * 9, "┌─┬─┐ é"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bases_own_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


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


ROW = json.dumps({"task": "t", "failed_approach": "f", "critique": "c"})


@pytest.mark.parametrize(
    "text", [f"[\n{ROW},\n]\n", f"[\n{ROW},\n{ROW[:-1]},}}\n]\n", f'{{"lessons": [\n{ROW},\n]}}']
)
def test_artifacts_with_a_trailing_comma(shop, text):
    for command in ("ingest", "import"):
        said = shop.error(command, "--project", "shop", shop.write("a.json", text))
        assert "trailing comma" in said and "line " in said


@pytest.fixture
def rule(shop):
    """An approved rule from AGENTS.md, which an agent has ignored."""
    shop.write("AGENTS.md", AGENTS)
    [lesson] = shop.kb.import_notes(sections=["rules"], approve=True)["lessons"]
    shop.live([("npm install", "added 3 packages", 0), ("pnpm test", "ok", 0)])
    return lesson["id"]


def test_a_rule_becomes_a_guard_through_the_backlog(shop, rule):
    [listed] = shop.kb.backlog()["rules"]
    assert (listed["rule"], listed["origin"]) == (rule, "AGENTS.md") and "npm install" in listed[
        "calls"
    ]
    assert f"## rule {rule}: no trigger" in shop.memkb("backlog")
    entry = {"rule": rule, "trigger": {"program": "npm", "args": ["install"]}}
    said = shop.memkb("teach", "--dry-run", "-", stdin=json.dumps([entry]))
    assert "fits: npm install" in said and shop.ids("proposed") == []
    shop.kb.teach([entry])
    assert not shop.denial("npm install") and shop.kb.backlog()["rules"] == []
    shop.kb.approve([rule])
    assert "against a rule" in shop.denial("npm install", session="2") and not shop.denial(
        "pnpm install"
    )
    shop.live(*[[("npm install", "added 3 packages", 0)]] * 4, day=10)
    shop.after("npm install", "added 3 packages", session="2")
    assert "Use `pnpm`" in shop.denial("npm install", session="3")
    assert shop.kb.import_notes(sections=["rules"])["lessons"] == [] == shop.ids("proposed")
    assert shop.kb.check()["problems"] == []


def test_a_hand_written_rule_is_listed_until_it_is_dismissed(shop):
    shop.write("kb/lessons/kind.md", "---\ntitle: Be kind in reviews\n---\n")
    assert [each["rule"] for each in shop.kb.backlog()["rules"]] == ["kind"]
    shop.kb.dismiss(["kind"])
    assert shop.kb.backlog()["rules"] == []


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"rule": "nope", "trigger": {"program": "npm"}}, "no rule nope"),
        ({}, "needs a `trigger`"),
        ({"trigger": {"program": "npm"}, "cause": "c"}, "no key `cause`"),
        ({"trigger": {"program": "ls"}}, "fits 60 of 62 past calls"),
    ],
)
def test_a_bad_entry_for_a_rule_is_refused(shop, rule, entry, reason):
    shop.live([(f"ls {n}", "a", 0) for n in range(60)], day=5)
    [refused] = shop.kb.teach([{"rule": rule} | entry])["refused"]
    assert reason in refused["reason"] and shop.ids("proposed") == []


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


def test_a_topic_may_have_an_aside_in_brackets():
    log = "# Lessons\n\n## Old Debian (the build host)\n\n- One thing.\n- Another.\n"
    assert titles(log, "lessons.md", is_mixed=False) == ["One thing.", "Another."]


def test_feature_requests_are_not_looked_for(shop):
    shop.write(
        ".learnings/FEATURE_REQUESTS.md", "# Requests\n\n## [FEAT-20260101-001] Export\n\nAs CSV.\n"
    )
    assert shop.json("import", "--dry-run")["sources"] == []
