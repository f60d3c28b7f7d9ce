"""Decide on each cause: is there enough to propose, which fix do its sightings agree on, what to stop?"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from memkb.gate import parameters, paths, refusals, triggers
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.gate.sightings import Key, Sighting, sessions_of
from memkb.gate.words import literal
from memkb.history.backtest import Backtest, Trial
from memkb.history.calls import Call
from memkb.known_errors.rows import Pattern
from memkb.lesson import trigger
from memkb.lesson.model import Change, Trigger
from memkb.shell import programs
from memkb.shell.risk import risk

RECURRING = 2  # sessions
_ALWAYS_FAILS = ("interactive", "directory")  # kinds that need no blamed word for a trigger
_PYTHON_RUNS_OR_IMPORTS = r"(?:^|[;&|(] *)python[\d.]* (?:-m |-c [\s\S]*?(?:import|from) [\w, ]*)"


@dataclass(eq=False)
class Finding:
    """A cause that is worth a lesson. Its sightings are in the order of time."""

    key: Key
    rule: str
    sightings: list[Sighting]
    change: Change = field(default_factory=Change)
    trigger: Trigger | None = None
    is_of_machine: bool = False

    @property
    def sort(self) -> str:
        """The sort of its cause, with which its key starts."""
        return self.key[0]

    def votes(self, change: Change | None) -> int:
        """The number of sessions in which a change was seen to work."""
        return sessions_of(each for each in self.sightings if each.is_fixed_by(change))

    @property
    def example(self) -> Sighting:
        """The first that the trigger stops and whose fix is the advised one, or the nearest to that."""

        def worth(each: Sighting) -> tuple[bool, ...]:
            is_stopped = bool(self.trigger and trigger.fits(self.trigger, each.call.action))
            is_command = each.fault.step is not None
            is_safe = bool(each.fix and not risk(each.call.text, each.fix.call.text))
            return is_stopped, is_command, each.is_fixed_by(self.change), is_safe

        return max(self.sightings, key=worth)


class _Agreed(NamedTuple):
    """The fix that most sessions agree on, and the first fault that it was seen to cure."""

    fault: Fault
    fix: Fix


def _has_recurred(sightings: list[Sighting]) -> bool:
    return sessions_of(sightings) >= RECURRING


def _is_proved(backers: list[Sighting], everyone: list[Sighting]) -> bool:
    proofs = {each.fix.proof for each in backers if each.fix}
    if Proof.STRONG in proofs or _has_recurred(backers):
        return True
    return Proof.IF_RECURRING in proofs and _has_recurred(everyone)


def _agreed(sightings: list[Sighting]) -> _Agreed | None:
    """Of the fixes that have proof enough, the one that most sessions agree on."""
    backers: dict[str, list[Sighting]] = defaultdict(list)
    for each in sightings:
        if each.fix:
            backers[repr(each.fix.change)].append(each)
    proved = [group for group in backers.values() if _is_proved(group, sightings)]
    if not proved:
        return None
    first = max(proved, key=sessions_of)[0]
    assert first.fix
    return _Agreed(first.fault, first.fix)


def _holds_here(row: Pattern, form: Trigger, sightings: list[Sighting], backtest: Backtest) -> bool:
    """Is a row's own trigger about these failures, and not refuted by the good calls of this setup?"""
    failed = [each.call for each in sightings]
    trial = backtest.trial(form, set(failed))
    # A shell's error proves its dialect. Any other trigger must show that it is about these calls.
    if not (trial.stopped or row.machine):
        return False
    platform = failed[-1].source.platform
    blocked = []
    for call in trial.blocked:
        is_same_machine = call.source.platform == platform or not row.machine
        if is_same_machine and row.shell in ("", call.shell):
            blocked.append(call)
    return not Trial(failed, blocked, []).is_refuted


