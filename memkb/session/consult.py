"""A step of the task bank by a model: ask it, and keep only what the session bears out."""

import dataclasses
import json
import time
from typing import NamedTuple

from memkb import llm
from memkb.env.config import user_setting
from memkb.env.forgotten import redact
from memkb.errors import MemkbError
from memkb.llm.client import Endpoint, ModelClient, NoAnswer
from memkb.session import bank, telemetry
from memkb.session.log import SessionLog
from memkb.shell.risk import risk
from memkb.util.types import Json

_DEFAULT_DEADLINE = "30"  # seconds
_SHOWN_CALLS = 12
_REPLY_TOKENS = 800
_MAX_ENTRIES = 40
_MAX_ID_CHARS = 40
_MAX_TEXT_CHARS = 400


class _Ending(NamedTuple):
    """How a step has ended, for its telemetry."""

    reason: str
    cited: int = 0
    dropped: int = 0


def step(log: SessionLog, due: list[str]) -> str:
    """Take one step, and return its telemetry reason. A reminder waits for the next hook."""
    started = time.monotonic()
    writes = bank.Writes(log)
    if bank.unlearned(log):
        bank.learn(log, writes)
    try:
        client = _client()
    except (MemkbError, ValueError):
        telemetry.record(due, "llm", "no_client", writes.counts, accepted=writes.accepted)
        return "no_client"

    system = llm.prompt("step.md")
    question = _question(log, due)
    reply = ""
    try:
        reply = client.ask(system, question, _REPLY_TOKENS)
        ending = _follow(reply, log, writes)
    except NoAnswer as failure:
        reply = failure.text
        ending = _Ending(_reason_for(failure))
    except (ValueError, KeyError, TypeError, RecursionError):
        ending = _Ending("unparseable")

    llm.trace(system, question, reply, telemetry.DECISIONS[ending.reason], ending.reason)
    telemetry.record(
        due,
        "llm",
        ending.reason,
        writes.counts,
        accepted=writes.accepted,
        dropped=ending.dropped,
        cited=ending.cited,
        tokens=client.spent,
        latency_ms=telemetry.milliseconds_since(started),
    )
    return ending.reason


def _client() -> ModelClient:
    deadline = int(user_setting("llm", "deadline", _DEFAULT_DEADLINE))
    return ModelClient(dataclasses.replace(Endpoint.configured(), timeout=deadline), retries=0)


def _question(log: SessionLog, due: list[str]) -> str:
    entries = []
    for name, entry in log.bank.items():
        entries.append({"id": name, "class": entry["of"], "text": entry["text"]})
    calls = []
    for call in log.calls[-_SHOWN_CALLS:]:
        if "command" in call:
            calls.append(
                {"command": call["command"], "failed": call["failed"], "output": call["output"]}
            )
    return json.dumps({"why": due, "bank": entries, "calls": calls}, indent=1, ensure_ascii=False)


def _reason_for(failure: NoAnswer) -> str:
    if failure.late:
        return "deadline"
    if failure.text:
        return "unparseable"
    return "client_error"


def _follow(reply: str, log: SessionLog, writes: bank.Writes) -> _Ending:
    """Carry out a reply's operations, and then judge its reminder."""
    said = json.loads(reply.strip().removeprefix("```json").strip("`"))
    operations = said["operations"]
    reminder = said["reminder"]
    if not isinstance(operations, list) or not isinstance(reminder, dict | None):
        return _Ending("unparseable")
    # Hooks have gone on while the model was thinking.
    log.refresh()
    dropped = 0
    for operation in operations:
        if not _apply(operation, log, writes):
            dropped += 1
    if operations and dropped == len(operations):
        return _Ending("all_operations_invalid", dropped=dropped)
    if reminder is None:
        return _Ending("model_silent", dropped=dropped)
    return _remind(reminder, log)._replace(dropped=dropped)


def _apply(operation: object, log: SessionLog, writes: bank.Writes) -> bool:
    """Carry out one operation on the bank. False if it is refused."""
    if not isinstance(operation, dict) or not _is_entry_id(operation.get("id")):
        return False
    name = operation["id"]
    old = log.bank.get(name)
    # The gate has proved an entry with a card, and a model may not touch that.
    if old and "card" in old:
        return False
    verb = operation.get("op")
    if old and verb == "delete":
        writes.delete(name)
        return True
    if old and verb == "update":
        kind = old["of"]
    elif not old and verb == "add" and len(log.bank) < _MAX_ENTRIES:
        kind = operation.get("class", "")
    else:
        return False
    if kind not in telemetry.CLASSES or not _is_entry_text(operation.get("text"), log):
        return False
    writes.put(name, kind, redact(operation["text"]))
    return True


def _is_entry_id(name: object) -> bool:
    if not isinstance(name, str) or len(name) > _MAX_ID_CHARS:
        return False
    return name.replace("-", "").replace("_", "").isalnum()


def _is_entry_text(text: object, log: SessionLog) -> bool:
    return isinstance(text, str) and 0 < len(text) <= _MAX_TEXT_CHARS and _is_grounded(text, log)


def _is_grounded(text: str, log: SessionLog) -> bool:
    """Has all that a text puts in backticks been run, or printed, in this session?"""
    texts = []
    for call in log.calls:
        texts += [call.get("command", ""), call.get("output", "")]
    seen = "\n".join(texts)
    quoted = text.split("`")[1::2]
    return all(code in seen for code in quoted)


def _remind(reminder: Json, log: SessionLog) -> _Ending:
    """Leave a reminder for the next hook, if it passes the checks that one by rules must pass."""
    text = reminder.get("text")
    given = reminder.get("cites") or []
    if not (isinstance(text, str) and text.strip() and isinstance(given, list)):
        return _Ending("unparseable")
    cites = list(dict.fromkeys(str(name) for name in given))
    words = f"From this session, in a model's unchecked words: {redact(text)} [{', '.join(cites)}]"
    if _is_grounded(text, log):
        # Nobody has reviewed these words, so risky advice is held back.
        reason = bank.judge_reminder(log, words, cites, quiet=bool(risk("", text)))
    else:
        reason = "uncited"
    if reason == "intervened":
        log.mark("owed", id=f"model-{time.time_ns()}", text=words)
        for name in cites:
            log.mark("warned", id=name)
    return _Ending(reason, cited=len(log.bank.keys() & set(cites)))
