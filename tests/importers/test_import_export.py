"""From a notes file to lessons, and exports that never come back as new ones."""

import pytest
from support import transcripts as t
from support.samples import LOG

from memkb.util import markdown
from memkb.util.text import tokens


def test_a_log_becomes_lessons_with_nothing_dropped(shop):
    path = shop.write("FAILURES.md", LOG.encode().replace(b"first start", b"first caf\xe9"))
    report = shop.json("import", "--approve", path)
    lesson = shop.json("show", report["lessons"][0]["id"])
    assert (lesson["title"], lesson["created"], lesson["category"]) == (
        "Seeding fails on a fresh clone",
        "2026-08-22",
        "data",
    )
    assert (lesson["tags"], lesson["cause"], lesson["tip"]) == (
        ["sqlite", "make"],
        "the schema\nis missing",
        "migrate first",
    )
    assert all(
        part in lesson["text"]
        for part in ("first café", "platform team", "```sh\nmake migrate seed\n```", "14:05")
    )
    assert (lesson["origin"], lesson["evidence"][0]["lines"]) == ("FAILURES.md", [7, 19])
    assert "still matches" in shop.memkb("show", lesson["id"], "--source")
    head = shop.git("rev-parse", "HEAD")
    assert (
        shop.json("import", "--approve", path)["lessons"] == []
        and shop.git("rev-parse", "HEAD") == head
    )
    assert shop.json("check")["problems"] == []


def test_an_edited_entry_supersedes_its_earlier_text(shop):
    for text in (LOG, LOG.replace("install the fonts", "pin the image")):
        shop.memkb("import", "--approve", shop.write("FAILURES.md", text))
    [item] = shop.json("context", "fonts differ, snapshot mismatch")["items"]
    assert "pin the image" in item["text"]


def test_entries_added_to_an_exported_log_are_kept_and_imported(taught):
    taught.memkb("export", "--format", "failures-md", "--out", "FAILURES.md")
    path = taught.path / "FAILURES.md"
    path.write_text(path.read_text() + "\n## [2026-09-01 10:00] By hand\n- Fix: this\n")
    taught.memkb("export", "--format", "failures-md", "--out", "FAILURES.md")
    assert [each["title"] for each in taught.json("import", path)["lessons"]] == ["By hand"]


@pytest.mark.parametrize(
    ("form", "out"),
    [
        ("failures-md", "log.md"),
        ("agents-md", "AGENTS.md"),
        ("skills", "skills"),
        ("json", "all.json"),
    ],
)
def test_an_export_holds_the_fix_and_never_comes_back(taught, form, out):
    [path] = taught.json("export", "--format", form, "--out", out)["files"]
    assert "--all-namespaces" in (taught.path / path).read_text()
    for command in ("import", "ingest"):
        report = taught.json(command, path)
        assert (report["derived_excluded"], report["lessons"]) == (1, [])


def test_the_agents_block_keeps_its_budget_and_the_rest_of_the_file(taught):
    taught.learn(*t.DIFF, approve=True, name="two")
    path = taught.write("AGENTS.md", "# Rules\r\n\r\nBe brief.\r\n")
    taught.memkb("export", "--format", "agents-md", "--out", path)
    small = taught.json("export", "--format", "agents-md", "--out", path, "--budget", 45)
    assert small["exported"] == 1 and tokens(small["text"]) <= 45
    assert (
        path.read_bytes()
        == b"# Rules\r\n\r\nBe brief.\r\n\r\n" + small["text"].replace("\n", "\r\n").encode()
    )
    assert "no export of memkb's" in taught.error("export", "--format", "json", "--out", "app.py")


def test_a_skill_has_the_front_matter_that_agents_need(taught):
    taught.memkb("export", "--format", "skills", "--out", "skills")
    meta, _ = markdown.parse((taught.path / "skills/kubectl-pitfalls/SKILL.md").read_text())
    assert meta["name"] == "kubectl-pitfalls" and "kubectl get has no --all" in meta["description"]
