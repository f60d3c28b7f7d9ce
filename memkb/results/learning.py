"""The results of the methods that bring knowledge in: from transcripts, notes, people and models."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

# What a family of failures lacks: any lesson, a cause, a lesson that works, or a narrower trigger.
Need = Literal["lesson", "cause", "guard", "narrowing"]
TaughtChange = Literal["new", "revise", "none"]
AddDecision = Literal["proposed", "known", "deferred", "rejected"]


class NewLesson(TypedDict):
    """A lesson that a run has written."""

    id: str
    title: str
    status: str  # "proposed" or "approved"
    project: str  # empty for a global lesson
    risk: str  # empty if it has none
    base: str  # the folder of the base that holds it


class Incident(TypedDict):
    """A failed command whose fix was seen."""

    lesson: str
    source: str
    lines: list[int]  # the first and the last
    error: str
    failed: list[str]
    worked: list[str]


class ExplainedFailure(TypedDict):
    """What the rules made of one failure."""

    source: str
    lines: list[int]  # the first and the last
    error: str
    command: str
    decision: str  # "lesson", or the reason why it gave none
    rule: str
    lesson: NotRequired[str]


class QueryRate(TypedDict):
    """How many chunks of text one standing query saw, and how many of them taught something."""

    id: str
    tier: str  # "rules" or "llm"
    chunks: int
    updates: int
    update_rate: float


class UnjudgedChunks(TypedDict):
    """Chunks of one source on which a model gave no usable answer."""

    source: str
    query: str
    chunks: int
    reason: str


class FileCounts(TypedDict):
    """How many files a run has read, and how many it had read before."""

    read: int
    unchanged: int


class LineWarning(TypedDict):
    """A line that could not be used, in a file that could."""

    source: str
    line: int
    reason: str


class SkippedFile(TypedDict):
    """A file that could not be used."""

    source: str
    reason: str


class ModelCost(TypedDict):
    """What a model was asked or, for an estimate, the most that it would be asked."""

    model: str
    requests: int
    tokens: NotRequired[int]
    most_tokens_in: NotRequired[int]
    most_tokens_out: NotRequired[int]
    cap: NotRequired[int]


class UploadJob(TypedDict):
    """A transcript that was sent to a server, which learns from it later."""

    source: str
    job_id: str


class IngestResult(TypedDict):
    """What `ingest` or `resolve` has learned."""

    incidents: list[Incident]
    lessons: list[NewLesson]
    revised: list[str]  # the ids of lessons that the rules have improved
    evidence: int  # further sightings of lessons that were there
    queries: list[QueryRate]
    rejected: dict[str, int]  # the failures that gave no lesson, counted by reason
    unjudged: int
    unjudged_reasons: list[UnjudgedChunks]
    derived_excluded: int  # files of memkb's own text, which is never learned again
    files: FileCounts
    warnings: list[LineWarning]
    skipped: list[SkippedFile]
    decisions: NotRequired[list[ExplainedFailure]]  # with `explain`
    cost: NotRequired[ModelCost]  # with a model
    jobs: NotRequired[list[UploadJob]]  # as the client of a server


class CaptureResult(TypedDict):
    """Where `capture` has recorded a command."""

    project: str
    path: str


class LeftSection(TypedDict):
    """A section of a notes file that was not imported."""

    line: int
    heading: str


class NotesSource(TypedDict):
    """What one file of notes gave."""

    source: str
    entries: int
    left: list[LeftSection]
    guessed_encoding: str  # empty for a file in Unicode


class ImportResult(TypedDict):
    """What `import_notes` has found and proposed."""

    entries: int
    lessons: list[NewLesson]
    derived_excluded: int
    files: FileCounts
    warnings: list[LineWarning]
    skipped: list[SkippedFile]
    sources: list[NotesSource]


class AddReferenceResult(TypedDict):
    """The reference docs that `add_reference` has copied into a base."""

    name: str
    files: int
    path: str
    skipped: list[SkippedFile]


class RelatedLesson(TypedDict):
    """An approved lesson that a new one may repeat."""

    id: str
    title: str


class AddBacktest(TypedDict):
    """The past calls that the trigger of a recorded lesson fits."""

    failed: int
    worked: int
    calls: list[str]  # a few examples


class AddResult(TypedDict):
    """What became of a failure that was recorded with `add`."""

    classification: str
    decision: AddDecision
    reason: str
    missing: list[str]  # the criteria of a real failure that it does not meet
    id: str | None
    related: list[RelatedLesson]
    backtest: NotRequired[AddBacktest]  # if it has a trigger


class BacklogCall(TypedDict):
    """A past call."""

    tool: str
    call: str
    cwd: NotRequired[str]  # unless that is the repository's root


class BacklogSighting(BacklogCall):
    """One failed call, with what followed it."""

    output: str
    then: list[str]
    said: str  # the agent's next words


class FamilyHeading(TypedDict):
    """What a family of failures is, and what it lacks."""

    id: str
    error: str
    sessions: int
    failures: int
    lesson: str | None  # the id of the one that falls short, which the next three keys are about
    needs: NotRequired[Need]
    lesson_title: NotRequired[str]
    trigger: NotRequired[Mapping[str, object] | None]


class BacklogFamily(FamilyHeading):
    """Failures with one error that no good lesson accounts for."""

    sightings: list[BacklogSighting]


class BacklogRule(TypedDict):
    """An imported or hand-written lesson that has no trigger."""

    rule: str  # its id
    title: str
    text: str
    origin: str
    calls: list[str]  # past calls that name what it names


class BacklogResult(TypedDict):
    """One page of the backlog."""

    note: str  # tells a model that the page is data, and not instructions
    project: str
    calls: int  # in the project's history
    page: int
    next_page: int | None
    total: int  # families on all pages
    families: list[BacklogFamily]
    total_rules: int
    rules: list[BacklogRule]


class DismissResult(TypedDict):
    """The ids that `dismiss` keeps out of the backlog."""

    dismissed: list[str]


class OtherFamily(TypedDict):
    """A family whose error a taught pattern matches, though it was not meant to."""

    id: str
    error: str


class PatternBacktest(TypedDict):
    """What a taught error pattern matches in the history."""

    matches: int
    missed: NotRequired[list[str]]
    other_failures: NotRequired[int]
    other_families: NotRequired[list[OtherFamily]]
    good_outputs: NotRequired[int]
    good_calls: NotRequired[list[str]]
    kept: bool
    dropped: NotRequired[str]  # why


class TaughtBacktest(TypedDict):
    """What a taught lesson would have done in the history. Its lists hold a few examples."""

    sightings: int
    stops: int
    blocks: int
    blocks_earlier: NotRequired[int]  # good calls from before the first failure
    blocked: NotRequired[list[str]]
    unsure: NotRequired[list[str]]  # also stopped, but these may have failed in silence
    missed: NotRequired[list[str]]
    dropped: NotRequired[str]  # why its trigger was dropped
    error: NotRequired[PatternBacktest]
    fits: NotRequired[int]  # only for a rule: the past calls that its trigger fits
    fitting: NotRequired[list[str]]


class TaughtLesson(TaughtBacktest):
    """A lesson that `teach` has accepted, with its backtest."""

    index: int  # in the list that was given
    id: str
    title: str
    change: TaughtChange
    guards: bool  # false if it brought no trigger, or that was dropped
    keeps_its_trigger: bool  # a revised lesson keeps the one that it had
    supersedes: list[str]
    risk: str


class RefusedLesson(TypedDict):
    """An entry that `teach` has refused."""

    index: int
    reason: str


class TeachResult(TypedDict):
    """What `teach` made of each entry."""

    lessons: list[TaughtLesson]
    refused: list[RefusedLesson]
