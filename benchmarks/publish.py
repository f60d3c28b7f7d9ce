"""The site: against a tenth of it, against the first release's, and its preview against a build."""

import os
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from measure import Bench, Row

ROOT = Path(__file__).parents[1]
NOTES = ROOT.parent / "shared/corpus/recall/lessons"
RELEASE = "785b412"
RUNS = 3
EDITS = 9


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _pages(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*.html")}


def site(bench: Bench) -> Iterator[Row]:
    bases = [bench.base(200), bench.base(2000)]
    usual, tenfold = (bench.once("memkb", "--kb", base, "site", "build").cpu for base in bases)
    yield Row("`site build` of 2,000 lessons / of 200", "", [tenfold / usual], 12)
    usual, tenfold = (_size(base / "public") for base in bases)
    yield Row("the same, in bytes of output", "", [tenfold / usual], 12)


def _released(bench: Bench) -> list[object]:
    """The command line of the first release, from this repository's history."""
    (folder := bench.folder / "released").mkdir()
    bench.once("git", "-C", ROOT, "archive", "-o", folder / "code.tar", RELEASE, "memkb")
    bench.once("tar", "-xf", folder / "code.tar", "-C", folder)
    bench.once(sys.executable, "-m", "compileall", "-q", folder)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-m", "memkb"]


def _cpu(process: subprocess.Popen[str]) -> float:
    """So far, with its children. Linux only."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _edit_in_preview(bench: Bench, base: Path) -> float:
    """The CPU from an edit to the home page and the search index that hold it."""
    command = ["memkb", "--kb", str(base), "site", "serve", "--port", "0"]
    lesson, costs = min(base.glob("lessons/*.md")), []
    with subprocess.Popen(command, env=bench.env, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            address = server.stdout.readline().split()[1]
            for number in range(1 + EDITS):
                before, word = _cpu(server), f"zebra{number}"
                lesson.write_text(lesson.read_text().replace("\n## ", f"\n{word}\n\n## ", 1))
                urllib.request.urlopen(address).read()
                index = urllib.request.urlopen(f"{address}assets/memkb-search.js").read()
                assert word.encode() in index
                costs.append(_cpu(server) - before)
        finally:
            server.terminate()
    return median(costs[1:])


def real_site(bench: Bench) -> Iterator[Row]:
    if not NOTES.is_dir():
        return
    released, base = _released(bench), bench.folder / "real"
    bench.once(*released, "init", MEMKB_KB=base, MEMKB_PROJECT="")
    approved = ("--scope", "global", "--approve", "--risky")
    bench.once(*released, "--kb", base, "import", *approved, NOTES)
    then, now = bench.folder / "then", bench.folder / "now"
    builds = [
        [*memkb, "--kb", base, "site", "build", "--out", out]
        for memkb, out in ((released, then), (["memkb"], now))
    ]
    runs = [[bench.once(*build).cpu for build in builds] for _ in range(RUNS)]
    earlier, cpu = map(min, zip(*runs, strict=True))
    sizes = f"{len(list(base.glob('lessons/*.md')))} real lessons"
    yield Row(f"`site build` / that of commit {RELEASE}", sizes, [cpu / earlier], 0.45)
    yield Row("the same, in bytes of output", sizes, [_size(now) / _size(then)], 0.5)
    yield Row("its pages that are gone", sizes, [len(_pages(then) - _pages(now))], 0)
    share = _edit_in_preview(bench, base) / cpu
    yield Row("an edit under `site serve` / `site build`", sizes, [share], 0.2)
