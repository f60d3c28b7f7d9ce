"""The hook commands as `install` writes them, each against `python -c pass`."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import data
from local import PYTHON
from measure import Bench, Row

from memkb import clients
from memkb.install.lines import hook_lines
from memkb.transcripts.reader import Transcript

SIZES = (1000, 10_000)
LESSONS = "1,000 and 10,000 lessons"
CORPUS = Path(__file__).parents[2] / "shared/corpus/projects"
SAMPLE = 0.03  # of the corpus's calls
EVENTS = ("before", "after")


def _costs(bench: Bench, payloads: list[dict], **env: object) -> list[tuple[float, float]]:
    """The hook's CPU for each payload in turn, and that of the floor just after it."""
    hook, costs = str(Path(sys.executable).with_name("memkb-hook")), []
    for payload in payloads:
        line = hook_lines(hook, clients.get("claude-code"), payload["hook_event_name"], True).usual
        command = ["sh", "-c", line]
        ours = bench.once(*command, stdin=json.dumps(payload), **env)
        costs.append((ours.cpu, bench.once(*PYTHON).cpu))
    return costs


def hook(bench: Bench) -> Iterator[Row]:
    session = {"session_id": "s", "cwd": str(bench.folder)}
    call = {"tool_name": "Bash", "tool_input": {"command": "cd app && git status --short | head"}}
    moments = [
        ("before a harmless command", "PreToolUse", 0.3, lambda n: call),
        ("after it", "PostToolUse", None, lambda n: call | {"tool_response": data.task(n)}),
        ("for a prompt", "UserPromptSubmit", 8, lambda n: {"prompt": data.task(n)}),
    ]
    for name, event, bound, fields in moments:
        ratios = []
        for lessons in SIZES:
            payloads = [session | fields(n) | {"hook_event_name": event} for n in range(31)]
            costs = _costs(bench, payloads, MEMKB_KB=bench.base(lessons))
            ours, floor = map(median, zip(*costs, strict=True))
            ratios.append(ours / floor)
        yield Row(f"hook {name} / `python -c pass`", LESSONS, ratios, bound)


def calls_of(project: Path, app: Path) -> Iterator[dict]:
    """The payload before and after each of a project's calls, as if it had run in `app`."""
    for path in sorted(project.glob("transcripts/*")):
        transcript = Transcript(path)
        for event in transcript.events():
            if event.kind in ("user", "assistant"):
                continue
            root, is_shell = transcript.session.cwd or "\0", event.kind == "shell"
            inside = event.cwd.removeprefix(root) if event.cwd.startswith(root) else ""
            (folder := app / inside.replace("\\", "/").strip("/")).mkdir(
                parents=True, exist_ok=True
            )
            arguments = json.dumps({"command": event.text} if is_shell else event.arguments)
            call = {
                "session_id": f"{project.name}-{path.stem}",
                "cwd": str(folder),
                "tool_name": "Bash" if is_shell else event.text,
                "tool_input": json.loads(arguments.replace(json.dumps(root)[1:-1], str(app))),
            }
            result = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": event.output}}
            if event.status not in ("ok", "unknown"):
                result = {"hook_event_name": "PostToolUseFailure", "error": event.output}
            yield {"before": call | {"hook_event_name": "PreToolUse"}, "after": call | result}


def learned(bench: Bench, project: Path) -> tuple[Path, dict[str, object]]:
    """A repository whose base holds all that a project teaches, and the variables to run it with."""
    about, app = json.loads((project / "project.json").read_text()), bench.folder / project.name
    env = {
        "MEMKB_PROJECT": project.name,
        "MEMKB_PLATFORM": about["platform"],
        "SHELL": about["shell"],
    }
    bench.once("git", "init", "-q", app)
    base = ["memkb", "--kb", app / "kb"]
    bench.once(*base, "init", **env)
    bench.once(*base, "ingest", "--approve", "--risky", project / "transcripts", **env)
    return app, env


def real_calls(bench: Bench) -> Iterator[Row]:
    """The made-up lessons are the personal base, beside each project's own.

    A session's start comes first, as in real use, and writes the front's rules. It is not counted.
    """
    if not CORPUS.is_dir():
        return
    costs: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for project in sorted(CORPUS.iterdir()):
        (app, env), rng = learned(bench, project), random.Random(0)
        calls = [call for call in calls_of(project, app) if rng.random() < SAMPLE]
        for lessons in SIZES:
            (home := bench.folder / f"user-{lessons}" / "memkb").mkdir(parents=True, exist_ok=True)
            if not (home / "base").exists():
                (home / "base").symlink_to(bench.base(lessons))
            payloads = [call[when] for call in calls for when in EVENTS]
            start = {"hook_event_name": "SessionStart", "session_id": "start", "cwd": str(app)}
            _, *both = _costs(
                bench,
                [start, *payloads],
                XDG_DATA_HOME=home.parent,
                XDG_STATE_HOME=home.parent,
                **env,
            )
            for number, when in enumerate(EVENTS):
                costs.setdefault((when, lessons), []).extend(both[number::2])
    for when, bound in (("before", 1.5), ("after", None)):
        means = (map(mean, zip(*costs[when, lessons], strict=True)) for lessons in SIZES)
        what = f"hook {when} {len(costs[when, SIZES[0]]):,} real calls, the mean / `python -c pass`"
        yield Row(what, f"their own, and {LESSONS}", [ours / floor for ours, floor in means], bound)
