"""A failed command beside its retry, for the rules that tell what has changed."""

import difflib
from dataclasses import dataclass

from memkb.gate import same_job
from memkb.gate.faults import Fault
from memkb.gate.fix import Difference, Proof
from memkb.gate.retries import Retry
from memkb.gate.same_job import Kinship
from memkb.gate.words import start
from memkb.known_errors.kinds import INTRINSIC, SITUATIONAL
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.step import Step
from memkb.shell.words import flag_name, holds

_COMPARED_CHARS = 60
_VERSION_CHARS = "0123456789."
_SHORTEST_MISTYPED = 4  # letters; in a shorter word, one other letter makes another word
_KEYSTROKES_OF_A_SLIP = 2
_SHORTEST_TERM = 3  # letters; a shorter term is in most errors by chance


@dataclass(frozen=True)
class Pair:
    """A failed command and its retry."""

    fault: Fault
    retry: Retry

    @property
    def was(self) -> Step:
        """The innermost command that failed."""
        return self.fault.failed_step.layers[-1]

    @property
    def now(self) -> Step:
        """The innermost command that worked."""
        return self.retry.step.layers[-1]

    @property
    def is_known(self) -> bool:
        """A pattern says what sort of failure it is, so any change of the right sort will do."""
        return self.fault.kind in (*INTRINSIC, *SITUATIONAL)

    @property
    def proof(self) -> Proof:
        return Proof.strong_if(self.is_known)

    @property
    def is_same_job(self) -> bool:
        return self.retry.kinship == Kinship.SAME

    @property
    def is_same_program(self) -> bool:
        return self.was.program == self.now.program

    @property
    def is_same_command(self) -> bool:
        """Only variables, time limits or the folder can differ."""
        return self.now.words == self.was.words and start(self.now) == start(self.was)

    @property
    def keeps_culprit(self) -> bool:
        """The retry has the blamed word too, perhaps as one item of a list."""
        if not (self.fault.culprit and self.is_same_program):
            return False
        words = []
        for word in self.now.words[1:]:
            words += [word, *word.split(",")]
        return holds(words, self.fault.culprit)

    def error_names(self, word: str) -> bool:
        """Does the error speak of some part of a flag's name?"""
        call = self.fault.call
        # Many tools repeat the command, which would name every word.
        said = same_job.terms(call.output.replace(call.text, "")) | same_job.terms(self.fault.line)
        named = said & same_job.terms(flag_name(word))
        return any(len(term) >= _SHORTEST_TERM for term in named)


def _is_slip(wrong: str, right: str) -> bool:
    """Does one word only respell the other?"""
    wrong = wrong.strip("-")[:_COMPARED_CHARS]
    right = right.strip("-")[:_COMPARED_CHARS]
    # `python` for `python3`, and `npm` for `pnpm`, look like slips and are habits.
    if wrong.rstrip(_VERSION_CHARS) == right.rstrip(_VERSION_CHARS):
        return False
    if programs.are_kin(wrong, right):
        return False
    if len(wrong) > 1 and sorted(wrong) == sorted(right):
        return True
    if len(wrong) < _SHORTEST_MISTYPED or abs(len(wrong) - len(right)) > 1:
        return False
    keystrokes = sum(not edit.startswith(" ") for edit in difflib.ndiff(wrong, right))
    return keystrokes <= _KEYSTROKES_OF_A_SLIP


def replacement(old: str, new: str, proof: Proof) -> Difference:
    """One word in place of another. A mere slip is a lesson only if it is made again."""
    if proof == Proof.STRONG and _is_slip(old, new):
        proof = Proof.IF_RECURRING
    return Difference(Change(kind="replace", old=old, new=new), proof)
