"""Memory within a session, by rules: keep the task bank, and decide whether to remind the agent."""

from __future__ import annotations

import time

from memkb.lesson.card import forms
from memkb.session import telemetry
from memkb.shell import output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.history.calls import Call
    from memkb.session.log import SessionLog
    from memkb.session.rows import LoggedCall

BUDGET = 150  # tokens of one reminder
INTERVAL = 25  # calls between steps when nothing else triggers one
STREAK = 3


def triggers(calls: list[LoggedCall]) -> list[str]:
    """Why a step is due after the last call, if it is."""
    last, recent = calls[-1], calls[-12:-1]
    streak = next((n for n, call in enumerate(reversed(calls)) if not call["failed"]), len(calls))
    due = {
        "repeated_failure": last["failed"]
        and last.get("error")
        and any(c.get("error") == last["error"] for c in calls[:-1]),
        "tool_error_streak": streak and streak % STREAK == 0,
        "loop_signal": sum(call["hash"] == last["hash"] for call in recent[-5:]) >= 2,
        "interval": last["n"] % INTERVAL == 0,
    }
    return [name for name, is_due in due.items() if is_due][:3]


class Writes:
    """Changes to a bank, counted for telemetry."""

    def __init__(self, log: SessionLog) -> None:
        self._log, self.counts, self.accepted = log, telemetry.no_writes(), 0

    def put(self, entry_id: str, kind: str, text: str, **extra: object) -> None:
        old = self._log.bank.get(entry_id)
        if old is None or old["text"] != text:
            self._log.mark("entry", id=entry_id, of=kind, text=text, **extra)
            self.counts[kind]["updated" if old else "added"] += 1
            self.accepted += 1

    def delete(self, entry_id: str) -> None:
        if old := self._log.bank.get(entry_id):
            self._log.mark("forgotten", id=entry_id)
            self.counts[old["of"]]["deleted"] += 1
            self.accepted += 1


def unlearned(log: SessionLog) -> list[LoggedCall]:
    """Refused calls after which something has worked since the gate last looked."""
    judged = max((int(mark["n"]) for mark in log.marks if mark.get("kind") == "judged"), default=0)
    worked = max(
        (
            call["n"]
            for call in log.calls
            if "command" in call and call["n"] > judged and not call.get("blamed")
        ),
        default=0,
    )
    return [call for call in log.calls if call.get("blamed") and call["n"] < worked]


def _history(log: SessionLog) -> list[Call]:
    from memkb.env import paths
    from memkb.history.calls import Source
    from memkb.history.intake import root_of
    from memkb.history.recorder import Recorder
    from memkb.known_errors import patterns
    from memkb.transcripts.events import Event, Status

    rows = [row for row in log.calls if "command" in row]
    source = Source("", "", log.id, "", paths.platform())
    recorder = Recorder(source, root_of(rows[0]["cwd"]) if rows else "", patterns.load())
    for row in rows:
        lines, shell = (row["n"], row["n"]), row.get("shell", "")
        status: Status = "failed" if row["exit"] else "ok"
        # The log holds no edits, so one may have come before any command.
        recorder.feed(Event("edit", "edit", lines, status="ok"))
        recorder.feed(
            Event("shell", row["command"], lines, row["output"], status, row["cwd"], shell=shell)
        )
    return recorder.close()


def learn(log: SessionLog, writes: Writes) -> None:
    """Put the session's calls to the rules. Each fix that is not risky is a procedural entry."""
    from memkb.env import paths
    from memkb.gate import draft
    from memkb.gate.study import study
    from memkb.history.backtest import Backtest
    from memkb.known_errors import patterns
    from memkb.lesson import formats
    from memkb.shell import signature
    from memkb.util import markdown

    calls = _history(log)
    verdicts = study(calls, Backtest(calls), patterns.load())
    fixed = (
        each.finding for each in verdicts if each.finding and each.sighting and each.sighting.fix
    )
    for found in dict.fromkeys(fixed):
        lesson = formats.parse_lesson(markdown.compose(*draft.write_up(found)), "lessons/own.md")
        tool, _, error = signature.signature(lesson.failed, lesson.error)
        card = {
            key: getattr(lesson, key)
            for key in ("title", "tip", "failed", "worked", "trigger", "change", "rule")
        }
        if not lesson.risk:
            name = f"fix-{paths.file_name(tool + error)[-8:]}"
            writes.put(name, "procedural", forms(card)[0], card=card | {"tool": tool}, error=error)
    log.mark("judged", n=log.calls[-1]["n"])


