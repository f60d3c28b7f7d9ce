"""A failed command beside its retry, for the rules that tell what has changed."""

import difflib
import re
from dataclasses import dataclass

from memkb.gate import jobs
from memkb.gate.faults import Fault
from memkb.gate.fix import Proof
from memkb.gate.retries import Retry
from memkb.known_errors.patterns import INTRINSIC, SITUATIONAL
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.step import Step
from memkb.shell.words import holds

VARIABLE = re.compile(r"\w+=")
Found = tuple[Change, Proof] | None


@dataclass(frozen=True)
class Pair:
    """A failed command and its retry."""

    fault: Fault
    retry: Retry

    @property
    def was(self) -> Step:
        assert self.fault.step
        return self.fault.step.layers[-1]

    @property
    def now(self) -> Step:
        return self.retry.step.layers[-1]

    @property
    def is_known(self) -> bool:
        """A pattern says what sort of failure it is, so any change of the right sort will do."""
        return self.fault.kind in (*INTRINSIC, *SITUATIONAL)

    @property
    def proof(self) -> Proof:
        return Proof.STRONG if self.is_known else Proof.IF_AGREED

    @property
    def keeps_culprit(self) -> bool:
        words = [item for word in self.now.words[1:] for item in (word, *word.split(","))]
        is_same = self.was.program == self.now.program
        return bool(self.fault.culprit) and is_same and holds(words, self.fault.culprit)

    def error_names(self, word: str) -> bool:
        call = self.fault.call
        said = jobs.terms(call.output.replace(call.text, "")) | jobs.terms(self.fault.line)
        return any(len(term) > 2 and term in said for term in jobs.terms(word.partition("=")[0]))


def start(step: Step) -> list[str]:
    """How a program is started, variables and time limits aside: `uv run pytest`."""
    words = [word for word in step.prefix if not VARIABLE.match(word) and not word[0].isdigit()]
    words = [word for word in words if word not in ("timeout", "time", "env")] + step.raw[:1]
    return [re.sub(r"^\S*[/\\](?=\.?v?env[/\\])", "", word) for word in words]


def _is_slip(wrong: str, right: str) -> bool:
    """One word only respells the other."""
    wrong, right = wrong.strip("-")[:60], right.strip("-")[:60]
    if wrong.rstrip("0123456789.") == right.rstrip("0123456789.") or programs.are_kin(wrong, right):
        return False
    slips = sum(part[0] != " " for part in difflib.ndiff(wrong, right))
    is_close = len(wrong) >= 4 and slips <= 2 and abs(len(wrong) - len(right)) <= 1
    return is_close or (len(wrong) > 1 and sorted(wrong) == sorted(right))


def replacement(old: str, new: str, proof: Proof) -> Found:
    is_slip = proof == Proof.STRONG and _is_slip(old, new)
    return Change(kind="replace", old=old, new=new), Proof.IF_RECURRING if is_slip else proof
