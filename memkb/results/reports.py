"""The results of `report` and `stats`."""

from typing import TypedDict

from memkb.results.review import FailureCost, NamedLesson, TeamFigures


class ReportTotals(TypedDict):
    """How many lessons have each status, and how often the live ones' failures were seen."""

    approved: int
    proposed: int
    rejected: int
    retired: int
    failures: int


class TeachingLine(TypedDict):
    """A line of the project's own instructions that teaches a failing command."""

    path: str  # from the project's folder
    line: int
    text: str


class SinceApproval(TypedDict):
    """How often a failure was stopped, repaired and seen again after its lesson was approved."""

    stopped: int
    repaired: int
    recurred: int


class RepeatedFailure(NamedLesson):
    """A failure that was seen in two or more sessions, and what would end it."""

    status: str  # "approved" or "proposed"
    seen: int  # sessions
    category: str | None
    cause: str  # the root cause, or the error if the lesson names none
    has_root_cause: bool
    systemic_fix: str
    taught_by: list[TeachingLine]
    cost: FailureCost | None  # None if the user's history lacks the failure
    since: SinceApproval | None  # None for a proposal


class RecentFailure(NamedLesson):
    """A failure that was seen in the last seven days."""

    times: int


class FailureReport(TypedDict):
    """What keeps going wrong, by a given set of lessons."""

    totals: ReportTotals
    top_category: str | None
    categories: dict[str, int]  # the sessions of each, the most first
    patterns: list[RepeatedFailure]
    last_7_days: list[RecentFailure]
    until: str  # the last of those days


class ReportResult(FailureReport):
    """What keeps going wrong in this project, and the figures that the team has shared."""

    team: TeamFigures


class OutcomeCounts(TypedDict):
    """What the hooks saw happen after a lesson was used."""

    worked: int
    verified: int
    regression: int
    stale: int
    recurred: int
    misrepaired: int


class FeedbackNote(TypedDict):
    """One piece of feedback, as it was given."""

    at: str
    verdict: str | None
    lesson: str | None
    note: str | None


class UsageFigures(TypedDict):
    """How lessons were used and rated, by this user's journal. A share of nothing is None."""

    denied: int
    repaired: int
    outcomes: OutcomeCounts
    recalls: int
    answered: int  # recalls that found a lesson
    feedback_coverage: float | None  # of the lessons given, those with feedback or an outcome
    usefulness: float | None
    false_positive_rate: float | None
    missed_rate: float | None
    notes: list[FeedbackNote]


class FailureRate(TypedDict):
    """The share of a project's sessions with a lesson's failure, before and after its approval."""

    id: str
    before: float | None
    after: float | None
    sessions_before: int
    sessions_after: int


class UpdateRate(TypedDict):
    """How many chunks a standing query has seen in all, and how many of them taught something."""

    id: str
    chunks: int
    updates: int
    update_rate: float | None


class Latency(TypedDict):
    """The median and the longest time, in milliseconds."""

    median: float
    max: int


class StepFigures(TypedDict):
    """The steps that the memory within a session has taken, in all projects."""

    count: int
    decisions: dict[str, dict[str, int]]  # for each decision, how often each reason led to it
    tokens: int
    latency_ms: Latency


class StatsResult(UsageFigures):
    """Whether the lessons help: by the team's counts, and by this user's journal."""

    team: TeamFigures
    failures: list[FailureRate]
    queries: list[UpdateRate]
    steps: StepFigures
