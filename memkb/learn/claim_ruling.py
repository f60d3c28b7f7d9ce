"""What the rules make of a failed command, its error and a working command that a person gives."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from memkb.gate import draft, wording
from memkb.gate.causes import Finding
from memkb.gate.study import study
from memkb.history.backtest import Backtest
from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.known_errors.patterns import Patterns
from memkb.lesson.model import Change, Trigger
from memkb.transcripts.reader import Transcript


class Ruling(NamedTuple):
    """The parts of a lesson that the rules can supply. Any may be empty."""

    title: str = ""
    tip: str = ""
    cause: str = ""
    category: str = ""
    platform: str = ""
    shell: str = ""
    trigger: Trigger | None = None
    change: Change | None = None


def _calls(failed: str, error: str, worked: str, cwd: str, patterns: Patterns) -> list[Call]:
    """The two commands as calls. They go by way of a transcript, to be judged as any others are."""
    rows = [
        {"type": "memkb-call", "command": failed, "exit": 1, "output": error, "cwd": cwd},
        {"type": "memkb-call", "command": worked, "exit": 0, "output": "", "cwd": cwd},
    ]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "calls.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), "ascii")
        transcript = Transcript(path)
        events, _ = transcript.located_events()
        intake = Intake(transcript, "", patterns)
        for event in events:
            intake.feed(event)
        intake.close()
    return intake.source.calls


def _ruling(found: Finding) -> Ruling:
    meta = draft.write_up(found).meta
    cause = wording.words_of(found, found.example.fault).cause
    return Ruling(
        title=meta["title"],
        tip=meta["tip"],
        cause=cause,
        category=meta["category"],
        platform=meta["platform"],
        shell=meta["shell"],
        trigger=found.trigger,
        change=found.change,
    )


def by_rules(failed: str, error: str, worked: str, cwd: str, patterns: Patterns) -> Ruling | None:
    """What the rules would write, or None if no rule explains the fix."""
    calls = _calls(failed, error, worked, cwd, patterns)
    for verdict in study(calls, Backtest(calls), patterns):
        found = verdict.finding
        # A well-known kind has advice of its own, which need not be the fix that was given.
        if found and found.change and found.example.fix:
            return _ruling(found)
    return None
