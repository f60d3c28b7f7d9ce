"""The shapes of a session's rows in the journal. Hooks import this only for type checking."""

from typing import Literal, NotRequired, TypedDict

from memkb.lesson.model import Card

Tier = Literal["rules", "llm"]
# For each class of entry, how many were "added", "updated" and "deleted".
WriteCounts = dict[str, dict[str, int]]


class LoggedCall(TypedDict):
    """A shell command that the session has run."""

    session: str
    n: int  # its number in the session, from 1
    hash: int  # of the command and its output
    failed: bool
    via: str  # the installation of the hook that saw it

    # These are kept only near a failure, or for a model.
    command: NotRequired[str]
    output: NotRequired[str]
    cwd: NotRequired[str]
    shell: NotRequired[str]
    exit: NotRequired[bool]  # its exit status told of the failure

    # These are kept only of a failure.
    error: NotRequired[str]  # normalised
    blamed: NotRequired[list[str]]  # the words of the command that the error refuses


class BankEntry(TypedDict):
    """Something that the session has tried or found, in its task bank."""

    id: str
    of: str  # its class, one of `telemetry.CLASSES`
    text: str

    # These belong to a fix that the gate has proved.
    card: NotRequired[Card]
    error: NotRequired[str]  # normalised


class Owed(TypedDict):
    """A text for the agent that waits for a hook whose reply the agent hears."""

    id: str
    text: str


class StepRow(TypedDict):
    """The telemetry of one step of the task bank."""

    at: NotRequired[str]  # the journal adds it
    version: int
    triggers: list[str]  # why the step was due
    tier: Tier
    bank: WriteCounts
    accepted: int  # writes to the bank
    dropped: int  # a model's operations that were refused
    cited: int  # entries that the reminder cites
    tokens: int
    latency_ms: int
    decision: str
    reason: str
