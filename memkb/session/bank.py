"""Memory within a session, by rules: keep the task bank, and decide whether to remind the agent.

Hooks import this, so what only a step needs is imported in the step.
"""

from __future__ import annotations

import time

from memkb.lesson.card import forms
from memkb.session import telemetry
from memkb.shell import output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.session.log import SessionLog
    from memkb.session.rows import LoggedCall

BUDGET = 150  # tokens of one reminder
INTERVAL = 25  # calls between steps when nothing else triggers one
STREAK = 3  # failed calls in a row
# It is a loop when the same call gives the same result this often, among so many calls.
_LOOP_REPEATS = 3
_LOOP_WINDOW = 6
_ORDINARY_TRIES = 2  # a second try that meets the same error needs no reminder
# What the entry of a repeated failure quotes.
_QUOTED_TRIES = 3
_COMMAND_CHARS = 80
_ERROR_CHARS = 160

_LOOP_TEXT = (
    "The same command has given the same result three times. Running it again will not change it."
)
_STREAK_TEXT = f"At least the last {STREAK} commands have failed."


class Writes:
    """Changes to a bank, counted for telemetry."""

    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self.counts = telemetry.no_writes()
        self.accepted = 0

    def put(self, entry_id: str, kind: str, text: str, **extra: object) -> None:
        """Add an entry, or update it if its text differs."""
        old = self._log.bank.get(entry_id)
        if old and old["text"] == text:
            return
        self._log.mark("entry", id=entry_id, of=kind, text=text, **extra)
        self._count(kind, "updated" if old else "added")

    def delete(self, entry_id: str) -> None:
        if old := self._log.bank.get(entry_id):
            self._log.mark("forgotten", id=entry_id)
            self._count(old["of"], "deleted")

    def _count(self, kind: str, write: str) -> None:
        self.counts[kind][write] += 1
        self.accepted += 1


def _streak(calls: list[LoggedCall]) -> int:
    """How many of the last calls have failed in a row."""
    for count, call in enumerate(reversed(calls)):
        if not call["failed"]:
            return count
    return len(calls)


def _is_looping(calls: list[LoggedCall]) -> bool:
    hashes = [call["hash"] for call in calls[-_LOOP_WINDOW:]]
    return hashes.count(hashes[-1]) >= _LOOP_REPEATS


def triggers(calls: list[LoggedCall]) -> list[str]:
    """Why a step is due after the last call, if it is."""
    *earlier, last = calls
    due = []
    error = last.get("error")
    if last["failed"] and error and any(call.get("error") == error for call in earlier):
        due.append("repeated_failure")
    streak = _streak(calls)
    if streak and streak % STREAK == 0:
        due.append("tool_error_streak")
    if _is_looping(calls):
        due.append("loop_signal")
    if last["n"] % INTERVAL == 0:
        due.append("interval")
    return due[: telemetry.MAX_TRIGGERS]


def unlearned(log: SessionLog) -> list[LoggedCall]:
    """Refused calls after which something has worked since the gate last looked."""
    judged = 0
    for mark in log.marks:
        if mark.get("kind") == "judged":
            judged = max(judged, int(mark["n"]))
    last_worked = 0
    for call in log.calls:
        if call["n"] > judged and "command" in call and not call.get("blamed"):
            last_worked = max(last_worked, call["n"])
    return [call for call in log.calls if call.get("blamed") and call["n"] < last_worked]


def learn(log: SessionLog, writes: Writes) -> None:
    """Put the session's calls to the gate, and keep each fix as a procedural entry."""
    from memkb.session import own_fixes

    for fix in own_fixes.find(log):
        fullest = forms(fix.card)[0]
        writes.put(fix.name, "procedural", fullest, card=fix.card, error=fix.error)
    log.mark("judged", n=log.calls[-1]["n"])


