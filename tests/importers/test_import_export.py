import json

import pytest
from support import transcripts as t
from support.folder import KEY
from support.samples import ARTIFACT, LOG, SHAPES

from memkb.importers import notes
from memkb.util import markdown
from memkb.util.text import decode, tokens


@pytest.mark.parametrize("shape", SHAPES)
def test_entries_are_counted(shape):
    assert len(notes.read(SHAPES[shape][0], "notes.md").candidates) == SHAPES[shape][1]


@pytest.mark.parametrize(
    "data", [LOG.replace("\n", "\r\n").encode(), LOG.encode("utf-8-sig"), LOG.encode("utf-16")]
)
def test_other_encodings_read_alike(data):
    assert notes.read(decode(data), "a.md") == notes.read(LOG, "a.md")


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


@pytest.mark.parametrize("command", ["import", "ingest"])
@pytest.mark.parametrize(
    "text", [t.jsonl([ARTIFACT, {"task": "x", "critique": "y"}]), json.dumps([ARTIFACT], indent=2)]
)
def test_lesson_artifacts_need_a_project(shop, command, text):
    path = shop.write("run.json", text)
    assert "pass --project" in shop.error(command, path)
    [lesson] = shop.json(command, "--project", KEY, path)["lessons"]
    shown = shop.json("show", lesson["id"])
    assert (
        shown["tip"] == "Bump both"
        and '"cost": 3' in shown["text"]
        and "Bumped only the client" in shown["text"]
    )


def test_a_memory_store_keeps_its_scopes(shop):
    record = {
        "id": "m1",
        "scope": "language",
        "key": "python",
        "lesson": "Pin BLAS threads in workers.",
        "evidenceRefs": ["run-7"],
        "avoidWhen": ["gpu"],
        "confidence": 0.8,
        "createdAt": "2026-01-02T03:04:05Z",
        "regressions": ["r1"],
    }
    path = shop.write(
        "memory.json",
        json.dumps(
            {"version": 1, "records": [record, record | {"rejectedAt": "2026-02-01"}]}, indent=1
        ),
    )
    report = shop.json("import", path)
    lesson = shop.json("show", report["lessons"][0]["id"])
    assert (lesson["scope"], lesson["key"], lesson["avoid_when"], lesson["created"]) == (
        "language",
        "python",
        ["gpu"],
        "2026-01-02",
    )
    assert (
        "run-7" in lesson["text"]
        and "r1" in lesson["text"]
        and "was rejected" in report["warnings"][0]["reason"]
    )
    assert "version 2" in shop.error(
        "import", shop.write("new.json", '{"version": 2, "records": []}')
    )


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


def test_a_footer_does_not_make_an_entry_of_a_legend(shop):
    legend = (
        "# Learnings\n\n## Stufen\n\n| a | b |\n|---|---|\n| hoch | eilt |\n\n---\n\n*Noch leer*\n"
    )
    assert shop.json("import", shop.write("LEARNINGS.md", legend))["lessons"] == []
