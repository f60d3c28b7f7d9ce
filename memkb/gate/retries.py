"""The later calls that do a failed command's job and work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memkb.gate import remedies, same_job
from memkb.gate.faults import Fault, Faults, steps_of
from memkb.gate.fix import Remedy
from memkb.gate.same_job import Kinship
from memkb.history.calls import Call
from memkb.known_errors.kinds import CODE, INTRINSIC, REFUSED, SITUATIONAL
from memkb.lesson import trigger
from memkb.lesson.action import SHELL
from memkb.shell import programs
from memkb.shell.step import Step

WINDOW = 30  # commands after a failure in which its fix is looked for
NEAR = 3  # commands within which a weak likeness is still taken for a second try
_NARROW_WINDOW = 9  # commands, for a failure that nothing explains
_UNEXPLAINED = ("unknown", *CODE)
_GUESSES = ("flag", "subcommand", "usage", "syntax", "interactive", "unknown")
_RAN_NOTHING = re.compile(r"Ran 0 tests|no tests ran")
_HAS_FAILED = re.compile(r"(?m)^(?:--- )?FAIL")
_HAS_FINDINGS = re.compile(r"(?i)(?<!0 )(?:fail|error|problem|issue)|:\d+:")


@dataclass(frozen=True)
class Retry:
    """A later command that does the same job, and works."""

    call: Call
    step: Step
    kinship: Kinship
    is_near: bool
    attempts: list[Call]  # earlier tries that failed too
    remedies: list[Remedy]
    follows_edits: bool


class _Try(NamedTuple):
    """A later command that does the same job, whatever came of it."""

    call: Call
    step: Step
    kinship: Kinship


def _is_rehearsal(step: Step) -> bool:
    return any(word.startswith("-") and programs.is_rehearsal(word) for word in step.words)


def _says_nothing(fault: Fault, call: Call, step: Step) -> bool:
    """Would this try look like a success even if the fault were still there?"""
    if _is_rehearsal(fault.failed_step) != _is_rehearsal(step) and not programs.only_looks(step):
        return True
    if call.outcome in ("blocked", "timeout") or call.was_cancelled:
        return True
    is_muted = f"{step.whole} ||" in call.text or "/dev/null" in step.text
    if is_muted and fault.kind not in INTRINSIC and not call.is_elevated:
        return True
    return bool(_RAN_NOTHING.search(call.output))


def _is_clean_report(fault: Fault) -> bool:
    """A checker's summary, such as `0 errors`, matches its pattern also when all is well."""
    return fault.kind == "findings" and not _HAS_FINDINGS.search(fault.line)


def _is_of_another_step(later: Fault, step: Step) -> bool:
    return later.step is not None and later.step is not step and later.step.program in later.line


def _has_got_further(fault: Fault, step: Step, later_faults: list[Fault]) -> bool:
    """The try has errors too. Do they show that the tool ran, or that only other steps failed?"""
    own = []
    for later in later_faults:
        if later.step is step or later.kind == "syntax" or not later.culprit:
            own.append(later)
    has_run = any(later.kind == "findings" for later in own)
    for later in own:
        is_obstacle = later.kind not in (*REFUSED, "unknown")
        # Among the findings of a tool that ran, an error that blames nothing may only be quoted.
        if is_obstacle and (later.culprit or not has_run):
            return False
    if has_run or all(_is_of_another_step(later, step) for later in later_faults):
        return True
    could_not_start = fault.kind in ("program", "dependency") and not programs.is_inline(step)
    return could_not_start and all(later.kind == "code" for later in later_faults)


