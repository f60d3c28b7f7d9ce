"""What the methods that list, decide on, check and publish lessons return."""

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

from memkb.results.learning import SkippedFile

LogAction = Literal["proposed", "changed", "renamed", "approved", "rejected", "retired", "removed"]


class UnreadFile(TypedDict):
    """A file that was passed over, and why. `line` is 0 if no one line is at fault."""

    source: str
    line: int
    reason: str


class NamedLesson(TypedDict):
    """A lesson's id and title."""

    id: str
    title: str


class LessonSummary(NamedLesson):
    """One lesson, as `list` shows it."""

    status: str  # approved, proposed, rejected or retired
    path: str
    seen: int  # sessions
    scope: str
    key: str
    risk: str
    checked_out: NotRequired[bool]  # it is of the request whose branch is checked out
    change: NotRequired[str]  # what a proposal asks for: new, revise or retire


class LessonsResult(TypedDict):
    """The result of `lessons`."""

    lessons: list[LessonSummary]
    elsewhere: int  # lessons of other projects, which are left out
    warnings: list[UnreadFile]


class Original(TypedDict):
    """The lines that an excerpt was made from, and whether they are unchanged."""

    file: str | None  # None if the transcript cannot be found
    matches: bool | None
    lines: list[str]


class ShownEvidence(TypedDict):
    """One excerpt of a lesson's evidence."""

    path: str
    body: str
    source: str
    lines: tuple[int, int]
    sha256: str
    client: str
    at: str
    original: NotRequired[Original]  # if `source` was asked for


class ShowResult(LessonSummary):
    """The result of `show`: a lesson's fields, its file's text and its evidence.

    For a proposal, `change` says what it does to the base. The lesson's own change is then in `text`.
    """

    tip: str
    failed: str
    error: str
    worked: str
    cause: str
    prevention: str
    tool: str
    query: str
    category: str
    tags: list[str]
    platform: list[str]
    applies_when: list[str]
    avoid_when: list[str]
    trigger: Mapping[str, object] | None
    rule: str
    shell: str
    error_pattern: str
    families: list[str]
    taught: str
    origin: str
    supersedes: list[str]
    version: int
    created: str
    verified: str
    correction: bool
    failure: list[str]
    reason: str
    doubt: str  # why experience speaks against it, if it does
    text: str
    evidence: list[ShownEvidence]
    edited: bool  # its working command is not the one in its evidence


class ApproveResult(TypedDict):
    """The result of `approve`."""

    lessons: list[LessonSummary]
    held: list[LessonSummary]  # left waiting for their risk


class TriggerCounts(TypedDict):
    """How many past failures a trigger would have stopped, and how many good calls blocked."""

    stopped: int
    blocked: int


class EditBacktest(TriggerCounts):
    """What the trigger of an edited lesson would have done in the history."""

    blocked_commands: list[str]


class EditResult(LessonSummary):
    """The result of `edit`. The last four keys are there if the lesson has `changed`."""

    changed: bool
    kept: str | None  # the file of a text that failed the check
    problems: list[str]
    review: NotRequired[str]
    guard: NotRequired[str | None]
    backtest: NotRequired[EditBacktest | None]
    remarks: NotRequired[list[str]]


class Decision(NamedLesson):
    """A lesson with the status that a decision has left it in. It is the result of `retire`."""

    status: str


class RejectResult(Decision):
    """The result of `reject`. Its own keys are those of the first of its `lessons`."""

    lessons: list[Decision]


class HoldingCommit(TypedDict):
    """A commit that still holds what was to be forgotten."""

    base: str
    commit: str
    subject: str
    pushed: bool


class ForgetResult(TypedDict):
    """The result of `forget`: the files that it was `removed` from, and where it remains."""

    removed: list[str]
    files: list[str]
    commits: list[HoldingCommit]


class ReplayedLesson(NamedLesson, TriggerCounts):
    """What one lesson's trigger would have done."""

    sessions: int  # in which it would have stopped a failure
    blocked_commands: list[str]


