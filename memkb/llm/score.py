"""Score the user's own model on a few short, made-up sessions whose right answers are known."""

import json
import tempfile
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from memkb.lesson import TOOL_FAILURES
from memkb.llm import extract, loop
from memkb.llm.client import Endpoint, ModelClient
from memkb.results.models import Score, ScoredCase, Verdict
from memkb.store.queries import Query
from memkb.store.setup import template
from memkb.util import markdown


class _Case(NamedTuple):
    """One session of cases.json."""

    name: str
    fix: str | None  # the command that a model should find; None if there is no lesson
    calls: list[tuple[str, str, int]]  # each command, its output and its exit status

    def transcript(self) -> str:
        text = ""
        for command, output, status in self.calls:
            row = {"type": "memkb-call", "command": command, "output": output, "exit": status}
            text += json.dumps(row) + "\n"
        return text


def _cases() -> list[_Case]:
    text = resources.files("memkb.llm").joinpath("cases.json").read_text("utf-8")
    return [_Case(**case) for case in json.loads(text)]


def _standard_query() -> Query:
    """The question about failures as memkb ships it, so that scores can be compared."""
    first = markdown.load_yaml(template("default.yaml"))["queries"][0]
    return Query(TOOL_FAILURES, first["question"])


def _has_fix(case: _Case, reading: extract.Extraction) -> bool:
    return any(case.fix in finding.worked for finding in reading.findings)


def _verdict(case: _Case, reading: extract.Extraction) -> Verdict:
    if reading.outcome.unjudged:
        return "unjudged"
    if _has_fix(case, reading):
        return "found"
    if reading.findings:
        return "wrong"
    if case.fix:
        return "missed"
    return "silent"


def score() -> Score:
    """Put the standard question to each case, and compare the answers with the known ones."""
    endpoint = Endpoint.configured()
    # No reply is saved, so that each score asks the model again.
    judge = loop.ChunkJudge(endpoint, ModelClient(endpoint), keep=False)
    query = _standard_query()
    scored: list[ScoredCase] = []
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "case.jsonl")
        for case in _cases():
            path.write_text(case.transcript())
            reading = extract.read(judge, path, "score", query)
            # A case holds one lesson at most, so every other finding is wrong.
            wrong += len(reading.findings)
            if _has_fix(case, reading):
                wrong -= 1
            scored.append(
                {
                    "name": case.name,
                    "lesson": bool(case.fix),
                    "verdict": _verdict(case, reading),
                    "ungrounded": reading.outcome.ungrounded,
                    "reason": next(iter(reading.outcome.unjudged), ""),
                }
            )
    verdicts = [case["verdict"] for case in scored]
    found = verdicts.count("found")
    precision = None
    if found + wrong:
        precision = round(found / (found + wrong), 3)
    return {
        "precision": precision,
        "recall": round(found / sum(case["lesson"] for case in scored), 3),
        "unjudged": verdicts.count("unjudged"),
        "cases": scored,
        "cost": judge.cost(),
    }
