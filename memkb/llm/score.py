"""Score the user's own model on a few short, made-up sessions whose right answers are known."""

import json
import tempfile
from importlib import resources
from pathlib import Path

from memkb.learn.runs import Options
from memkb.lesson import TOOL_FAILURES
from memkb.llm import questions
from memkb.store.queries import Query
from memkb.store.setup import template
from memkb.util import markdown
from memkb.util.types import Json


def score() -> Json:
    judge = questions.make_judge(Options(dry_run=True))
    query = Query(
        TOOL_FAILURES, markdown.load_yaml(template("default.yaml"))["queries"][0]["question"]
    )
    cases, wrong = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        for case in json.loads(
            resources.files("memkb.llm").joinpath("cases.json").read_text("utf-8")
        ):
            rows = (
                {"type": "memkb-call", "command": command, "output": output, "exit": code}
                for command, output, code in case["calls"]
            )
            (path := Path(scratch, "case.jsonl")).write_text(
                "".join(json.dumps(row) + "\n" for row in rows)
            )
            outcome, _, incidents = questions.ask_transcript(judge, path, "score", query)
            hit = any(case["fix"] in incident["worked"] for incident in incidents)
            wrong += len(incidents) - hit
            verdict = (
                "unjudged"
                if outcome.unjudged
                else "found"
                if hit
                else "wrong"
                if incidents
                else "missed"
                if case["fix"]
                else "silent"
            )
            cases.append(
                {
                    "name": case["name"],
                    "lesson": bool(case["fix"]),
                    "verdict": verdict,
                    "ungrounded": outcome.ungrounded,
                    "reason": next(iter(outcome.unjudged), ""),
                }
            )
    found = sum(case["verdict"] == "found" for case in cases)
    return {
        "precision": round(found / (found + wrong), 3) if found + wrong else None,
        "recall": round(found / sum(case["lesson"] for case in cases), 3),
        "unjudged": sum(case["verdict"] == "unjudged" for case in cases),
        "cases": cases,
        "cost": questions.cost(judge),
    }
