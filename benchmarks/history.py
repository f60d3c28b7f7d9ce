"""What the history costs to keep, and to ask."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import data
from local import LOADS
from measure import Bench, Row

SESSION_CALLS = 500
TRIGGERS = 30


def _sessions(bench: Bench, calls: int) -> Path:
    """Commands seldom repeat word for word, so each gets a file name of its own."""
    (folder := bench.folder / f"sessions-{calls}").mkdir()
    for seed in range(calls // SESSION_CALLS):
        data.write_transcript(folder / f"{seed}.jsonl", SESSION_CALLS, seed=seed, varied=True)
    return folder


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _lessons(bench: Bench, env: dict[str, object]) -> Path:
    """A third each by words, by a pattern and by paths."""
    variables = bench.env | {name: str(value) for name, value in env.items()}
    page = subprocess.check_output(
        ["memkb", "backlog", "--json", "--budget", "50000"], env=variables
    )
    lessons = []
    for number, family in enumerate(json.loads(page)["families"][:TRIGGERS]):
        flag = family["error"].split()[-1]
        triggers = [
            {"program": family["sightings"][0]["call"].split()[0], "has": [flag]},
            {"matches": rf"(^|&& )\w+ get .*{flag}(\s|$)"},
            {"tool": "*", "paths": [f"**/{flag.lstrip('-')}.py"]},
        ]
        words = {"title": f"There is no {flag}", "cause": "It is gone.", "tip": f"Use {flag}-too."}
        lessons.append(
            {
                "families": [family["id"]],
                **words,
                "trigger": triggers[number % 3],
                "error": f"{flag}$",
            }
        )
    assert len(lessons) == TRIGGERS
    (path := bench.folder / "lessons.json").write_text(json.dumps(lessons))
    return path


def history(bench: Bench) -> Iterator[Row]:
    added, shares, backlogs, backtests, ingests = [], [], [], [], []
    context = ["memkb", "--kb", bench.base(1000), "context", data.task(7)]
    for calls in (10_000, 100_000):
        sessions, state = _sessions(bench, calls), bench.folder / f"state-{calls}"
        costs: dict[int, list[float]] = {0: [], 10: []}
        for megabytes in (0, 10) * 3:
            shutil.rmtree(state, ignore_errors=True)
            env = {"MEMKB_KB": bench.empty_base(), "XDG_STATE_HOME": state}
            cost = bench.once("memkb", "ingest", sessions, MEMKB_HISTORY_MEGABYTES=megabytes, **env)
            costs[megabytes].append(cost.cpu)
        added.append(min(costs[10]) / min(costs[0]) - 1)
        loads = min(bench.once(*LOADS, *sessions.iterdir()).cpu for _ in range(3))
        ingests.append(min(costs[10]) / loads)
        shares.append(_size(state / "memkb/history") / _size(sessions))
        backlogs.append(bench.ratio(["memkb", "backlog"], context, 5, **env))
        env["MEMKB_KB"] = bench.empty_base()  # where rules have not settled the families
        backtests.append(
            bench.ratio(["memkb", "teach", "--dry-run", _lessons(bench, env)], context, 5, **env)
        )
        shutil.rmtree(sessions)
    sizes = "10,000 and 100,000 calls"
    yield Row("`ingest` of many sessions, filing 180 lessons / `json.loads`", sizes, ingests, 5)
    yield Row("what the history adds to `ingest`", sizes, added, 0.2)
    yield Row("the history / its transcripts, in bytes", sizes, shares, 0.05)
    yield Row("`backlog` / a cold `context`", sizes, backlogs, 5)
    yield Row("a backtest of 30 triggers / a cold `context`", sizes, backtests, 5)
