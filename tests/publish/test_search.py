"""The site's search, in a real browser, against `memkb search`."""

import json
import os
import re

import pytest
from playwright.sync_api import expect
from support import transcripts as t
from support.folder import CORPUS, Folder
from support.site import quoting, write_lesson

from memkb import KnowledgeBase
from memkb.shell import signature

USAGE = "usage: {0} [-abcDEFGHhIiJLlMmnOopqRSsUVvwXxZz] [-A num] [-f file]\n\t[--color[=when]] [file ...]"
LESSONS = {
    "python": ("python app.py", "bash: python: command not found", "python3 app.py"),
    "node": ("node app.js", "zsh: command not found: node", "bun app.js"),
    "grep": ("grep -P 'a+' log", "grep: invalid option -- P", "grep -E 'a+' log"),
    "sed": ("sed -z p log", "sed: illegal option -- z", "perl -0pe p log"),
    "port": (
        "npm start",
        "Error: listen EADDRINUSE: address already in use :::3000",
        "PORT=1 npm start",
    ),
    "yaml": ("python3 x.py", "ModuleNotFoundError: No module named 'yaml'", "uv run x.py"),
}
GLOB = (
    ("cat src/[slug]/page.tsx", "(eval):1: no matches found: src/[slug]/page.tsx", 1),
    ("cat 'src/[slug]/page.tsx'", "export default Page", 0),
)
NOTES = {
    "homebrew": "# Homebrew puts bash and python in /opt/homebrew/bin\n\nAdd that line to the PATH.",
    "usage": "# Read the usage of an option\n\nThe color of a file, and its num, are in the usage.",
    "routes": "# An app route has its id in route.ts\n\nEach app has a route for each id.",
    "数据库": "# 数据库迁移失败\n\n先运行迁移。",
}
QUERIES = {
    "/opt/homebrew/bin/bash: line 1: python: command not found": "python",
    "sh: 4: node: command not found": "node",
    f"grep: invalid option -- P\n{USAGE.format('grep')}": "grep",
    f"\x1b[31msed: illegal option -- z\x1b[0m\r\n{USAGE.format('sed')}": "sed",
    "Error: listen EADDRINUSE: address already in use 127.0.0.1:8080\n    at Server.listen": "port",
    'Traceback (most recent call last):\n  File "/a/b.py", line 8\n'
    "ModuleNotFoundError: No module named 'yaml'": "yaml",
    "routing of apps": "routes",
    "迁移": "数据库",
}


@pytest.fixture
def library(shop):
    for name, (failed, error, worked) in LESSONS.items():
        # The title must give the search nothing to go by.
        write_lesson(shop, name, quoting(failed, error, worked), title=f"Pitfall {len(error)}")
    for name, text in NOTES.items():
        shop.write(f"kb/lessons/{name}.md", text)
    return shop


def open_site(page, kb, folder):
    kb.build_site(folder)
    page.goto((folder / "index.html").as_uri())


def first_hits_of_site(page, queries):
    return page.evaluate("all => all.map(query => memkbRank(query)[0]?.id ?? null)", queries)


def first_hit_of_command(kb, query):
    for hit in kb.search(query, all_projects=True)["hits"]:
        return hit["id"]
    return None


def test_the_site_and_the_command_line_give_the_same_first_hit(page, library, tmp_path):
    session = library.transcript(*GLOB)
    [learned] = library.json("ingest", session, "--approve", MEMKB_KB="kb")["lessons"]
    wanted = QUERIES | {"zsh: no matches found: app/[id]/route.ts": learned["id"]}
    open_site(page, library.kb, tmp_path / "out")
    assert first_hits_of_site(page, list(wanted)) == list(wanted.values())
    assert {query: first_hit_of_command(library.kb, query) for query in wanted} == wanted


def test_the_very_error_goes_before_a_pattern_for_its_kind(page, library, tmp_path):
    kind = {"title": "No module named anything", "error_pattern": "No module named", "seen": 9}
    write_lesson(library, "any", "ModuleNotFoundError: use uv.", **kind)
    _, error, _ = LESSONS["yaml"]
    open_site(page, library.kb, tmp_path / "out")
    assert first_hits_of_site(page, [error]) == ["yaml"]
    assert first_hit_of_command(library.kb, error) == "yaml"


