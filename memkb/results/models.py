"""What the calls that ask a model return: `synthesize`, `teach_with`, and `ingest` with a model."""

from typing import Literal, TypedDict


class Spending(TypedDict):
    """What a run has asked of a model."""

    model: str
    requests: int
    tokens: int


class Estimate(TypedDict):
    """The most that a run would ask of a model, and the `cap` of tokens at which it would stop."""

    model: str
    requests: int
    most_tokens_in: int
    most_tokens_out: int
    cap: int


class BacklogEstimate(TypedDict):
    """About what it would cost to have a page of the backlog taught."""

    project: str
    families: int
    rules: int
    requests: int
    tokens_in: int
    tokens_out: int


# `with` is a keyword, so a class statement cannot declare it.
_Program = TypedDict("_Program", {"with": str})


class TeachingEstimate(_Program, BacklogEstimate):
    """The same, and under `with` the program that would be asked."""


Verdict = Literal["found", "missed", "wrong", "silent", "unjudged"]


class ScoredCase(TypedDict):
    """How a model did on one made-up session. `lesson` says whether the session holds one."""

    name: str
    lesson: bool
    verdict: Verdict
    ungrounded: int
    reason: str


class Score(TypedDict):
    """How a model did on all the made-up sessions. `precision` is None if it proposed nothing."""

    precision: float | None
    recall: float
    unjudged: int
    cases: list[ScoredCase]
    cost: Spending | Estimate
