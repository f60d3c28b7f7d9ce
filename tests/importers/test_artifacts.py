"""Lessons as JSON: an orchestrator's artifacts, and a memory store."""

import json

import pytest
from support import transcripts as t
from support.folder import KEY
from support.samples import ARTIFACT

from memkb.importers import artifacts

ROW = json.dumps({"task": "t", "failed_approach": "f", "critique": "c"})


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


@pytest.mark.parametrize(
    "text", [f"[\n{ROW},\n]\n", f"[\n{ROW},\n{ROW[:-1]},}}\n]\n", f'{{"lessons": [\n{ROW},\n]}}']
)
def test_artifacts_with_a_trailing_comma(shop, text):
    for command in ("ingest", "import"):
        said = shop.error(command, "--project", "shop", shop.write("a.json", text))
        assert "trailing comma" in said and "line " in said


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


def test_each_row_of_an_array_has_its_own_lines():
    text = f'{{"lessons": [\n{ROW},\n\n{json.dumps(json.loads(ROW), indent=1)},\n7\n]}}'
    found = artifacts.parse(text, "run.json", KEY)
    assert [each.evidence.lines for each in found.candidates] == [(2, 2), (4, 8)]
    assert found.warnings == [(9, "the row is no JSON object")]


@pytest.mark.parametrize(
    "place", [{"repository": {"remote": "git@github.com:acme/shop.git"}}, {"key": KEY}]
)
def test_a_record_of_a_repository_finds_its_project(place):
    store = {"records": [{"scope": "repo", "lesson": "Pin it.", **place}]}
    [candidate] = artifacts.parse(json.dumps(store), "memory.json", "").candidates
    assert candidate.meta["key"] == KEY
