"""Everyday commands after a year of use, against the same after a tenth of one."""

import json
import random
import sys
from collections.abc import Iterator

import data
from measure import Bench, Cost, Row

from memkb.env import jobs, journal
from memkb.history.archive import History
from memkb.history.calls import Call, Source
from memkb.lesson.candidate import Evidence
from memkb.lesson.evidence import evidence_path, write_evidence
from memkb.store.base import Base
from memkb.store.git import Commit

YEAR = {
    "sessions": 2000,
    "rows": 500_000,
    "commits": 5000,
    "lessons": 1000,
}  # and as many proposals
SIZES = "2,000 sessions, 500,000 journal rows, 5,000 commits, 1,000 lessons and 1,000 proposals"
CALLS = 60  # of a session
RUNS = 5
REPORTS = ("report", "log", "list", "prune --dry-run", "backlog", "replay", "doctor")
# `review` needs a terminal. This gives it one, and quits at the first screen.
FIRST_SCREEN = """
import os, pty, time
pid, terminal = pty.fork()
if not pid:
    os.execvp("memkb", ["memkb", "review"])
said = b""
while b"[q]uit" not in said:
    said += os.read(terminal, 65536)
while not os.waitpid(pid, os.WNOHANG)[0]:
    os.write(terminal, b"q")
    time.sleep(0.05)
"""


def _when(share: float) -> str:
    return journal.now(365 * (1 - share))


def _files(number: int) -> dict[str, bytes]:
    proof = Evidence(
        "\n".join(data.lesson(number).split("\n")[8:]), "a.jsonl", (1, 2), "", "shell", _when(0)
    )
    evidence = {evidence_path(f"l{number}", proof): write_evidence(proof)}
    return {f"lessons/l{number}.md": data.lesson(number).encode(), **evidence}


def _fill_git(base: Base, size: dict[str, int]) -> None:
    lessons, every = size["lessons"], size["commits"] // size["lessons"]
    commits = [
        Commit("Work", {f"src/{n % 50}.txt": b"%d" % n})
        if n % every
        else Commit("Approve", _files(n // every))
        for n in range(size["commits"])
    ]
    base.git.run("reset", "--quiet", "--hard", base.git.build(base.git.resolve("HEAD"), commits))
    waiting = range(lessons, 2 * lessons)
    base.proposals.add([Commit(f"Propose: l{n}\n\nLesson: l{n}", _files(n)) for n in waiting])


def _fill_journal(base: Base, size: dict[str, int]) -> None:
    rng = random.Random(0)

    def rows(share: float) -> Iterator[dict]:
        total = int(share * size["rows"])
        for n in range(total):
            session, lesson = n * size["sessions"] // total, rng.randrange(size["lessons"])
            yield {"at": _when(n / total), "session": f"{session:012x}", "lesson": f"l{lesson}"}

    kinds = ["verified", "worked", "denied", "recurred"]
    place = {"base": base.identity, "project": data.PROJECT}
    journal.append("outcomes", (row | {"outcome": rng.choice(kinds)} for row in rows(0.5)))
    journal.append("recalls", ({"at": r["at"], "selected": [r["lesson"]]} for r in rows(0.35)))
    journal.append("decisions", (row | place | {"chunks": 3, "updates": 1} for row in rows(0.1)))
    seen = (
        {"evidence": rng.randbytes(4).hex(), "happened": r["at"]} | r | place for r in rows(0.05)
    )
    journal.append("sightings", seen)


def _fill_history(size: dict[str, int]) -> None:
    rng = random.Random(0)
    for number in range(size["sessions"]):
        source = Source(f"{number}.jsonl", "claude-code", str(number), data.PROJECT, "linux")
        at = _when(number / size["sessions"])
        for line in range(CALLS):
            text = f"{rng.choice(data.TOOLS)} {data.prose(rng, 5)}"
            source.calls.append(Call(source, "good", "shell", text, ".", (), at, line, line, ""))
        History(data.PROJECT).save(str(number), source)


def fill(root: str, share: float) -> None:
    size, base = {name: int(number * share) for name, number in YEAR.items()}, Base(root)
    _fill_git(base, size)
    _fill_journal(base, size)
    _fill_history(size)


def _costs(bench: Bench, share: float) -> dict[str, Cost]:
    root, state = bench.empty_base(), bench.folder / f"state-{share}"
    env = {"MEMKB_KB": root, "XDG_STATE_HOME": state}
    bench.once(sys.executable, __file__, root, share, **env)
    bench.once("memkb", "rebuild", **env)
    upgrade = bench.once("memkb", "stats", **env)  # which compacts the journal
    first = int(YEAR["lessons"] * share)
    command = data.lesson(7).partition("```sh\n")[2].partition("\n")[0]

    def least(*argv: object, stdin: str = "") -> Cost:
        fills = ((str(first + RUNS * ("reject" in argv) + n), n) for n in range(RUNS))
        costs = [
            bench.once(
                *(str(word).replace("@", name) for word in argv),
                stdin=stdin.replace("@", str(n)),
                **env,
            )
            for name, n in fills
        ]
        return Cost(min(cost.cpu for cost in costs), max(cost.memory for cost in costs))

    call = {"hook_event_name": "PreToolUse", "session_id": "s@", "tool_input": {"command": command}}
    return {
        "a denial": least("memkb-hook", "claude-code", stdin=json.dumps(call)),
        "`context`": least("memkb", "context", data.task(7)),
        "the first screen of `review`": least(sys.executable, "-c", FIRST_SCREEN),
        "`approve`": least("memkb", "approve", "l@"),
        "`reject`": least("memkb", "reject", "l@", "--reason", "obvious"),
        **{name: bench.once("sh", "-c", f"memkb {name}; test $? -le 1", **env) for name in REPORTS},
        "stats": upgrade,
    }


def years(bench: Bench) -> Iterator[Row]:
    tenth, whole = _costs(bench, 0.1), _costs(bench, 1)
    for name in (name for name in whole if name not in ("stats", *REPORTS)):
        yield Row(
            f"{name} after a year / after a tenth of it",
            SIZES,
            [whole[name].cpu / tenth[name].cpu],
            2,
        )
    peaks = [max(cost.memory for cost in costs.values()) for costs in (tenth, whole)]
    yield Row(
        "the most memory of these and of the reports, in MB", "a tenth, and a year", peaks, 200
    )


if __name__ == "__main__":
    journal.is_hurried, jobs.submit = True, lambda *_, **__: None  # as an earlier release left it
    fill(sys.argv[1], float(sys.argv[2]))
