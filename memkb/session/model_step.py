"""Start a model's step of the task bank: detached from the hook, and one at a time.

Hooks import this. The step itself is in `consult`.
"""

from __future__ import annotations

import os
import time

from memkb.env import jobs, paths, variables
from memkb.session import bank, telemetry
from memkb.session.log import SessionLog

_CLAIM = ".step"  # the suffix of the file that a session's running step holds
_MODEL_IS_ABSENT = ("no_client", "client_error", "deadline")


def is_wanted() -> bool:
    """Has the user set a model?"""
    if variables.get("llm_url") or variables.get("llm_model"):
        return True
    # Hooks ask this, so the config is parsed only if it may say so. UTF-16 puts zeros between letters.
    if "llm" not in paths.read_text(paths.user_config()).replace("\0", "").lower():
        return False
    from memkb.env.config import user_setting
    from memkb.errors import MemkbError

    try:
        return bool(user_setting("llm", "url") or user_setting("llm", "model"))
    except MemkbError:
        return False


def start(log: SessionLog, due: list[str]) -> None:
    """Have a background process take a step, unless one is at it already."""
    if jobs.claim(log.path(_CLAIM)):
        jobs.detach("step", log.id, *due)
    else:
        telemetry.record(due, "llm", "step_in_flight")


def run(session_id: str, due: list[str]) -> None:
    """Take the step that has been claimed, and give the claim up."""
    from memkb.session import consult

    log = SessionLog(session_id)
    paths.write_atomic(log.path(_CLAIM), str(os.getpid()).encode())
    try:
        reason = consult.step(log, due)
        if reason in _MODEL_IS_ABSENT and due != ["manual"]:
            _let_rules_stand_in(SessionLog(session_id), due)
    finally:
        os.unlink(log.path(_CLAIM))


def _let_rules_stand_in(log: SessionLog, due: list[str]) -> None:
    if reminder := bank.step(log, due):
        log.mark("owed", id=f"rules-{time.time_ns()}", text=reminder)
