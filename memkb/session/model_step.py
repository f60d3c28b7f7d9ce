"""A step of the task bank by a model: detached from the hook, one at a time, under a deadline."""

from __future__ import annotations

import json
import os
import time

from memkb.env import jobs, paths, variables
from memkb.session import bank, telemetry
from memkb.session.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_ENTRIES = 40


def is_wanted() -> bool:
    """Has the user set a model? Hooks ask this, so their config is parsed only if it may say so."""
    if variables.get("llm_url") or variables.get("llm_model"):
        return True
    if "llm" not in paths.read_text(paths.user_config()).replace("\0", "").lower():
        return False
    from memkb.env.config import user_setting
    from memkb.errors import MemkbError

    try:
        return bool(user_setting("llm", "url") or user_setting("llm", "model"))
    except MemkbError:
        return False


def start(log: SessionLog, due: list[str]) -> None:
    if jobs.claim(log.path(".step")):
        jobs.detach("step", log.id, *due)
    else:
        telemetry.record(due, "llm", "step_in_flight")


def _is_grounded(text: str, log: SessionLog) -> bool:
    """Whatever stands in backticks must have run, or been printed, in this session."""
    seen = "\n".join(f"{call.get('command', '')}\n{call.get('output', '')}" for call in log.calls)
    return all(part in seen for part in text.split("`")[1::2])


def _apply(operation: Any, log: SessionLog, writes: bank.Writes) -> bool:
    from memkb.util.redact import redact

    name = operation.get("id") if isinstance(operation, dict) else None
    if not (
        isinstance(name, str)
        and 0 < len(name) <= 40
        and name.replace("-", "").replace("_", "").isalnum()
    ):
        return False
    old, kind, text = log.bank.get(name), operation.get("class"), operation.get("text")
    if old and "card" in old:  # the gate proved this one
        return False
    if operation.get("op") == "delete" and old:
        writes.delete(name)
        return True
    kind = old["of"] if old else kind
    is_due = operation.get("op") == ("update" if old else "add") and (
        old or len(log.bank) < _MAX_ENTRIES
    )
    if (
        is_due
        and kind in telemetry.CLASSES
        and isinstance(text, str)
        and 0 < len(text) <= 400
        and _is_grounded(text, log)
    ):
        writes.put(name, str(kind), redact(text))
        return True
    return False


def _remind(reminder: Any, log: SessionLog) -> tuple[str, int]:
    """The telemetry reason, and how many entries the reminder cites."""
    from memkb.shell.risk import risk
    from memkb.util.redact import redact

    if reminder is None:
        return "model_silent", 0
    text, cites = reminder.get("text"), reminder.get("cites") or []
    if not (isinstance(text, str) and text.strip() and isinstance(cites, list)):
        return "unparseable", 0
    cites = list(dict.fromkeys(map(str, cites)))
    words = f"From this session, in a model's unchecked words: {redact(text)} [{', '.join(cites)}]"
    reason = bank.judge_reminder(
        log, words, cites if _is_grounded(text, log) else [], quiet=bool(risk("", text))
    )
    if reason == "intervened":
        log.mark("owed", id=f"model-{time.time_ns()}", text=words)
        for name in cites:
            log.mark("warned", id=name)
    return reason, len(log.bank.keys() & set(cites))


def step(log: SessionLog, due: list[str]) -> str:
    """Returns the telemetry reason."""
    import dataclasses

    from memkb import llm
    from memkb.env.config import user_setting
    from memkb.errors import MemkbError
    from memkb.llm.client import Endpoint, ModelClient, NoAnswer

    started, writes, counts = time.monotonic(), bank.Writes(log), {"dropped": 0, "cited": 0}
    if bank.unlearned(log):
        bank.learn(log, writes)
    try:
        deadline = int(user_setting("llm", "deadline", "30"))
        client = ModelClient(
            dataclasses.replace(Endpoint.configured(), timeout=deadline), retries=0
        )
    except (MemkbError, ValueError):
        telemetry.record(due, "llm", "no_client", writes.counts, accepted=writes.accepted)
        return "no_client"
    entries = [
        {"id": name, "class": entry["of"], "text": entry["text"]}
        for name, entry in log.bank.items()
    ]
    calls = [
        {"command": c["command"], "failed": c["failed"], "output": c["output"]}
        for c in log.calls[-12:]
        if "command" in c
    ]
    system, user, reply = (
        llm.prompt("step.md"),
        json.dumps({"why": due, "bank": entries, "calls": calls}, indent=1, ensure_ascii=False),
        "",
    )
    try:
        reply = client.ask(system, user, 800)
        said = json.loads(reply.strip().removeprefix("```json").strip("`"))
        if not isinstance(said["operations"], list) or not isinstance(
            said["reminder"], dict | None
        ):
            raise TypeError
        log.marks = SessionLog(log.id).marks  # hooks have gone on meanwhile
        counts["dropped"] = sum(
            not _apply(operation, log, writes) for operation in said["operations"]
        )
        if said["operations"] and counts["dropped"] == len(said["operations"]):
            reason = "all_operations_invalid"
        else:
            reason, counts["cited"] = _remind(said["reminder"], log)
    except NoAnswer as failure:
        reply, reason = (
            failure.text,
            "deadline" if failure.late else "unparseable" if failure.text else "client_error",
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        reason = "unparseable"
    llm.trace(system, user, reply, telemetry.DECISIONS[reason], reason)
    latency = round(1000 * (time.monotonic() - started))
    telemetry.record(
        due,
        "llm",
        reason,
        writes.counts,
        accepted=writes.accepted,
        tokens=client.spent,
        latency_ms=latency,
        **counts,
    )
    return reason


def run(session_id: str, due: list[str]) -> None:
    log = SessionLog(session_id)
    paths.write_atomic(log.path(".step"), str(os.getpid()).encode())
    try:
        absent = step(log, due) in ("no_client", "client_error", "deadline")
        if (
            absent and due != ["manual"] and (reminder := bank.step(SessionLog(session_id), due))
        ):  # rules stand in
            log.mark("owed", id=f"rules-{time.time_ns()}", text=reminder)
    finally:
        os.unlink(log.path(".step"))