def _known(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A well-known error needs no fix to be seen. Its trigger goes only if good calls refute it."""
    fault = sightings[0].fault
    row = fault.pattern
    if row.waits and not _has_recurred(sightings):
        return None
    found = Finding(key, row.name, sightings, row.change or Change(), is_of_machine=row.machine)
    if row.trigger:
        if _holds_here(row, row.trigger, sightings, backtest):
            found.trigger = row.trigger
    elif row.kind == "usage" and fault.step:
        # Such an error may name the word at fault, which the row could not know.
        found.trigger = triggers.induce(sightings, Change(), backtest)
    return found


def _without_evasions(sightings: list[Sighting], backtest: Backtest) -> Backtest:
    """A way round a rule that worked at once says nothing against the rule."""
    evasions: set[Call] = set()
    for each in sightings:
        evasions.update(each.evasions)
    if not evasions:
        return backtest
    return Backtest([call for call in backtest.calls if call not in evasions])


def _allowed_change(sightings: list[Sighting]) -> Change:
    """The refusal itself vouches for the way that it names, so that needs no further proof."""
    if agreed := _agreed(sightings):
        return agreed.fix.change
    for each in sightings:
        if each.fix:
            return each.fix.change
    return Change()


def _rule(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A refusal that says why. With nothing to stop and no way that it allows, it would only be repeated."""
    fault = sightings[0].fault
    has_recurred = _has_recurred(sightings)
    change = _allowed_change(sightings)
    said = refusals.rule_of(fault)
    names_program = fault.step is not None and fault.command.program in said
    # A rule that names the program and not the subcommand is about all of its subcommands.
    is_about_whole_program = names_program and fault.tool_name not in said
    form = triggers.induce(
        sightings,
        change,
        _without_evasions(sightings, backtest),
        is_blind=has_recurred or names_program,
        fewest_args=0 if is_about_whole_program else None,
    )
    shows_what_is_refused = refusals.is_by_hook(fault) or parameters.blamed_keys(fault)
    if (has_recurred and (form or change)) or (form and shows_what_is_refused):
        return Finding(key, "stated-rule", sightings, change, form)
    return None


def _denial(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A refusal with no reason. Only the call can tell what is forbidden."""
    call = sightings[0].call
    acting = [step for step in call.action.steps if not programs.only_looks(step)]
    # A heredoc has been cut out of the call, and a hook may have objected to its words.
    has_prose = "…" in call.text
    is_plain = len(acting) == 1 and not has_prose
    if not (is_plain or _has_recurred(sightings)):
        return None
    history = _without_evasions(sightings, backtest)
    form = triggers.induce(sightings, Change(), history, is_blind=True)
    if form is None:
        return None
    return Finding(key, "denial", sightings, trigger=form)


def _path_trigger(wrong: str, sightings: list[Sighting]) -> Trigger:
    """It is for any folder if a search has looked for the path in any."""
    anywhere = f"**/{wrong}"
    for each in sightings:
        if any(anywhere in path for path in each.call.paths):
            return Trigger(tool="*", paths=[anywhere], missing=True)
    return Trigger(tool="*", paths=[wrong], missing=True)


def _path(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A path that is not there. Its trigger looks at the disk, and so needs no backtest."""
    if not _has_recurred(sightings):
        return None
    _, missing = key
    common = paths.common_part([each.path for each in sightings])
    votes: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for each in sightings:
        if each.fix and (change := paths.widened(each.fix.change, missing, common)):
            votes[change["old"], change["new"]].append(each)
    if votes:
        wrong, right = max(votes, key=lambda pair: sessions_of(votes[pair]))
        change = Change(kind="path", old=wrong, new=right)
        return Finding(key, "other-path", sightings, change, _path_trigger(wrong, sightings))
    # With no right path to name, it takes one more session, and the very same guess each time.
    if sessions_of(sightings) > RECURRING and all(each.path == common for each in sightings):
        return Finding(key, "missing-path", sightings, trigger=_path_trigger(common, sightings))
    return None


def _is_projects_way(program: str, change: Change) -> bool:
    """As `uv run pytest`, `bin/test` and another package manager are, and `/opt/bin/gh` is not."""
    new = change.get("new", "")
    if not new or (new.startswith(("/", "~/")) and " " not in new):
        return False
    is_relaunched = "/" in new or program in new.split()
    return is_relaunched or change["kind"] == "first" or program in programs.TASK_RUNNERS


def _guard_missing_program(found: Finding, fault: Fault) -> None:
    """It is a fact about the machine, unless the project has its own way to start the program."""
    step = fault.failed_step
    is_first_word = fault.culprit in (step.words[0], *step.prefix[:1])
    # Only for a bare name on this machine can a hook look whether it is still missing.
    if is_first_word and "/" not in fault.culprit and not step.inside:
        found.trigger = Trigger(program=fault.culprit, missing=True)
        found.is_of_machine = not _is_projects_way(fault.culprit, found.change)


def _is_unknown_value(key: Key, fault: Fault) -> bool:
    return key[0] == "parameter" and parameters.unknown_value(fault) is not None


def _missing(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """No fix was seen, but the error leaves no doubt of what is not there."""
    if not _has_recurred(sightings):
        return None
    fault = sightings[0].fault
    found = Finding(key, f"missing-{key[0]}", sightings)
    if found.sort == "program":
        _guard_missing_program(found, fault)
    elif found.sort in ("flag", "subcommand") or _is_unknown_value(key, fault):
        found.trigger = triggers.induce(sightings, Change(), backtest)
    if not found.trigger:
        return None
    return found


def _fewest_args(fault: Fault, change: Change) -> int | None:
    """How few subcommands a trigger may name, if not all."""
    # All of a program's subcommands want its folder.
    if fault.kind == "directory" and change["kind"] == "move":
        return 0
    # The `view` and the `list` of one thing take the same fields.
    is_field = fault.kind == "flag" and fault.culprit and not fault.culprit.startswith("-")
    if is_field and fault.command.words[2:3] in (["view"], ["list"]):
        return 1
    return None


def _trigger_for_fix(found: Finding, fault: Fault, backtest: Backtest) -> Trigger | None:
    change = found.change
    if change["kind"] == "escalate":
        form = Trigger(program=fault.command.program, sandboxed=True)
        return triggers.tested(form, found.sightings, backtest)
    # No call is stopped merely for lacking something risky.
    is_agreed = found.votes(change) >= RECURRING and not risk("", change.get("new", ""))
    return triggers.induce(
        found.sightings,
        change,
        backtest,
        is_blind=is_agreed or fault.kind in _ALWAYS_FAILS,
        fewest_args=_fewest_args(fault, change),
    )


def _fixed(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """Any other cause. Its lesson is the fix that its sightings agree on."""
    agreed = _agreed(sightings)
    # Whichever name worked next in place of an unknown one is no advice for other calls.
    if agreed is None or _is_unknown_value(key, agreed.fault):
        return _missing(key, sightings, backtest)
    fault, fix = agreed
    found = Finding(key, fix.rule, sightings, fix.change)
    is_missing_program = fault.culprit and fault.pattern.kind == fault.kind == "program"
    if is_missing_program and fix.change["kind"] != "escalate":
        _guard_missing_program(found, fault)
    if fault.step and fault.kind == "flag" and not fault.step.inside:
        found.is_of_machine = fault.command.program in programs.SYSTEM_TOOLS
    # If a one-off step cured it, the call itself is not wrong.
    if found.trigger or fix.change["kind"] == "first":
        return found
    found.trigger = _trigger_for_fix(found, fault, backtest)
    # A parameter for which no trigger is safe has worked in other calls, so it was not the cause.
    if found.sort == "parameter" and not found.trigger:
        return None
    return found


def _interpreter(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """The same Python lacks whichever of the project's packages it has been seen to lack."""
    _, inside = key
    agreed = _agreed(sightings)
    if agreed is None or inside:
        return _fixed(key, sightings, backtest)
    modules = sorted({each.fault.blamed.partition(".")[0] for each in sightings})
    any_module = "|".join(map(literal, modules))
    form = Trigger(matches=rf"{_PYTHON_RUNS_OR_IMPORTS}\b(?:{any_module})\b")
    safe = triggers.tested(form, sightings, backtest)
    return Finding(key, agreed.fix.rule, sightings, agreed.fix.change, safe)


_BY_SORT = {
    "interpreter": _interpreter,
    "known": _known,
    "rule": _rule,
    "denial": _denial,
    "path": _path,
}


def decide(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """The finding for one cause, or None if its sightings are not yet enough."""
    return _BY_SORT.get(key[0], _fixed)(key, sightings, backtest)
