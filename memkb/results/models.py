"""The results of the calls that ask a model: `synthesize`, `teach_with` and `memkb score-model`."""

from typing import Literal, NotRequired, TypedDict

from memkb.results.learning import IngestResult, ModelCost, TeachResult


class SynthesizeResult(IngestResult):
    """What `synthesize` has proposed. It has the keys of an ingest, and always a `cost`."""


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


class TeachWithResult(TeachResult):
    """What `teach_with` made of a program's lessons. The last two keys are there if it was `asked`."""

    estimate: TeachingEstimate
    asked: bool
    problem: str  # why the second round failed, if it did
    cost: NotRequired[ModelCost]
    saved: NotRequired[str]  # the file that keeps the program's lessons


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
    cost: ModelCost
