"""A fix that was seen to work."""

from dataclasses import dataclass, field
from enum import Enum

from memkb.history.calls import Call
from memkb.lesson.model import Change
from memkb.shell.step import Step


class Proof(Enum):
    """What it takes to believe a fix."""

    STRONG = "one session"  # it removes what the error blames, and keeps the job
    IF_RECURRING = "the failure in a second session"  # it may have been a slip or a stray guess
    IF_AGREED = "the same fix in a second session"  # nothing ties it to the error


@dataclass(frozen=True, eq=False)
class Fix:
    rule: str
    change: Change
    proof: Proof
    call: Call  # the one that worked
    step: Step | None = None
    remedies: list[tuple[Call, Step]] = field(default_factory=list)
    attempts: list[Call] = field(default_factory=list)  # further tries that failed
