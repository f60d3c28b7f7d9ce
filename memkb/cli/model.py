"""Commands that use a model, and the task bank that a model may keep."""

from typing import Any

import click

from memkb.cli.common import command, flag, say
from memkb.cli.learn import agreed_run, model_options, show_model_run, show_new
from memkb.errors import MemkbError
from memkb.kb import KnowledgeBase
from memkb.util.types import Json


def _show_synthesis(result: Json) -> None:
    if "cap" not in result["cost"]:
        show_new(result)
    if dropped := result["rejected"].get("ungrounded"):
        say(f"Dropped {dropped} as ungrounded.")
    show_model_run(result)


@command(
    "synthesize",
    "memkb synthesize --query digest",
    _show_synthesis,
    lambda result: result["unjudged"],
)
@model_options
@flag("--dry-run", "Ask the model, and write nothing.")
def synthesize(kb: KnowledgeBase, **options: Any) -> Json:
    """Have your model read the approved lessons, and propose broader ones and a digest."""
    return agreed_run(kb.synthesize, **options)


def _show_score(result: Json) -> None:
    for case in result["cases"]:
        notes = "; ".join(
            filter(
                None, [case["reason"], case["ungrounded"] and f"{case['ungrounded']} ungrounded"]
            )
        )
        say(f"{case['verdict']:<9}{case['name']}" + (f" ({notes})" if notes else ""))
    precision = "–" if result["precision"] is None else result["precision"]
    say(
        f"{result['cost']['model']}: precision {precision}, recall {result['recall']}, {result['unjudged']} unjudged."
    )


@command(
    "score-model",
    "MEMKB_LLM_URL=http://localhost:11434/v1 MEMKB_LLM_MODEL=qwen3 memkb score-model",
    _show_score,
    lambda result: result["unjudged"],
)
def score_model(kb: KnowledgeBase) -> Json:
    """Score your model on ten short, made-up sessions, five of which hold a lesson."""
    from memkb.llm.score import score

    return score()


def _show_bank(result: Json) -> None:
    for entry in result["entries"]:
        say(f"{entry['class']:<10} [{entry['id']}] {entry['text']}")
    if not result["entries"]:
        say(f"The bank of session {result['session']} is empty.")
    if step := result.get("step"):
        say(f"Step: {step['decision']} ({step['reason']}).")


@command("bank", "memkb bank --step", _show_bank)
@click.argument("session_id", metavar="[SESSION]", default="")
@flag("--step", "Run a step first. Its reminder reaches the agent at the next hook.")
def bank_(kb: KnowledgeBase, session_id: str, step: bool) -> Json:
    """Show the task bank of an agent session, by default the one that ran a command last."""
    from memkb.env import jobs
    from memkb.session import bank, model_step, telemetry
    from memkb.session.log import SessionLog, latest

    log = SessionLog(session_id or latest())
    if not log.calls:
        raise MemkbError(
            "The hooks have seen no such session. `memkb doctor` shows whether they run."
        )
    if step and not model_step.is_wanted():
        if reminder := bank.step(log, ["manual"]):
            log.mark("owed", id=str(len(log.marks)), text=reminder)
    elif step and jobs.claim(log.path(".step")):
        model_step.run(log.id, ["manual"])
    elif step:
        telemetry.record(["manual"], "llm", "step_in_flight")
    entries = [
        {"id": name, "class": e["of"], "text": e["text"]}
        for name, e in SessionLog(log.id).bank.items()
    ]
    return {"session": log.id, "entries": entries} | (
        {"step": next(reversed(telemetry.read()), None)} if step else {}
    )
