"""The later calls that do a failed command's job and work, and what was run in between."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memkb.gate import jobs
from memkb.gate.faults import Fault, Faults, steps_of
from memkb.gate.jobs import Kinship
from memkb.history.calls import Call
from memkb.known_errors.patterns import INTRINSIC, REFUSED, SITUATIONAL
from memkb.lesson import trigger
from memkb.lesson.action import SHELL, kind_of
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import program_name

WINDOW = 30  # commands after a failure in which its fix is looked for
NEAR = 3  # commands within which a weak likeness is still taken for a second try
CODE = ("findings", "code")  # kinds of fault that teach only if the code is left untouched
_GUESSES = ("flag", "subcommand", "usage", "syntax", "interactive", "unknown")
_NO_CHANGE = re.compile(r"(?i)\s*(?:already )?up[ -]to[ -]date")
_RAN_NOTHING = re.compile(r"Ran 0 tests|no tests ran")
_HAS_FAILED = re.compile(r"(?m)^(?:--- )?FAIL")
_HAS_FINDINGS = re.compile(r"(?i)(?<!0 )(?:fail|error|problem|issue)|:\d+:")


@dataclass(frozen=True)
class Retry:
    call: Call
    step: Step
    kinship: Kinship
    is_near: bool
    attempts: list[Call]  # earlier tries that failed too
    remedies: list[tuple[Call, Step]]  # what may be why it works now
    follows_edits: bool


def _passes(fault: Fault) -> bool:
    return fault.kind == "findings" and not _HAS_FINDINGS.search(fault.line)


def _says_nothing(fault: Fault, call: Call, step: Step) -> bool:
    """Only one of the two was a rehearsal; or it ran nothing, or could have failed unseen."""
    assert fault.step
    rehearses = [
        any(w[:1] == "-" and programs.is_rehearsal(w) for w in s.words) for s in (fault.step, step)
    ]
    if rehearses[0] != rehearses[1] and not programs.only_looks(step):
        return True
    if call.outcome in ("blocked", "timeout") or call.was_cancelled:
        return True
    is_muted = f"{step.whole} ||" in call.text or "/dev/null" in step.text
    if is_muted and fault.kind not in INTRINSIC and not call.is_elevated:
        return True
    return bool(_RAN_NOTHING.search(call.output))


def _has_worked(fault: Fault, call: Call, step: Step, later_faults: list[Fault]) -> bool:
    """The first error is gone and the tool plainly ran, even if it then found fault with the code."""
    if _says_nothing(fault, call, step):
        return False
    if call.outcome == "void":  # a search that found nothing has run
        return fault.kind in INTRINSIC and programs.only_looks(step)
    if not later_faults:  # behind a pipe, it may still have found fault with the code
        return fault.kind != "environment" or not _HAS_FAILED.search(call.output)
    if fault.kind in (*CODE, "unknown", "transient"):
        return call.outcome != "failed" and all(map(_passes, later_faults))
    own = [f for f in later_faults if f.step is step or f.kind == "syntax" or not f.culprit]
    has_run = any(each.kind == "findings" for each in own)
    if any(f.kind not in (*REFUSED, "unknown") and (f.culprit or not has_run) for f in own):
        return False
    others_failed = all(
        f.step and f.step is not step and f.step.program in f.line for f in later_faults
    )
    has_started = fault.kind in ("program", "dependency") and not programs.is_inline(step)
    return has_run or others_failed or (has_started and all(f.kind == "code" for f in later_faults))


def is_advised(fault: Fault, step: Step) -> bool:
    """The error itself said to run this."""
    said = fault.call.output.replace(fault.call.text, "")
    start = r"(?: -C \S+)? ".join(map(re.escape, step.words[:2]))
    return len(step.words) > 1 and re.search(start, said) is not None


def _is_remedy(fault: Fault, step: Step) -> bool:
    """Could this step, run in between, be why the same command now works?"""
    failed, kind = fault.step, fault.kind
    assert failed
    if programs.only_looks(step) or programs.is_probe(step):
        return False
    if step.words[:2] == ["git", "stash"] and failed.program != "git":
        return False  # it is there to compare with the code as it was
    script = failed.words[0]
    if "/" in script and script.removeprefix("./") in step.text:
        return kind in ("environment", "permission") and step.words[0] != script
    if kind in ("program", "dependency", "flag", "subcommand"):
        builds = kind == "dependency" and "build" in step.words
        return programs.installs(step) or programs.changes_environment(step) or builds
    prepares = programs.installs(step) or programs.sets_up(step)
    if kind in CODE or kind == "usage":
        return prepares and step.program not in ("git", "mkdir")
    verbs = signature.subcommand(step)[:1]
    is_sibling = step.program == failed.program and verbs not in (
        [],
        signature.subcommand(failed)[:1],
    )
    if kind == "transient":
        return programs.clears(step) or programs.sets_up(step) or is_sibling
    if kind in INTRINSIC or programs.edits(step):
        return False
    is_named = any(
        word in fault.line or program_name(word) in fault.line
        for word in step.operands
        if programs.clears(step) or (len(word) > 3 and ("/" in word or "." in word))
    )
    return is_named or prepares or (is_sibling and step.program != "git" and kind != "permission")


def _steps_before(call: Call, step: Step) -> list[Step]:
    steps = steps_of(call)
    return steps[: next((n for n, each in enumerate(steps) if each.text == step.text), 0)]


def _remedies(fault: Fault, between: list[Call], call: Call, step: Step) -> list[tuple[Call, Step]]:
    assert fault.step
    ran_before = {each.text for each in fault.call.action.steps}
    tried = [
        (other, each)
        for other in between
        if other.outcome in ("good", "unsure") and not _NO_CHANGE.match(other.output)
        for each in other.action.steps
    ]
    tried += [(call, each) for each in _steps_before(call, step)]
    found = [(c, s) for c, s in tried if s.text not in ran_before and _is_remedy(fault, s)]
    name = re.split(r"[._]", fault.groups.get("culprit", ""))[0].lower()
    if not name and "/" in fault.step.words[0]:
        name = fault.step.program.lower()
    naming = [(c, s) for c, s in found if (name and name in s.text.lower()) or is_advised(fault, s)]
    return (naming or found)[-2:]


def has_edits(fault: Fault, between: list[Call], steps: list[Step]) -> bool:
    """With an editing tool, by one of the calls' commands, or by one of `steps`."""
    if any(kind_of(call.tool) == "edit" and call.outcome != "void" for call in between):
        return True
    ran_before = {each.text for each in fault.call.action.steps}
    everything = [*(step for call in between for step in call.action.steps), *steps]
    return any(programs.edits(step) and step.text not in ran_before for step in everything)


