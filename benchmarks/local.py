"""The command line and the hook, each against the least that its job could cost."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import data
from measure import Bench, Cost, Row

PYTHON = [sys.executable, "-c", "pass"]
LOADS = [
    sys.executable,
    "-c",
    "import json, sys\nfor path in sys.argv[1:]:\n  for line in open(path): json.loads(line)",
]
BARE_WHOOSH = """
import glob, sys, whoosh.index
from whoosh.query import Or, Term
from memkb.index.analyzer import terms
index = whoosh.index.open_dir(glob.glob(sys.argv[1] + "/.git/memkb/cache/*/whoosh")[0])
query = Or([Term("terms", term) for term in terms(sys.argv[2])])
query.matcher_type = query.ARRAY_MATCHER
print([hit["key"] for hit in index.searcher().search(query)])
"""
BARE_MARKDOWN = (
    "import mistune, sys; mistune.create_markdown(renderer=None)(open(sys.argv[1]).read())"
)


def start_up(bench: Bench) -> Iterator[Row]:
    yield Row(
        "`memkb --help` / `python -c pass`", "", [bench.ratio(["memkb", "--help"], PYTHON, 20)], 6
    )


def context(bench: Bench) -> Iterator[Row]:
    bases, sizes = [bench.base(1000), bench.base(10_000)], "1,000 and 10,000 lessons"

    def ask(base: Path) -> list[object]:
        return ["memkb", "--kb", base, "context", data.task(7)]

    yield Row(
        "cold `context` / the same at 100 lessons",
        sizes,
        [bench.ratio(ask(base), ask(bench.base(100)), 9) for base in bases],
        2,
    )
    bare = [
        bench.ratio(
            ask(base), [sys.executable, "-W", "ignore", "-c", BARE_WHOOSH, base, data.task(7)], 9
        )
        for base in bases
    ]
    yield Row("cold `context` / a bare Whoosh script", sizes, bare, 1.5)
    shares = []
    for base in bases:
        (base / "lessons/l1.md").write_text(data.lesson(1) + "Edited.\n")
        shares.append(bench.once(*ask(base)).cpu / bench.once("memkb", "--kb", base, "rebuild").cpu)
    yield Row("`context` after one edit / `rebuild`", sizes, shares, 0.1)


def _ingest(bench: Bench, path: Path, runs: int = 3) -> Cost:
    return min(
        bench.once("memkb", "ingest", path, MEMKB_KB=bench.empty_base()) for _ in range(runs)
    )


def ingest(bench: Bench) -> Iterator[Row]:
    def made(calls: int, failing: float = 0.1, huge: int = 0) -> Path:
        return data.write_transcript(bench.folder / "session.jsonl", calls, failing, huge=huge)

    def against_loads(path: Path, runs: int) -> tuple[float, Cost]:
        cost = _ingest(bench, path, runs)
        return (cost.cpu - fixed) / (
            min(bench.once(*LOADS, path).cpu for _ in range(runs)) - bench.once(*PYTHON).cpu
        ), cost

    fixed = _ingest(bench, made(2, huge=13)).cpu  # start-up: imports, and the writing of one lesson
    (small, first), (large, second) = (
        against_loads(made(11_000), 3),
        against_loads(made(110_000), 2),
    )
    yield Row("`ingest` / `json.loads`, start-up aside", "50 and 500 MB", [small, large], 5)
    yield Row("`ingest`, peak memory in MB", "50 and 500 MB", [first.memory, second.memory], 200)
    yield Row(
        "`ingest` of ten times the calls / of the usual",
        "11,000 calls",
        [second.cpu / first.cpu],
        12,
    )
    usual, tenfold = (_ingest(bench, made(calls, failing=1), 1).cpu for calls in (1000, 10_000))
    yield Row("the same, when every call fails", "1,000 calls", [tenfold / usual], 12)
    usual, tenfold = (_ingest(bench, made(2, huge=size), 1).cpu for size in (10**6, 10**7))
    yield Row("`ingest` of a 10 MB output line / of a 1 MB one", "", [tenfold / usual], 12)


def nothing_new(bench: Bench) -> Iterator[Row]:
    path, ratios = data.write_transcript(bench.folder / "read.jsonl", 200, failing=0), []
    for lessons in (1000, 10_000):
        ingest = ["memkb", "--kb", bench.base(lessons), "ingest", path]
        bench.once(*ingest)
        ratios.append(bench.ratio(ingest, PYTHON, 15))
    yield Row("`ingest` with nothing new / `python -c pass`", "1,000 and 10,000 lessons", ratios, 6)


def first_run(bench: Bench) -> Iterator[Row]:
    seconds = []
    for sessions in (40, 400):
        home = bench.folder / f"home-{sessions}"
        (folder := home / ".claude/projects/bench").mkdir(parents=True)
        for seed in range(sessions):
            data.write_transcript(folder / f"{seed}.jsonl", 200, seed=seed)
        started = time.monotonic()
        bench.once("memkb", "start", HOME=home)
        seconds.append(time.monotonic() - started)
    yield Row("`start`, seconds by the clock", "40 and 400 sessions of 1 MB", seconds, 60)


def notes(bench: Bench) -> Iterator[Row]:
    ratios = []
    for entries in (200, 2000):
        (path := bench.folder / "FAILURES.md").write_text(data.notes(entries))
        ratios.append(
            bench.ratio(
                ["memkb", "--kb", bench.empty_base(), "import", path],
                [sys.executable, "-c", BARE_MARKDOWN, path],
                1,
            )
        )
    yield Row("`import` / parsing the same file with mistune", "200 and 2,000 entries", ratios)
