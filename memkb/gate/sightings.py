"""Judge one fault: which cause it belongs to, the fix that was seen, or why it teaches nothing."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from memkb.gate import changes, jobs, particulars, paths, refusals, retries, tools
from memkb.gate.faults import Fault, Faults
from memkb.gate.fix import Fix, Proof
from memkb.gate.jobs import Kinship
from memkb.gate.retries import CODE
from memkb.history import families
from memkb.history.calls import Call
from memkb.known_errors.patterns import INTRINSIC, REFUSED
from memkb.lesson.action import SHELL, kind_of
from memkb.lesson.model import Change
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import program_name

_CALLS = 120  # of every tool, after a failure, among which its fix may be
_PYTHON_ENVIRONMENT = re.compile(r"v?env[/\\]|\b(?:uv|poetry|pipenv|pdm|hatch|pixi|conda) run\b")
Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sighting:
    """With no `key` it belongs to no cause. `reason` is why it gives no lesson, if it gives none."""

    fault: Fault
    key: Key = ()
    fix: Fix | None = None
    reason: str = "unresolved"
    path: str = ""  # the one that was not there
    evasions: Sequence[Call] = ()  # after a refusal, the same command in another spelling

    @property
    def call(self) -> Call:
        return self.fault.call

    @property
    def failed(self) -> list[Call]:
        """Its call, and further tries on the way to the fix."""
        return [self.call, *(self.fix.attempts if self.fix else ())]

    @property
    def worked(self) -> list[Call]:
        remedies = [call for call, _ in self.fix.remedies] if self.fix else []
        return list(dict.fromkeys([*remedies, self.fix.call])) if self.fix else []

    @property
    def lines(self) -> tuple[int, int]:
        calls = self.failed + self.worked
        return min(call.first_line for call in calls), max(call.last_line for call in calls)


def command_name(step: Step, culprit: str = "") -> str:
    """`gh pr diff`, or `manage.py` for a script that an interpreter runs."""
    if script := programs.script(step):
        return script
    verbs = signature.subcommand(step)
    before_culprit = verbs[: verbs.index(culprit)] if culprit in verbs else verbs
    return " ".join([step.program, *programs.chosen_folder(step), *before_culprit])


def name_of(fault: Fault) -> str:
    return command_name(fault.command, fault.culprit) if fault.step else fault.call.tool


def _refuse_at_once(fault: Fault, others: list[Fault]) -> str:
    """A reason to say no that needs no look at later calls."""
    step = fault.step
    assert step
    if fault.kind == "typo":
        return "typo"
    if programs.is_probe(step) or particulars.is_particular(step.layers[-1].words[0]):
        return "expected"  # the second is a program that was built for the moment
    if not fault.line:
        return "expected" if programs.only_looks(step) else "no_error"
    if fault.kind == "unknown" and programs.prints_files(step):
        return "probing"
    is_about_it = any(len(word) > 2 and word in fault.line for word in step.words)
    if fault.kind == "unknown" and not (signature.sounds_wrong(fault.line) or is_about_it):
        return "expected"
    is_among_findings = any(other.kind == "findings" for other in others) and not fault.culprit
    if is_among_findings and fault.kind in ("transient", "permission", "usage", "unknown"):
        return "code_fix"
    return ""


def _was_being_built(fault: Fault, later: list[Call]) -> bool:
    """The very flag or subcommand works after edits: the session was adding it."""
    failed = fault.step
    assert failed
    return fault.kind in ("flag", "subcommand") and any(
        retries.has_edits(fault, later[:number], [])
        for number, call in enumerate(later)
        if call.outcome == "good" and fault.culprit in call.text
        if any((s.words, s.cd) == (failed.words, failed.cd) for s in call.action.steps)
    )


def _command_fix(fault: Fault, later: list[Call], faults: Faults) -> Fix | str:
    """The fix of a shell command, or the reason why there is none."""
    assert fault.step
    if fault.kind in CODE:  # one edit explains any later success
        later = list(itertools.takewhile(lambda call: kind_of(call.tool) != "edit", later))
    stand_in = None  # another program that may be the fix, unless the same one is made to work
    for retry in retries.retries(fault, later, faults):
        is_vague = fault.kind in ("unknown", "transient", *CODE) or (
            fault.kind == "usage" and bool(programs.script(fault.step))
        )
        if retry.follows_edits and is_vague and not retry.call.is_elevated:
            return "code_fix"
        if fault.kind == "unknown" and not retry.is_near and not retry.remedies:
            continue
        if fix := changes.fix_of(fault, retry):
            if _was_being_built(fault, later):
                return "expected"
            if retry.kinship > Kinship.ALIKE or fault.kind != "program":
                return fix
            stand_in = stand_in or fix
        elif retry.step.words == fault.step.words:
            return stand_in or ("code_fix" if retry.follows_edits else "retry")
    return stand_in or "unresolved"


def _is_outside_environment(step: Step, change: Change) -> bool:
    """Another Python than the project's was started, and if anything helped, it was that one."""
    start = [*step.prefix, step.words[0]][0]
    if not re.fullmatch(r"python[\d.]*|py", program_name(start)) or "env" in start:
        return False
    return not change or (
        change["kind"] == "replace" and bool(_PYTHON_ENVIRONMENT.search(change["new"]))
    )