def test_a_query_outlasts_a_reload_and_a_hit_is_plain_text(page, library, tmp_path):
    library.write("kb/lessons/helm.md", "# Helm\n\nRun **all** of `helm repo` as [told](x.md).\n")
    open_site(page, library.kb, tmp_path / "out")
    page.fill("#kb-q", "hel")
    expect(page.locator("#kb-results p").first).to_have_text("Run all of helm repo as told.")

    page.fill("#kb-q", "helm & repo")
    expect(page).to_have_url(re.compile(r"\?q=helm\+%26\+repo$"))
    page.goto(page.url)
    assert page.input_value("#kb-q") == "helm & repo"

    # It is one line, as the browser would report each line that is filled in as a change.
    too_long_for_a_url = "sed: illegal option -- z " * 200
    page.fill("#kb-q", too_long_for_a_url)
    page.reload()
    assert page.input_value("#kb-q") == too_long_for_a_url
    assert len(page.url) < 4000


def test_a_superseded_lesson_follows_its_successor(page, taught, tmp_path):
    write_lesson(taught, "wrapper", "Run `bin/k`.", title="Use the wrapper", supersedes=[taught.id])
    _, error, _ = t.PODS[0]
    hits = [(hit["id"], hit["superseded_by"]) for hit in taught.kb.search(error)["hits"]]
    assert hits == [("wrapper", None), (taught.id, "wrapper")]

    open_site(page, taught.kb, tmp_path / "out")
    page.fill("#kb-q", error)
    expect(page.locator("#kb-results li > a").first).to_have_text("Use the wrapper")
    expect(page.locator("#kb-results li").nth(1)).to_contain_text("Superseded by Use the wrapper")


def as_pasted_elsewhere(lesson):
    """A lesson's error with other paths and line numbers, and more text around it."""
    tool = lesson["failed"].split()[0]
    moved = re.sub(
        r"(?<![\w@./:-])(?:~|\.\.?)?/(?:[\w.-]+/)+", "/srv/other/place/", lesson["error"]
    )
    renumbered = re.sub(r"(?<=line )\d+|(?<=:)\d+(?=:)", "417", moved)
    return f"{renumbered}\n{USAGE.format(tool)}\nRun '{tool} --help' for more information."


def error_of(lesson):
    return signature.normalise(signature.error_line(lesson.get("error") or ""))


@pytest.mark.skipif(not CORPUS.exists(), reason="no corpus lies beside the checkout")
def test_real_errors_round_trip_to_their_own_lessons(page, tmp_path):
    sessions = [CORPUS / "transcripts", CORPUS / "history"]
    notes = sorted((CORPUS / "recall/lessons").iterdir())
    lines = (CORPUS / "recall/queries.jsonl").read_text("utf-8").splitlines()
    asked = [query["text"] for query in map(json.loads, lines) if query["kind"] == "error"]
    fewest_learned = 50
    # `make test-long` sets this, and takes all of it.
    if "TEST_EXAMPLES" not in os.environ:
        sessions = sorted((CORPUS / "history/transcripts").iterdir())[::4]
        notes = notes[::20]
        asked = asked[::5]
        fewest_learned = 3

    Folder(tmp_path).memkb("init", "real")
    kb = KnowledgeBase(tmp_path / "real")
    learned = kb.ingest(sessions, approve=True, risky=True)["lessons"]
    kb.import_notes(notes, scope="global", approve=True, risky=True)
    shown = [kb.show(lesson["id"]) for lesson in learned]
    own = {lesson["id"]: lesson for lesson in shown if lesson.get("failed")}
    assert len(own) > fewest_learned

    pasted = [as_pasted_elsewhere(lesson) for lesson in own.values()]
    open_site(page, kb, tmp_path / "out")
    hits = first_hits_of_site(page, pasted + asked)
    assert hits == [first_hit_of_command(kb, query) for query in pasted + asked]
    # Two lessons may have one error, and then either will do.
    found = [error_of(own.get(hit, {})) for hit in hits[: len(pasted)]]
    assert found == [error_of(lesson) for lesson in own.values()]