def _take_stock(log: SessionLog, writes: Writes) -> list[str]:
    """Write what the calls show, and return the entries that bear on the last one."""
    calls, bearing = log.calls, []
    last = calls[-1]
    same = [
        call
        for call in calls
        if call["failed"] and call.get("error") == last.get("error") and "command" in call
    ]
    fixes = [
        name
        for name, entry in log.bank.items()
        if entry.get("error") and entry["error"] == last.get("error")
    ]
    if last["failed"] and last.get("error") and len(same) > 1:
        tried = "; ".join(dict.fromkeys(call["command"].split("\n")[0][:80] for call in same[-3:]))
        name = f"failure-{same[0]['n']}"
        said = (output.complaints(last["output"]) or [last["error"]])[0].strip()[:160]
        writes.put(
            name, "knowledge", f"This error has now come {len(same)} times: {said}\nTried: {tried}"
        )
        bearing = fixes or [name] * (len(same) > 2)  # a second try is ordinary work
    if sum(call["hash"] == last["hash"] for call in calls[-6:]) > 2:
        writes.put(
            "loop",
            "status",
            "The same command has given the same result three times. Running it again will not change it.",
        )
        bearing = bearing or ["loop"] * last["failed"]  # polling may well repeat itself
    else:
        writes.delete("loop")
    if last["failed"] and all(call["failed"] for call in calls[-STREAK:]) and len(calls) >= STREAK:
        writes.put("streak", "status", f"At least the last {STREAK} commands have failed.")
    else:
        writes.delete("streak")
    return bearing


def judge_reminder(log: SessionLog, text: str, cites: list[str], quiet: bool) -> str:
    """Why a reminder may or may not be given, as a telemetry reason."""
    from memkb.util.text import tokens

    if not cites or not set(cites) <= log.bank.keys():
        return "uncited"
    if tokens(text) > BUDGET:
        return "over_budget"
    if set(cites) <= log.remembered("warned"):
        return "duplicate_reminder"
    return "suppressed" if quiet else "intervened"


def step(log: SessionLog, due: list[str], quiet: bool = False) -> str:
    """One step by rules. Returns the reminder, if any. `quiet`: the agent has just had advice."""
    from memkb.util.text import tokens

    started, writes = time.monotonic(), Writes(log)
    if unlearned(log):
        learn(log, writes)
    cites = _take_stock(log, writes) if log.calls else []
    if {"post_compaction", "manual"} & set(due):
        cites = [name for name, entry in reversed(log.bank.items()) if entry["of"] != "status"]

    def words(names: list[str]) -> str:
        return "\n".join(
            ["From this session:", *(f"[{name}] {log.bank[name]['text']}" for name in names)]
        )

    while len(cites) > 1 and tokens(words(cites)) > BUDGET:
        cites.pop()
    if not cites:
        reason = "no_repeated_failure" if log.bank else "bank_empty"
    else:
        reason = (
            "no_consumer"
            if due == ["turn_end"]
            else judge_reminder(log, words(cites), cites, quiet)
        )
    latency = round(1000 * (time.monotonic() - started))
    telemetry.record(
        due,
        "rules",
        reason,
        writes.counts,
        accepted=writes.accepted,
        cited=len(cites),
        latency_ms=latency,
    )
    if reason != "intervened":
        return ""
    for name in cites:
        log.mark("warned", id=name)
    return words(cites)