def _key(fault: Fault, fix: Fix | None) -> Key:
    """The same for every sighting of one cause, however its command was spelled."""
    step, change = fault.command, fix.change if fix else {}
    if change.get("kind") == "escalate":
        return "sandbox", step.program
    if "No module named" in fault.line and _is_outside_environment(step, change):
        return "interpreter", step.inside
    if change.get("kind") == "first":
        return "first", step.inside, change["new"]
    if fault.kind == "program":
        return "program", step.inside, fault.culprit
    if fault.kind in ("flag", "subcommand"):
        return fault.kind, step.inside, name_of(fault), fault.culprit
    if fault.kind == "directory":
        return "directory", step.inside, step.program
    if blamed := fault.groups.get("culprit"):
        return fault.kind, step.inside, blamed
    return "error", step.inside, step.program, families.template(fault.line, fault.call.text)


def _is_an_example(fault: Fault, fix: Fix) -> bool:
    """Of a well-known kind's advice. A `cd` that works says nothing, unless the rest is the same too."""
    if fault.step and fault.step.program == "cd":
        ours, theirs = jobs.terms(fault.call.text), jobs.terms(fix.call.text)
        return 2 * len(ours & theirs) > len(ours)
    return fix.proof == Proof.STRONG or fix.rule == "remedy"


def _reason_to_wait(fault: Fault, fix: Fix) -> str:
    if fix.proof == Proof.IF_RECURRING and fault.kind in INTRINSIC:
        return "typo"
    return "transient" if fault.kind == "transient" else "waiting"


def filled(template: str, fault: Fault) -> str:
    """A row's text, with what its pattern has matched."""
    values = {**fault.groups, "tool": name_of(fault)}
    values["culprit"] = fault.culprit or values.get("culprit", "")
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


class Judge:
    def __init__(self, faults: Faults, places: paths.Places) -> None:
        self._faults, self._places = faults, places
        self._positions: dict[Call, int] = {}

    def later(self, call: Call) -> list[Call]:
        """The same agent's calls after one, as far as its fix may lie."""
        if call not in self._positions:
            self._positions |= {each: number for number, each in enumerate(call.source.calls)}
        start, found, commands = self._positions[call] + 1, [], 0
        for each in call.source.calls[start : start + _CALLS]:
            if each.agent == call.agent and commands < retries.WINDOW:
                found.append(each)
                commands += each.tool == SHELL
        return found

    def _of_known(self, fault: Fault) -> Sighting:
        """The row has the advice, so a fix that was seen is only an example of it."""
        row, step = fault.pattern, fault.step
        if step and programs.is_probe(step) and fault.kind == "program":
            return Sighting(fault, reason="expected")
        seen = _command_fix(fault, self.later(fault.call), self._faults) if step else ""
        fix = seen if isinstance(seen, Fix) and _is_an_example(fault, seen) else None
        key = ("known", row.name, filled(row.says, fault))
        return Sighting(fault, key, fix, REFUSED.get(fault.kind, "waiting"))

    def _of_refusal(self, fault: Fault) -> Sighting:
        later, name = self.later(fault.call), name_of(fault)
        evasions = [
            call
            for call in later[: retries.NEAR]
            if any(command_name(step.layers[-1]) == name for step in call.action.steps)
        ]
        if rule := refusals.rule_of(fault):
            key = ("rule", families.template(rule, fault.call.text))
            return Sighting(
                fault, key, refusals.allowed_way(fault, later), "waiting", evasions=evasions
            )
        if refusals.is_bare_denial(fault):
            return Sighting(fault, ("denial", name), reason="waiting", evasions=evasions)
        return Sighting(fault, reason="cancelled")

    def _of_path(self, fault: Fault) -> Sighting:
        wrong = paths.wrong_path(fault)
        if not (missing := wrong and self._places.missing_part(wrong, fault.call.at)):
            return Sighting(fault, reason="probing")
        fix = paths.fix_of(fault, wrong, self.later(fault.call))
        return Sighting(fault, ("path", missing), fix, "probing", wrong)

    def _of_tool(self, fault: Fault) -> Sighting:
        rule, fix = refusals.rule_of(fault), tools.fix_of(fault, self.later(fault.call))
        if rule and not tools.is_about_schema(fault):
            return Sighting(
                fault, ("rule", families.template(rule, fault.call.text)), fix, "waiting"
            )
        blamed = [fix.change.get("old") or fix.change["new"]] if fix else tools.blamed_keys(fault)
        unknown = tools.unknown_value(fault)
        key = ("parameter", fault.call.tool, *(unknown or blamed[:1])) if blamed else ()
        if fix and fix.change["kind"] == "first":  # it is the same for all of a server's tools
            key = ("first", "", fix.change["new"])
        return Sighting(fault, key, fix, REFUSED.get(fault.kind, "unresolved"))

    def _of_command(self, fault: Fault) -> Sighting:
        if reason := _refuse_at_once(fault, self._faults.of(fault.call)):
            return Sighting(fault, reason=reason)
        found = _command_fix(fault, self.later(fault.call), self._faults)
        if isinstance(found, Fix):
            return Sighting(fault, _key(fault, found), found, _reason_to_wait(fault, found))
        key = () if found in ("expected", "code_fix") else _key(fault, None)
        return Sighting(fault, key, reason=REFUSED.get(fault.kind, found))

    def sighting(self, fault: Fault) -> Sighting:
        if fault.pattern.advice:
            return self._of_known(fault)
        if fault.kind == "path":
            return self._of_path(fault)
        if fault.step is None:
            is_hooks = fault.call.outcome == "blocked"
            return self._of_refusal(fault) if is_hooks else self._of_tool(fault)
        if refusals.is_refusal(fault):
            return self._of_refusal(fault)
        if fault.call.outcome == "timeout":
            return Sighting(fault, reason="transient")
        return self._of_command(fault)