def _second_try(fault: Fault, call: Call, is_near: bool) -> tuple[Kinship, Step | None]:
    failed = fault.step
    assert failed
    wanted = {failed.layers[-1].program, *jobs.terms(failed.whole)}
    if fault.kind in ("unknown", *CODE):  # only the same program can show a fix
        is_possible = failed.layers[-1].program in call.text
    else:
        is_possible = is_near or any(word in call.text for word in wanted)
    if not is_possible:
        return Kinship.NONE, None
    steps = [step for step in steps_of(call) if step.inside == failed.inside]
    ranked = [(jobs.kinship(fault, s, is_near), jobs.likeness(failed, s).shared, s) for s in steps]
    kinship, _, step = max(ranked, key=lambda each: each[:2], default=(Kinship.NONE, 0, None))
    return kinship, step


def _fails_again(fault: Fault, call: Call, later_faults: list[Fault]) -> bool:
    if (fault.line and fault.line in call.output) or any(f.key == fault.key for f in later_faults):
        return True
    form = fault.pattern.trigger  # a known wrong form is no fix, even if its error was muted
    return bool(form and not form.get("missing") and trigger.fits(form, call.action))


def retries(fault: Fault, later: list[Call], faults: Faults) -> Iterator[Retry]:
    """`later` are the same agent's calls of every tool. Distance counts from the last attempt."""
    attempts: list[Call] = []
    start = distance = 0
    for number, call in enumerate(later):
        if call.tool != SHELL:
            continue
        distance += 1
        if fault.kind in ("unknown", *CODE) and distance > 3 * NEAR:
            return
        kinship, step = _second_try(fault, call, distance <= NEAR)
        if not (kinship and step):
            continue
        later_faults, between = faults.of(call), later[start:number]
        is_again = _fails_again(fault, call, later_faults)
        is_same = kinship == Kinship.SAME
        remedies = _remedies(fault, between, call, step) if is_same and not is_again else []
        is_cured = fault.kind in SITUATIONAL and any(is_advised(fault, s) for _, s in remedies)
        if not is_again and (is_cured or _has_worked(fault, call, step, later_faults)):
            since = later[:number] if fault.kind in CODE else between
            edited = has_edits(fault, since, _steps_before(call, step))
            yield Retry(call, step, kinship, distance <= NEAR, list(attempts), remedies, edited)
            continue
        guesses_again = any(f.kind in _GUESSES and f.step is step for f in later_faults)
        if call.has_failed and (is_again or (is_same and fault.kind in _GUESSES and guesses_again)):
            attempts.append(call)
            start, distance = number + 1, 0
