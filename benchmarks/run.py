"""Run every benchmark and write the manual's table, or run only those that are named."""

import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import hooks
import local
import publish
from history import history
from measure import Bench, Row
from service import service
from years import years

ALL = [
    local.start_up,
    hooks.hook,
    hooks.real_calls,
    local.context,
    local.ingest,
    local.nothing_new,
    history,
    local.first_run,
    local.notes,
    publish.site,
    publish.real_site,
    years,
    service,
]
PAGE = Path(__file__).parent.parent / "site" / "benchmarks.md"


def line(row: Row) -> str:
    values = [f"{value:.3g}" for value in row.values]
    target = (
        ""
        if row.bound is None
        else f"≤ {row.bound:g}" + " **missed**" * (row.values[-1] > row.bound)
    )
    return f"| {row.what} | {row.sizes} | {values[0]} | {''.join(values[1:])} | {target} |"


def main(names: list[str]) -> None:
    lines = ["| Measure | Sizes | Usual | Ten times | Target |", "|---|---|--:|--:|---|"]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for benchmark in (each for each in ALL if not names or each.__name__ in names):
            for row in benchmark(bench):
                lines.append(line(row))
                print(lines[-1], flush=True)
    if not names:
        machine = (
            f"{platform.system()} {platform.machine()}, "
            f"{len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"
        )
        table = "\n".join(["<!-- table -->", f"Measured on {machine}.", "", *lines, "<!-- end -->"])
        PAGE.write_text(
            re.sub(r"(?s)<!-- table -->.*<!-- end -->", lambda _: table, PAGE.read_text())
        )


if __name__ == "__main__":
    main(sys.argv[1:])
