"""`memkb synthesize` and `memkb score-model`: the commands that need a model."""

from typing import Any

from memkb.cli import learned, spending
from memkb.cli.common import command, flag
from memkb.cli.output import UNKNOWN, say
from memkb.kb import KnowledgeBase
from memkb.results.models import Score, ScoredCase, SynthesizeResult


def _show_synthesis(result: SynthesizeResult) -> None:
    if not spending.is_estimate(result):
        learned.show_new(result)
    spending.show_model_run(result)


@command(
    "synthesize",
    "memkb synthesize --query digest",
    _show_synthesis,
    failed=lambda result: result["unjudged"],
)
@spending.model_options
@flag("--dry-run", "Ask the model, and write nothing.")
def synthesize(kb: KnowledgeBase, **options: Any) -> SynthesizeResult:
    """Have your model read the approved lessons, and propose broader ones and a digest."""
    return spending.agreed_run(kb.synthesize, **options)


def _show_case(case: ScoredCase) -> None:
    notes = []
    if case["reason"]:
        notes.append(case["reason"])
    if case["ungrounded"]:
        notes.append(f"{case['ungrounded']} ungrounded")
    line = f"{case['verdict']:<9}{case['name']}"
    if notes:
        line += f" ({'; '.join(notes)})"
    say(line)


def _show_score(result: Score) -> None:
    for case in result["cases"]:
        _show_case(case)
    precision = UNKNOWN if result["precision"] is None else result["precision"]
    say(
        f"{result['cost']['model']}: precision {precision}, recall {result['recall']}, "
        f"{result['unjudged']} unjudged."
    )


@command(
    "score-model",
    "MEMKB_LLM_URL=http://localhost:11434/v1 MEMKB_LLM_MODEL=qwen3 memkb score-model",
    _show_score,
    failed=lambda result: result["unjudged"],
)
def score_model(kb: KnowledgeBase) -> Score:
    """Score your model on ten short, made-up sessions, five of which hold a lesson."""
    from memkb.llm.score import score

    return score()
