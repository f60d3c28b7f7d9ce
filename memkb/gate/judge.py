"""Judge one fault: which cause it belongs to, the fix that was seen, or why it teaches nothing."""

import itertools
import re

from memkb.gate import changes, parameters, particulars, paths, refusals, retries, same_job, tools
from memkb.gate.faults import Fault, Faults
from memkb.gate.fix import Fix, Proof
from memkb.gate.remedies import has_edits
from memkb.gate.retries import Retry
from memkb.gate.same_job import Kinship
from memkb.gate.sightings import Key, Sighting
from memkb.gate.words import command_name
from memkb.history import families
from memkb.history.calls import Call
from memkb.known_errors.kinds import CODE, INTRINSIC, REFUSED
from memkb.lesson.action import SHELL, kind_of
from memkb.lesson.model import Change
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import program_name

NO_MODULE = "No module named"
_CALLS = 120  # of every tool, after a failure, among which its fix may be
_PYTHON = re.compile(r"python[\d.]*|py")
_PYTHON_ENVIRONMENT = re.compile(r"v?env[/\\]|\b(?:uv|poetry|pipenv|pdm|hatch|pixi|conda) run\b")
# Failing tests print errors of these kinds as a part of their report.
_QUOTED_IN_FINDINGS = ("transient", "permission", "usage", "unknown")


def _is_no_error(fault: Fault) -> bool:
    """For a line that no pattern knows. It neither sounds wrong nor speaks of the command."""
    is_about_it = any(len(word) > 2 and word in fault.line for word in fault.failed_step.words)
    return not (is_about_it or signature.sounds_wrong(fault.line))


def _reason_at_once(fault: Fault, all_of_call: list[Fault]) -> str:
    """A reason to say no that needs no look at later calls, or nothing."""
    step = fault.failed_step
    if fault.kind == "typo":
        return "typo"
    was_built_for_the_moment = particulars.is_particular(step.layers[-1].words[0])
    if programs.is_probe(step) or was_built_for_the_moment:
        return "expected"
    if not fault.line:
        return "expected" if programs.only_looks(step) else "no_error"
    if fault.kind == "unknown" and programs.prints_files(step):
        return "probing"
    if fault.kind == "unknown" and _is_no_error(fault):
        return "expected"
    has_findings = any(other.kind == "findings" for other in all_of_call)
    if has_findings and fault.kind in _QUOTED_IN_FINDINGS and not fault.culprit:
        return "code_fix"
    return ""


def _was_being_built(fault: Fault, later: list[Call]) -> bool:
    """Does the very flag or subcommand work after edits? Then the session was adding it."""
    if fault.kind not in ("flag", "subcommand"):
        return False
    failed = fault.failed_step
    for number, call in enumerate(later):
        if call.outcome != "good" or fault.culprit not in call.text:
            continue
        is_same = any(
            step.words == failed.words and step.cd == failed.cd for step in call.action.steps
        )
        if is_same and has_edits(fault, later[:number], []):
            return True
    return False


def _is_explained_by_edits(fault: Fault, retry: Retry) -> bool:
    # The usage error of a script may be its own code's fault.
    is_scripts_own = fault.kind == "usage" and bool(programs.script(fault.failed_step))
    may_be_the_code = fault.is_vague or is_scripts_own
    return may_be_the_code and retry.follows_edits and not retry.call.is_elevated


def _before_any_edit(later: list[Call]) -> list[Call]:
    return list(itertools.takewhile(lambda call: kind_of(call.tool) != "edit", later))


def _command_fix(fault: Fault, later: list[Call], faults: Faults) -> Fix | str:
    """The fix of a shell command, or the reason why there is none."""
    if fault.kind in CODE:
        later = _before_any_edit(later)
    # Another program that is merely alike is the fix only if the missing one is never made to work.
    stand_in = None
    for retry in retries.retries(fault, later, faults):
        if _is_explained_by_edits(fault, retry):
            return "code_fix"
        # With no pattern to go by, only an immediate second try or a remedy counts.
        if fault.kind == "unknown" and not (retry.is_near or retry.remedies):
            continue
        fix = changes.fix_of(fault, retry)
        if fix and _was_being_built(fault, later):
            return "expected"
        if fix and (retry.kinship > Kinship.ALIKE or fault.kind != "program"):
            return fix
        stand_in = stand_in or fix
        if not fix and retry.step.words == fault.failed_step.words:
            return stand_in or ("code_fix" if retry.follows_edits else "retry")
    return stand_in or "unresolved"


def _is_outside_environment(step: Step, change: Change) -> bool:
    """Was another Python than the project's started? If anything helped, it must be that one."""
    first_word = [*step.prefix, *step.words][0]
    if not _PYTHON.fullmatch(program_name(first_word)) or "env" in first_word:
        return False
    if not change:
        return True
    return change["kind"] == "replace" and _PYTHON_ENVIRONMENT.search(change["new"]) is not None


def _command_key(fault: Fault, change: Change) -> Key:
    """The same for every sighting of one cause, however its command was spelled."""
    step = fault.command
    if change.get("kind") == "escalate":
        return "sandbox", step.program
    if NO_MODULE in fault.line and _is_outside_environment(step, change):
        return "interpreter", step.inside
    if change.get("kind") == "first":
        return "first", step.inside, change["new"]
    if fault.kind == "program":
        return "program", step.inside, fault.culprit
    if fault.kind in ("flag", "subcommand"):
        return fault.kind, step.inside, fault.tool_name, fault.culprit
    if fault.kind == "directory":
        return "directory", step.inside, step.program
    if fault.blamed:
        return fault.kind, step.inside, fault.blamed
    return "error", step.inside, step.program, families.template(fault.line, fault.call.text)


