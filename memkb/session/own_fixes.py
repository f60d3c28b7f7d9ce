"""The fixes that a running session has found for itself, judged by the gate that ingest uses."""

from typing import NamedTuple, cast

from memkb.env import paths
from memkb.gate import draft
from memkb.gate.study import study
from memkb.history.backtest import Backtest
from memkb.history.calls import Call, Source
from memkb.history.intake import root_of
from memkb.history.recorder import Recorder
from memkb.known_errors import patterns
from memkb.lesson import formats
from memkb.lesson.model import Card, Lesson
from memkb.session.log import SessionLog
from memkb.shell.signature import signature
from memkb.transcripts.events import Event, Status
from memkb.util import markdown

_CARD_KEYS = ("title", "tip", "failed", "worked", "trigger", "change", "rule")


class OwnFix(NamedTuple):
    name: str  # its id in the task bank, which is the same each time that it is found
    card: Card
    error: str  # normalised


def find(log: SessionLog) -> list[OwnFix]:
    """The fixes among a session's calls. A risky one is left out, as nobody has reviewed it."""
    calls = _history(log)
    findings = []
    for verdict in study(calls, Backtest(calls), patterns.load()):
        if verdict.finding and verdict.sighting and verdict.sighting.fix:
            findings.append(verdict.finding)
    fixes = []
    for finding in dict.fromkeys(findings):
        lesson = formats.parse_lesson(markdown.compose(*draft.write_up(finding)), "lessons/own.md")
        if not lesson.risk:
            fixes.append(_own_fix(lesson))
    return fixes


def _own_fix(lesson: Lesson) -> OwnFix:
    failure = signature(lesson.failed, lesson.error)
    name = paths.short_hash(failure.program + failure.error)
    card = {key: getattr(lesson, key) for key in _CARD_KEYS}
    card["tool"] = failure.program
    return OwnFix(f"fix-{name}", cast(Card, card), failure.error)


def _history(log: SessionLog) -> list[Call]:
    """The session's calls that have their text, as ingest would have recorded them."""
    calls = [call for call in log.calls if "command" in call]
    root = root_of(calls[0]["cwd"]) if calls else ""
    recorder = Recorder(Source("", "", log.id, "", paths.platform()), root, patterns.load())
    for call in calls:
        lines = (call["n"], call["n"])
        status: Status = "failed" if call["exit"] else "ok"
        shell = call.get("shell", "")
        # The log holds no edits, so one may have come before any command.
        recorder.feed(Event("edit", "edit", lines, status="ok"))
        recorder.feed(
            Event("shell", call["command"], lines, call["output"], status, call["cwd"], shell=shell)
        )
    return recorder.close()
