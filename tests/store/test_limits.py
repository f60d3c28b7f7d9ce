"""Input that is too large is refused or cut, within a limit on memory."""

import json
import os
import resource
import subprocess

import pytest
from support import transcripts as t

MEMORY_CAP = 200 << 20


def under_a_memory_cap(app, *argv):
    """The JSON of a real memkb, as text."""
    done = subprocess.run(
        ["memkb", *argv, "--json"],
        cwd=app.path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert done.stdout, done.stderr
    return str(json.loads(done.stdout))


@pytest.mark.parametrize(
    ("command", "name", "start", "mib", "message"),
    [
        pytest.param("ingest", "a.jsonl", t.claude(t.PODS) + '{"a": "', 257, "256 MiB", id="line"),
        pytest.param("ingest", "a.json", '{\n"a": "\n', 257, "256 MiB", id="document"),
        pytest.param("import", "a.md", "# Notes\n", 11, "10 MiB", id="notes"),
    ],
)
def test_a_huge_source_is_refused(shop, command, name, start, mib, message):
    os.truncate(shop.write(name, start), mib << 20)
    assert message in under_a_memory_cap(shop, command, name)


def test_a_huge_or_too_deep_lesson_is_refused(shop):
    os.truncate(shop.write("kb/lessons/huge.md", "# Big\n"), 300 << 20)
    shop.write("kb/lessons/deep.md", "---\ntitle: " + "[" * 100_000 + "\n---\n")
    listed = under_a_memory_cap(shop, "list")
    assert "10 MiB" in listed
    assert "200 deep" in listed


def test_a_huge_hook_payload_is_cut_and_not_refused(taught):
    assert t.PODS[1][0] in taught.after(
        t.PODS[0][0], "x" * 20_000_000 + "\n" + t.PODS[0][1], failed=True
    )


def test_a_huge_query_is_read_at_its_ends(taught):
    taught.write("../query", "a" * (40 << 20) + "\n" + t.PODS[0][1])
    found = taught.run(
        "sh", "-c", "ulimit -d 300000; cat ../query ../query ../query ../query | memkb context -"
    )
    assert t.PODS[1][0] in found.stdout


def test_a_line_too_large_for_the_memory_and_a_bad_date_end_in_no_traceback(shop):
    path = shop.transcript(*t.PODS)
    path.write_text(path.read_text().replace("2026-08-22", "2026-22-08"))
    shop.memkb("ingest", "--approve", path)
    shop.memkb("site", "build")
    with path.open("a") as file:
        file.write(
            json.dumps({"type": "user", "message": {"content": "é" + "x" * (100 << 20)}}) + "\n"
        )
    said = shop.run("sh", "-c", f"ulimit -v 400000; exec memkb ingest '{path}'", status=1).stderr
    assert "not enough memory" in said and "Traceback" not in said
