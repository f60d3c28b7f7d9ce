"""`memkb bank`: what the hooks remember within one session of an agent."""

from typing import NotRequired, TypedDict

import click

from memkb.cli.common import command, flag
from memkb.cli.output import say
from memkb.env import jobs
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.session import bank, model_step, telemetry
from memkb.session.log import SessionLog, latest
from memkb.session.rows import StepRow

# `class` is a keyword, so a class statement cannot declare it.
_Entry = TypedDict("_Entry", {"id": str, "class": str, "text": str})


class _Bank(TypedDict):
    session: str
    entries: list[_Entry]
    step: NotRequired[StepRow | None]


def _take_step(log: SessionLog) -> None:
    if not model_step.is_wanted():
        if reminder := bank.step(log, ["manual"]):
            # Only a hook can speak to the agent, so the reminder waits for the next one.
            log.mark("owed", id=str(len(log.marks)), text=reminder)
    elif jobs.claim(log.path(".step")):
        model_step.run(log.id, ["manual"])
    else:
        telemetry.record(["manual"], "llm", "step_in_flight")


def _show(result: _Bank) -> None:
    for entry in result["entries"]:
        say(f"{entry['class']:<10} [{entry['id']}] {entry['text']}")
    if not result["entries"]:
        say(f"The bank of session {result['session']} is empty.")
    if step := result.get("step"):
        say(f"Step: {step['decision']} ({step['reason']}).")


@command("bank", "memkb bank --step", _show)
@click.argument("session_id", metavar="[SESSION]", default="")
@flag("--step", "Run a step first. Its reminder reaches the agent at the next hook.")
def bank_(kb: KnowledgeBase, session_id: str, step: bool) -> _Bank:
    """Show the task bank of an agent session, by default the one that ran a command last."""
    log = SessionLog(session_id or latest())
    if not log.calls:
        raise MemkbError(
            "The hooks have seen no such session. `memkb doctor` shows whether they run."
        )
    result: _Bank = {"session": log.id, "entries": []}
    if step:
        _take_step(log)
        result["step"] = next(reversed(telemetry.read()), None)
    # A model's step writes through a log of its own, so the file is read again.
    for name, entry in SessionLog(log.id).bank.items():
        result["entries"].append({"id": name, "class": entry["of"], "text": entry["text"]})
    return result
