"""A fix that was seen to work, and what it takes to believe it."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from memkb.history.calls import Call
from memkb.lesson.model import Change
from memkb.shell.step import Step


class Proof(Enum):
    """What it takes to believe a fix."""

    # It removes what the error blames, and keeps the job.
    STRONG = "one session"
    # It may have been a slip or a stray guess.
    IF_RECURRING = "the failure in a second session"
    # Nothing ties it to the error.
    IF_AGREED = "the same fix in a second session"

    @classmethod
    def strong_if(cls, is_tied_to_error: object) -> "Proof":
        if is_tied_to_error:
            return cls.STRONG
        return cls.IF_AGREED


class Difference(NamedTuple):
    """What a rule has found between a failed command and the one that worked."""

    change: Change
    proof: Proof


class Remedy(NamedTuple):
    """A command that ran before a retry, and may be why the retry worked."""

    call: Call
    step: Step


@dataclass(frozen=True, eq=False)
class Fix:
    """The change that a rule has found, and the calls that show it."""

    rule: str
    change: Change
    proof: Proof
    call: Call  # the one that worked
    step: Step | None = None
    remedies: list[Remedy] = field(default_factory=list)
    attempts: list[Call] = field(default_factory=list)  # further tries that failed
