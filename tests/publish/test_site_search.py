"""The site's search, in a real browser, against `memkb search`."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import transcripts as t
from support.folder import CORPUS, Folder

from memkb import KnowledgeBase
from memkb.publish.content import page_name
from memkb.shell import signature
from memkb.util import markdown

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


def first_hits(page, kb, folder, queries):
    """Of the site, and of the command line."""
    kb.build_site(folder)
    page.goto((folder / "index.html").as_uri())
    site = page.evaluate(
        "queries => queries.map(query => memkbRank(query)[0]?.id ?? null)", queries
    )
    hits = (kb.search(query, all_projects=True)["hits"] for query in queries)
    return site, [found[0]["id"] if found else None for found in hits]


@pytest.fixture
def library(shop):
    for name, (failed, error, worked) in LESSONS.items():
        quoted = {"Failed": failed, "Error": error, "Worked": worked}
        body = "\n\n".join(f"## {part}\n\n{markdown.fenced(text)}" for part, text in quoted.items())
        shop.write(
            f"kb/lessons/{name}.md", markdown.compose({"title": f"Pitfall {len(error)}"}, body)
        )
    for name, text in NOTES.items():
        shop.write(f"kb/lessons/{name}.md", text)
    return shop


def test_the_site_and_the_command_line_give_the_same_first_hit(page, library, tmp_path):
    session = library.transcript(*GLOB)
    [learned] = library.json("ingest", session, "--approve", MEMKB_KB="kb")["lessons"]
    wanted = QUERIES | {"zsh: no matches found: app/[id]/route.ts": learned["id"]}
    site, command_line = first_hits(page, library.kb, tmp_path / "out", list(wanted))
    assert site == command_line == list(wanted.values())


def test_a_query_outlasts_a_reload_and_a_hit_is_plain_text(page, library, tmp_path):
    library.write("kb/lessons/helm.md", "# Helm\n\nRun **all** of `helm repo` as [told](x.md).\n")
    library.kb.build_site(tmp_path / "out")
    page.goto((tmp_path / "out/index.html").as_uri())
    page.fill("#kb-q", "hel")
    expect(page.locator("#kb-results p").first).to_have_text("Run all of helm repo as told.")
    page.fill("#kb-q", "helm & repo")
    expect(page).to_have_url(re.compile(r"\?q=helm\+%26\+repo$"))
    page.goto(page.url)
    assert page.input_value("#kb-q") == "helm & repo"
    page.fill("#kb-q", long := "sed: illegal option -- z\n" * 200)
    page.reload()
    assert page.input_value("#kb-q") == long and len(page.url) < 4000


def test_a_superseded_lesson_follows_its_successor_and_is_no_advice(page, taught, tmp_path):
    newer = {"title": "Use the wrapper", "supersedes": [taught.id]}
    taught.write("kb/lessons/wrapper.md", markdown.compose(newer, "Run `bin/k`."))
    hits = taught.kb.search(t.PODS[0][1])["hits"]
    assert [(hit["id"], hit["superseded_by"]) for hit in hits] == [
        ("wrapper", None),
        (taught.id, "wrapper"),
    ]
    taught.kb.build_site(tmp_path / "out")
    page.goto((tmp_path / "out/index.html").as_uri())
    page.fill("#kb-q", t.PODS[0][1])
    expect(page.locator("#kb-results li > a").first).to_have_text("Use the wrapper")
    expect(page.locator("#kb-results li").nth(1)).to_contain_text("Superseded by Use the wrapper")
    taught.kb.retire(taught.id, "we have a wrapper")
    taught.kb.build_site(tmp_path / "out")
    page.goto((tmp_path / f"out/lesson/{page_name(taught.id)}.html").as_uri())
    expect(page.locator(".kb-note")).to_contain_text("Do not follow it. It was retired: we have")
    expect(page.locator(".kb-note a")).to_have_text("Use the wrapper")
    expect(page.locator(".kb-lead dt").last).to_have_text("It said")


def elsewhere(error, tool):
    """The same error as another person would paste it."""
    moved = re.sub(r"(?<![\w@./:-])(?:~|\.\.?)?/(?:[\w.-]+/)+", "/srv/other/place/", error)
    renumbered = re.sub(r"(?<=line )\d+|(?<=:)\d+(?=:)", "417", moved)
    return f"{renumbered}\n{USAGE.format(tool)}\nRun '{tool} --help' for more information."


@pytest.mark.skipif(not CORPUS.exists(), reason="no corpus lies beside the checkout")
def test_real_errors_find_their_own_lessons(page, tmp_path):
    Folder(tmp_path).memkb("init", "real")
    kb = KnowledgeBase(tmp_path / "real")
    kb.ingest([CORPUS / "transcripts", CORPUS / "history"], approve=True, risky=True)
    kb.import_notes(CORPUS / "recall/lessons", scope="global", approve=True, risky=True)
    lessons = {row["id"]: kb.show(row["id"]) for row in kb.lessons(all_projects=True)["lessons"]}
    own = [each for each in lessons.values() if each.get("failed") and not each.get("origin")]
    pasted = [elsewhere(each["error"], each["failed"].split()[0]) for each in own]
    lines = (CORPUS / "recall/queries.jsonl").read_text("utf-8").splitlines()
    asked = [query["text"] for query in map(json.loads, lines) if query["kind"] == "error"]
    site, command_line = first_hits(page, kb, tmp_path / "out", pasted + asked)

    def error_of(lesson):
        return signature.normalise(signature.error_line(lesson.get("error") or ""))

    missed = [
        (each["id"], hit)
        for each, hit in zip(own, site, strict=False)
        if not hit or error_of(lessons[hit]) != error_of(each)
    ]
    assert len(own) > 50 and site == command_line
    assert missed == []


def test_the_very_error_goes_before_a_pattern_for_its_kind(page, library, tmp_path):
    meta = {"title": "No module named anything", "error_pattern": "No module named", "seen": 9}
    library.write("kb/lessons/any.md", markdown.compose(meta, "ModuleNotFoundError: use uv."))
    hits = first_hits(page, library.kb, tmp_path / "out", [LESSONS["yaml"][1]])
    assert hits == (["yaml"], ["yaml"])