def _has_worked(fault: Fault, call: Call, step: Step, later_faults: list[Fault]) -> bool:
    """The first error is gone and the tool plainly ran, even if it then found fault with the code."""
    if _says_nothing(fault, call, step):
        return False
    # A search that found nothing has run.
    if call.outcome == "void":
        return fault.kind in INTRINSIC and programs.only_looks(step)
    # Behind a pipe, tests may still have failed for want of the same environment.
    if not later_faults:
        return fault.kind != "environment" or not _HAS_FAILED.search(call.output)
    if fault.is_vague:
        return call.outcome != "failed" and all(map(_is_clean_report, later_faults))
    return _has_got_further(fault, step, later_faults)


def _may_hold_a_try(fault: Fault, call: Call, is_near: bool) -> bool:
    """A quick look at the text, so that most calls need not be parsed."""
    failed = fault.failed_step
    program = failed.layers[-1].program
    # With no pattern to go by, only the same program can show a fix.
    if fault.kind in _UNEXPLAINED:
        return program in call.text
    return is_near or any(word in call.text for word in (program, *same_job.terms(failed.whole)))


def _try_in(call: Call, fault: Fault, is_near: bool) -> _Try | None:
    """The step of a later call that is most like the failed one, if it does the same job."""
    if not _may_hold_a_try(fault, call, is_near):
        return None
    failed = fault.failed_step
    tries = []
    for step in steps_of(call):
        if step.inside == failed.inside and (kinship := same_job.kinship(fault, step, is_near)):
            tries.append(_Try(call, step, kinship))

    def closeness(each: _Try) -> tuple[Kinship, float]:
        return each.kinship, same_job.likeness(failed, each.step).shared

    return max(tries, key=closeness, default=None)


def _fails_again(fault: Fault, call: Call, later_faults: list[Fault]) -> bool:
    if fault.line and fault.line in call.output:
        return True
    if any(later.key == fault.key for later in later_faults):
        return True
    # A known wrong form is no fix, even if its error was muted.
    form = fault.pattern.trigger
    return bool(form and not form.get("missing") and trigger.fits(form, call.action))


def _is_another_wrong_guess(fault: Fault, tried: _Try, later_faults: list[Fault]) -> bool:
    if tried.kinship != Kinship.SAME or fault.kind not in _GUESSES:
        return False
    return any(later.kind in _GUESSES and later.step is tried.step for later in later_faults)


def _took_its_advice(fault: Fault, cures: list[Remedy]) -> bool:
    """The error said what to run, so that is the fix, whatever the retry then met."""
    is_advised = any(remedies.is_advised(fault, cure.step) for cure in cures)
    return fault.kind in SITUATIONAL and is_advised


def retries(fault: Fault, later: list[Call], faults: Faults) -> Iterator[Retry]:
    """Each later command that does the job and works, in order.

    `later` are the same agent's calls of every tool. An attempt that fails in the same way starts
    the search anew: distance counts from it, and so does what has run in between.
    """
    attempts: list[Call] = []
    start = 0
    distance = 0
    for number, call in enumerate(later):
        if call.tool != SHELL:
            continue
        distance += 1
        if fault.kind in _UNEXPLAINED and distance > _NARROW_WINDOW:
            return
        is_near = distance <= NEAR
        tried = _try_in(call, fault, is_near)
        if tried is None:
            continue

        later_faults = faults.of(call)
        is_again = _fails_again(fault, call, later_faults)
        between = later[start:number]
        cures = []
        if tried.kinship == Kinship.SAME and not is_again:
            cures = remedies.find(fault, between, call, tried.step)
        if not is_again and (
            _took_its_advice(fault, cures) or _has_worked(fault, call, tried.step, later_faults)
        ):
            # An edit before any of the attempts may be what has mended the code.
            since = later[:number] if fault.kind in CODE else between
            is_edited = remedies.has_edits(fault, since, remedies.steps_before(call, tried.step))
            yield Retry(call, tried.step, tried.kinship, is_near, list(attempts), cures, is_edited)
        elif call.has_failed and (is_again or _is_another_wrong_guess(fault, tried, later_faults)):
            attempts.append(call)
            start = number + 1
            distance = 0