def _note_repeated_failure(log: SessionLog, writes: Writes) -> list[str]:
    """Keep count of the last call's error if it has come before. Returns the entries to cite."""
    last = log.calls[-1]
    error = last.get("error")
    if not (last["failed"] and error):
        return []
    same = []
    for call in log.calls:
        if call["failed"] and call.get("error") == error and "command" in call:
            same.append(call)
    if len(same) < 2:
        return []
    fixes = [name for name, entry in log.bank.items() if entry.get("error") == error]
    name = f"failure-{same[0]['n']}"
    said = output.complaints(last["output"]) or [error]
    writes.put(name, "knowledge", _repeated_failure_text(said[0], same))
    if fixes or len(same) <= _ORDINARY_TRIES:
        return fixes
    return [name]


def _repeated_failure_text(error: str, calls: list[LoggedCall]) -> str:
    tried = []
    for call in calls[-_QUOTED_TRIES:]:
        first_line, _, _ = call["command"].partition("\n")
        tried.append(first_line[:_COMMAND_CHARS])
    return (
        f"This error has now come {len(calls)} times: {error.strip()[:_ERROR_CHARS]}\n"
        f"Tried: {'; '.join(dict.fromkeys(tried))}"
    )


def _take_stock(log: SessionLog, writes: Writes) -> list[str]:
    """Write what the calls show, and return the entries that bear on the last one."""
    if not log.calls:
        return []
    bearing = _note_repeated_failure(log, writes)
    if _is_looping(log.calls):
        writes.put("loop", "status", _LOOP_TEXT)
        # Polling may well repeat itself, so only a loop that fails is worth a reminder.
        if not bearing and log.calls[-1]["failed"]:
            bearing = ["loop"]
    else:
        writes.delete("loop")
    if _streak(log.calls) >= STREAK:
        writes.put("streak", "status", _STREAK_TEXT)
    else:
        writes.delete("streak")
    return bearing


def _is_over_budget(text: str) -> bool:
    from memkb.util.text import tokens

    return tokens(text) > BUDGET


def _reminder(log: SessionLog, cites: list[str]) -> str:
    entries = log.bank
    lines = [f"[{name}] {entries[name]['text']}" for name in cites]
    return "\n".join(["From this session:", *lines])


def judge_reminder(log: SessionLog, text: str, cites: list[str], quiet: bool) -> str:
    """Why a reminder may or may not be given, as a telemetry reason."""
    if not cites or not set(cites) <= log.bank.keys():
        return "uncited"
    if _is_over_budget(text):
        return "over_budget"
    if set(cites) <= log.remembered("warned"):
        return "duplicate_reminder"
    if quiet:
        return "suppressed"
    return "intervened"


def _reason(log: SessionLog, due: list[str], cites: list[str], quiet: bool) -> str:
    """The telemetry reason of a step by rules."""
    if not log.bank:
        return "bank_empty"
    if not cites:
        return "no_repeated_failure"
    # The agent has stopped, and would not hear it.
    if due == ["turn_end"]:
        return "no_consumer"
    return judge_reminder(log, _reminder(log, cites), cites, quiet)


def step(log: SessionLog, due: list[str], quiet: bool = False) -> str:
    """Take one step by rules, and return the reminder, if there is one.

    `quiet` holds a reminder back, as when the agent has just had advice.
    """
    started = time.monotonic()
    writes = Writes(log)
    if unlearned(log):
        learn(log, writes)
    cites = _take_stock(log, writes)
    # The agent has forgotten, or the user has asked: all that lasts is due, the newest first.
    if "post_compaction" in due or "manual" in due:
        cites = [name for name, entry in reversed(log.bank.items()) if entry["of"] != "status"]
    while len(cites) > 1 and _is_over_budget(_reminder(log, cites)):
        cites.pop()

    reason = _reason(log, due, cites, quiet)
    telemetry.record(
        due,
        "rules",
        reason,
        writes.counts,
        accepted=writes.accepted,
        cited=len(cites),
        latency_ms=telemetry.milliseconds_since(started),
    )
    if reason != "intervened":
        return ""
    for name in cites:
        log.mark("warned", id=name)
    return _reminder(log, cites)