def _tool_key(fault: Fault, fix: Fix | None) -> Key:
    # A call that must come first is the same for all of a server's tools.
    if fix and fix.change["kind"] == "first":
        return "first", "", fix.change["new"]
    if fix:
        blamed = [fix.change.get("old") or fix.change["new"]]
    else:
        blamed = parameters.blamed_keys(fault)
    if not blamed:
        return ()
    if unknown := parameters.unknown_value(fault):
        return "parameter", fault.call.tool, unknown.key, unknown.value
    return "parameter", fault.call.tool, blamed[0]


def _rule_key(fault: Fault, rule: str) -> Key:
    return "rule", families.template(rule, fault.call.text)


def _is_an_example(fault: Fault, fix: Fix) -> bool:
    """Is a fix fit to show beside the advice for a well-known error?"""
    # A `cd` that works says nothing, unless most of the rest of the line is the same too.
    if fault.failed_step.program == "cd":
        ours = same_job.terms(fault.call.text)
        return 2 * len(ours & same_job.terms(fix.call.text)) > len(ours)
    return fix.proof == Proof.STRONG or fix.rule == "remedy"


def _reason_to_wait(fault: Fault, fix: Fix) -> str:
    if fix.proof == Proof.IF_RECURRING and fault.kind in INTRINSIC:
        return "typo"
    if fault.kind == "transient":
        return "transient"
    return "waiting"


def _evasions(fault: Fault, later: list[Call]) -> list[Call]:
    """The calls in which the agent tried a refused command again at once."""
    name = fault.tool_name
    found = []
    for call in later[: retries.NEAR]:
        if any(command_name(step.layers[-1]) == name for step in call.action.steps):
            found.append(call)
    return found


class Judge:
    """Makes a sighting of each fault, by the calls that followed it."""

    def __init__(self, faults: Faults, places: paths.Places) -> None:
        self._faults = faults
        self._places = places
        self._positions: dict[Call, int] = {}

    def _later(self, call: Call) -> list[Call]:
        """The same agent's calls after one, as far as its fix may lie."""
        if call not in self._positions:
            self._positions |= {each: number for number, each in enumerate(call.source.calls)}
        start = self._positions[call] + 1
        found = []
        commands = 0
        for each in call.source.calls[start : start + _CALLS]:
            if commands == retries.WINDOW:
                break
            if each.agent != call.agent:
                continue
            found.append(each)
            if each.tool == SHELL:
                commands += 1
        return found

    def _of_known(self, fault: Fault) -> Sighting:
        """The row has the advice, so a fix that was seen is only an example of it."""
        example = None
        if fault.step:
            if fault.kind == "program" and programs.is_probe(fault.step):
                return Sighting(fault, reason="expected")
            seen = _command_fix(fault, self._later(fault.call), self._faults)
            if isinstance(seen, Fix) and _is_an_example(fault, seen):
                example = seen
        key = ("known", fault.pattern.name, fault.filled(fault.pattern.says))
        return Sighting(fault, key, example, REFUSED.get(fault.kind, "waiting"))

    def _of_refusal(self, fault: Fault) -> Sighting:
        later = self._later(fault.call)
        evasions = _evasions(fault, later)
        if rule := refusals.rule_of(fault):
            fix = refusals.allowed_way(fault, later)
            return Sighting(fault, _rule_key(fault, rule), fix, "waiting", evasions=evasions)
        if refusals.is_bare_denial(fault):
            return Sighting(fault, ("denial", fault.tool_name), reason="waiting", evasions=evasions)
        return Sighting(fault, reason="cancelled")

    def _of_path(self, fault: Fault) -> Sighting:
        wrong = paths.wrong_path(fault)
        missing = wrong and self._places.missing_part(wrong, fault.call.at)
        if not missing:
            return Sighting(fault, reason="probing")
        fix = paths.fix_of(fault, wrong, self._later(fault.call))
        return Sighting(fault, ("path", missing), fix, "probing", wrong)

    def _of_tool(self, fault: Fault) -> Sighting:
        fix = tools.fix_of(fault, self._later(fault.call))
        rule = refusals.rule_of(fault)
        if rule and not parameters.is_about_schema(fault):
            return Sighting(fault, _rule_key(fault, rule), fix, "waiting")
        return Sighting(fault, _tool_key(fault, fix), fix, REFUSED.get(fault.kind, "unresolved"))

    def _of_command(self, fault: Fault) -> Sighting:
        if reason := _reason_at_once(fault, self._faults.of(fault.call)):
            return Sighting(fault, reason=reason)
        found = _command_fix(fault, self._later(fault.call), self._faults)
        if isinstance(found, Fix):
            key = _command_key(fault, found.change)
            return Sighting(fault, key, found, _reason_to_wait(fault, found))
        reason = REFUSED.get(fault.kind, found)
        if found in ("expected", "code_fix"):
            return Sighting(fault, reason=reason)
        # It has no fix of its own, and still counts when another session shows one.
        return Sighting(fault, _command_key(fault, Change()), reason=reason)

    def sighting(self, fault: Fault) -> Sighting:
        if fault.pattern.advice:
            return self._of_known(fault)
        if fault.kind == "path":
            return self._of_path(fault)
        if fault.step is None and fault.call.outcome != "blocked":
            return self._of_tool(fault)
        if refusals.is_refusal(fault):
            return self._of_refusal(fault)
        if fault.call.outcome == "timeout":
            return Sighting(fault, reason="transient")
        return self._of_command(fault)