class ReplayResult(TypedDict):
    """The result of `replay`."""

    lessons: list[ReplayedLesson]
    calls: int
    sessions: int
    skipped: list[SkippedFile]


class OfferedLesson(NamedLesson):
    """One row of a request's table."""

    seen: int
    replay: str  # failures stopped and good calls blocked, as `3 / 0`
    risk: str
    by_hand: bool
    in_request: bool  # the open request has it already


class RequestFile(TypedDict):
    """A file that a request changes."""

    path: str
    text: str | None  # None if it is deleted


class RequestPlan(TypedDict):
    """What a request holds."""

    branch: str
    remote: str
    title: str
    body: str
    lessons: list[str]
    table: list[OfferedLesson]
    files: list[RequestFile]
    diff: str
    warnings: list[UnreadFile]


class PrResult(RequestPlan):
    """The result of `pr`, and what its `confirm` is shown."""

    target: str  # the remote that takes the request
    pushed: bool
    opened: bool
    url: str  # of the request, or of the page on which to open it
    problem: str  # why it was not opened
    clashed: list[str]  # lessons whose edit gave way to the team's, and is kept for `edit`
    withdrawn: list[str]  # lessons' files that leave the open request


class Reconciled(TypedDict):
    """What has become of this clone's proposals and of its request."""

    closed: bool  # the request was closed without a merge
    refresh_pr: bool  # another request has landed one of its lessons
    rejected: list[str]
    edited: list[str]
    clashed: list[str]
    landed: list[str]
    waiting: int


class SyncedBase(Reconciled):
    """What `sync` did to one base."""

    path: str
    remote: str
    pushed: bool
    overridden: list[str]  # files in which the remote's edit won over this clone's


class SyncResult(TypedDict):
    """The result of `sync`."""

    bases: list[SyncedBase]


class CheckProblem(TypedDict):
    """Something that is wrong with a file of the base."""

    path: str
    line: int
    message: str


class FixedFile(TypedDict):
    """A file in which a secret was redacted or a risk was stated."""

    path: str
    redacted: bool
    still_in_commits: list[str]


class CheckResult(TypedDict):
    """The result of `check`."""

    problems: list[CheckProblem]
    fixed: list[FixedFile]
    summary: NotRequired[str]  # if it was asked for


class FeedbackResult(TypedDict):
    """The result of `feedback`: what was recorded."""

    id: str | None
    verdict: str
    note: str | None


class DoubtedLesson(NamedLesson):
    """A lesson that experience speaks against."""

    reason: str


class UnverifiedLesson(NamedLesson):
    """A lesson that has not been seen to work for long."""

    since: str


class PruneResult(TypedDict):
    """The result of `prune`."""

    retire: list[DoubtedLesson]
    unverified: list[UnverifiedLesson]
    dropped: list[NamedLesson]


class LogEvent(TypedDict):
    """One thing that somebody did to a lesson."""

    id: str
    action: LogAction
    who: str
    at: str  # empty if a shallow clone cannot tell
    why: str
    commit: str


class LogResult(TypedDict):
    """The result of `log`."""

    events: list[LogEvent]


class FailureCost(TypedDict):
    """What a lesson's failure has cost. What the transcripts do not show is None."""

    sessions: int
    calls: int
    tokens: int | None
    seconds: int | None
    foreseen: float  # the share of its sightings that its trigger fits


class Prevented(TypedDict):
    """How often a lesson has had a call denied, and how often repaired."""

    stopped: int
    repaired: int


class RecurringLesson(NamedLesson):
    """A lesson whose failure was seen again after its approval."""

    seen: int
    recurred: int
    stopped: int
    repaired: int


class TeamFigures(TypedDict):
    """The totals of the approved lessons, from what the team has shared in git."""

    lessons: int
    people: int
    failures: int
    recurred: int
    stopped: int
    repaired: int
    recurring: list[RecurringLesson]
