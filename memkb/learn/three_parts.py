"""What the rules make of a failed command, its error and a working command that a person gives."""

import json
import tempfile
from pathlib import Path

from memkb.gate import draft
from memkb.gate.study import study
from memkb.history.backtest import Backtest
from memkb.history.intake import Intake
from memkb.known_errors.patterns import Patterns
from memkb.lesson import formats
from memkb.transcripts.reader import Transcript
from memkb.util.types import Json

_KEYS = ("title", "tip", "category", "trigger", "change")


def by_rules(failed: str, error: str, worked: str, cwd: str, patterns: Patterns) -> Json:
    """Some keys of a lesson, and its `cause`. Nothing if no rule explains the fix."""
    rows = [
        {"type": "memkb-call", "command": command, "exit": status, "output": output, "cwd": cwd}
        for command, status, output in ((failed, 1, error), (worked, 0, ""))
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
    calls = intake.source.calls
    for verdict in study(calls, Backtest(calls), patterns):
        # A well-known kind has advice of its own, which need not be the fix that was given.
        if verdict.finding and verdict.finding.change and verdict.finding.example.fix:
            meta, body = draft.write_up(verdict.finding)
            cause = formats.sections(body).get("Root cause", ("", []))[0]
            return {key: meta[key] for key in (*_KEYS, "platform", "shell")} | {"cause": cause}
    return {}
