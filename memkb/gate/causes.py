"""Decide on each cause: is there enough to propose, which fix do its sightings agree on, what to stop?"""

from collections import defaultdict
from dataclasses import dataclass, field

from memkb.gate import features, paths, refusals, tools, triggers
from memkb.gate.faults import Fault
from memkb.gate.fix import Proof
from memkb.gate.sightings import Key, Sighting, name_of
from memkb.history.backtest import Backtest, Trial
from memkb.history.calls import sessions
from memkb.lesson import trigger
from memkb.lesson.model import Change, Trigger
from memkb.shell import programs
from memkb.shell.risk import risk

RECURRING = 2  # sessions
_ALWAYS_FAILS = ("interactive", "directory")  # kinds that need no blamed word for a trigger


@dataclass(eq=False)
class Finding:
    """A cause that is worth a lesson. Its sightings are in the order of time."""

    key: Key
    rule: str
    sightings: list[Sighting]
    change: Change = field(default_factory=Change)
    trigger: Trigger | None = None
    is_of_machine: bool = False

    def votes(self, change: Change | None) -> int:
        """The sessions in which a change was seen to work."""
        return sessions(
            each.call for each in self.sightings if each.fix and each.fix.change == change
        )

    @property
    def example(self) -> Sighting:
        """The first that the trigger stops and whose fix is the advised one, or the nearest to that."""

        def worth(each: Sighting) -> tuple[bool, ...]:
            is_stopped = bool(self.trigger and trigger.fits(self.trigger, each.call.action))
            is_command = each.fault.step is not None
            is_safe = bool(each.fix and not risk(each.call.text, each.fix.call.text))
            return (
                is_stopped,
                is_command,
                bool(each.fix and each.fix.change == self.change),
                is_safe,
            )

        return max(self.sightings, key=worth)


def _sessions(sightings: list[Sighting]) -> int:
    return sessions(each.call for each in sightings)


def _agreed(sightings: list[Sighting]) -> Sighting | None:
    """A sighting of the fix that most sessions agree on, of those that have proof enough."""
    backers: dict[str, list[Sighting]] = defaultdict(list)
    for each in sightings:
        if each.fix:
            backers[repr(each.fix.change)].append(each)

    def is_proved(group: list[Sighting]) -> bool:
        proofs = {each.fix.proof for each in group if each.fix}
        has_recurred = Proof.IF_RECURRING in proofs and _sessions(sightings) >= RECURRING
        return Proof.STRONG in proofs or has_recurred or _sessions(group) >= RECURRING

    proved = [group for group in backers.values() if is_proved(group)]
    return max(proved, key=_sessions)[0] if proved else None


def _known(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A well-known kind needs no fix to be seen. Its trigger goes only if good calls refute it."""
    row = sightings[0].fault.pattern
    if row.waits and _sessions(sightings) < RECURRING:
        return None
    found = Finding(key, row.name, sightings, row.change or Change(), is_of_machine=row.machine)
    if not row.trigger:
        if row.kind == "usage" and sightings[0].fault.step:  # its error may name the word at fault
            found.trigger = triggers.induce(sightings, Change(), backtest, False)
        return found
    trial = backtest.trial(row.trigger, {each.call for each in sightings})
    platform = sightings[-1].call.source.platform
    here = [
        call
        for call in trial.blocked
        if row.shell in ("", call.shell) and (call.source.platform == platform or not row.machine)
    ]
    # A shell's error proves its dialect. Any other trigger must show that it is about these calls.
    is_relevant = trial.stopped or row.machine
    if is_relevant and not Trial([each.call for each in sightings], here, []).is_refuted:
        found.trigger = row.trigger
    return found


def _without_evasions(sightings: list[Sighting], backtest: Backtest) -> Backtest:
    """A way round a rule that worked at once says nothing against the rule."""
    evasions = {call for each in sightings for call in each.evasions}
    return (
        Backtest([call for call in backtest.calls if call not in evasions])
        if evasions
        else backtest
    )


def _rule(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A refusal that says why. With nothing to stop and no way that it allows, it would only be repeated."""
    has_recurred = _sessions(sightings) >= RECURRING
    fault = sightings[0].fault
    fixed = _agreed(sightings) or next((each for each in sightings if each.fix), None)
    change = fixed.fix.change if fixed and fixed.fix else Change()
    said = refusals.rule_of(fault)
    is_named = fault.step is not None and fault.command.program in said
    fewest_args = 0 if is_named and name_of(fault) not in said else None
    form = triggers.induce(
        sightings,
        change,
        _without_evasions(sightings, backtest),
        has_recurred or is_named,
        fewest_args,
    )
    is_blamed = (
        fault.step is not None or bool(tools.blamed_keys(fault)) or fault.call.outcome == "blocked"
    )
    if (has_recurred and (form or change)) or (form and is_blamed):
        return Finding(key, "stated-rule", sightings, change, form)
    return None


def _denial(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """A refusal with no reason. Only the call can tell what is forbidden."""
    acting = [step for step in sightings[0].call.action.steps if not programs.only_looks(step)]
    has_prose = "…" in sightings[0].call.text  # a hook may have objected to the words of a heredoc
    if (len(acting) != 1 or has_prose) and _sessions(sightings) < RECURRING:
        return None
    form = triggers.induce(sightings, Change(), _without_evasions(sightings, backtest), True)
    return Finding(key, "denial", sightings, trigger=form) if form else None


def _path(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    if _sessions(sightings) < RECURRING:
        return None
    common = paths.common_part([each.path for each in sightings])
    votes: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for each in sightings:
        if each.fix and (change := paths.widened(each.fix.change, key[1], common)):
            votes[change["old"], change["new"]].append(each)
    if votes:
        wrong, right = max(votes, key=lambda pair: _sessions(votes[pair]))
        found = Finding(key, "other-path", sightings, Change(kind="path", old=wrong, new=right))
    elif all(each.path == common for each in sightings) and _sessions(sightings) > RECURRING:
        wrong, found = common, Finding(key, "missing-path", sightings)
    else:
        return None
    is_sought_anywhere = any(
        f"**/{wrong}" in path for each in sightings for path in each.call.paths
    )
    found.trigger = Trigger(
        tool="*", paths=[f"**/{wrong}" if is_sought_anywhere else wrong], missing=True
    )
    return found


def _is_projects_way(program: str, change: Change) -> bool:
    """As `uv run pytest`, `bin/test` and another package manager are, and `/opt/bin/gh` is not."""
    new = change.get("new", "")
    if not new or (new.startswith(("/", "~/")) and " " not in new):
        return False
    is_relaunched = "/" in new or program in new.split()
    return is_relaunched or change["kind"] == "first" or program in programs.TASK_RUNNERS


def _missing_program(found: Finding, fixed: Sighting | None) -> Finding:
    """It is a fact about the machine, unless the project has its own way to start the program."""
    fault = (fixed or found.sightings[0]).fault
    assert fault.step
    is_bare = (
        fault.culprit in (fault.step.words[0], *fault.step.prefix[:1]) and "/" not in fault.culprit
    )
    if is_bare and not fault.step.inside:
        found.trigger = Trigger(program=fault.culprit, missing=True)
        found.is_of_machine = not _is_projects_way(fault.culprit, found.change)
    return found


def _missing(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """No fix was seen, but the error leaves no doubt of what is not there."""
    found = Finding(key, f"missing-{key[0]}", sightings)
    if key[0] == "program":
        _missing_program(found, None)
    elif key[0] in ("flag", "subcommand") or (
        key[0] == "parameter" and tools.unknown_value(sightings[0].fault)
    ):
        found.trigger = triggers.induce(sightings, Change(), backtest, False)
    return found if found.trigger else None


def _fewest_args(fault: Fault, change: Change) -> int | None:
    """All of a program's subcommands want its folder, and `view` and `list` take the same fields."""
    if fault.kind == "directory" and change["kind"] == "move":
        return 0
    is_item = fault.kind == "flag" and fault.culprit[:1] not in ("", "-")
    return 1 if is_item and {"view", "list"} & set(fault.command.words[2:3]) else None


def _fixed(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    fixed, has_recurred = _agreed(sightings), _sessions(sightings) >= RECURRING
    if not (fixed and fixed.fix) or (key[0] == "parameter" and tools.unknown_value(fixed.fault)):
        return _missing(key, sightings, backtest) if has_recurred else None
    fault, change = fixed.fault, fixed.fix.change
    found = Finding(key, fixed.fix.rule, sightings, change)
    if (
        fault.culprit
        and fault.pattern.kind == fault.kind == "program"
        and change["kind"] != "escalate"
    ):
        _missing_program(found, fixed)
    if fault.step and fault.kind == "flag" and not fault.step.inside:
        found.is_of_machine = fault.command.program in programs.SYSTEM_TOOLS
    if (
        found.trigger or change["kind"] == "first"
    ):  # a one-off step cured it, so the call is not wrong
        return found
    # No call is stopped merely for lacking something risky.
    is_agreed = found.votes(change) >= RECURRING and not risk("", change.get("new", ""))
    is_blind = is_agreed or fault.kind in _ALWAYS_FAILS
    if change["kind"] == "escalate":
        form = Trigger(program=fault.command.program, sandboxed=True)
        found.trigger = triggers.tested(form, sightings, backtest, False)
    else:
        found.trigger = triggers.induce(
            sightings, change, backtest, is_blind, _fewest_args(fault, change)
        )
    return found if found.trigger or key[0] != "parameter" else None  # else calls have worked so


def _interpreter(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    """The same Python lacks whichever of the project's packages it has been seen to lack."""
    fixed = _agreed(sightings)
    if not (fixed and fixed.fix) or key[1]:
        return _fixed(key, sightings, backtest)
    modules = sorted({each.fault.groups["culprit"].partition(".")[0] for each in sightings})
    imports = rf"\b(?:{'|'.join(map(features.literal, modules))})\b"
    form = Trigger(
        matches=rf"(?:^|[;&|(] *)python[\d.]* (?:-m |-c [\s\S]*?(?:import|from) [\w, ]*){imports}"
    )
    return Finding(
        key,
        fixed.fix.rule,
        sightings,
        fixed.fix.change,
        triggers.tested(form, sightings, backtest, False),
    )


_DECIDERS = {
    "interpreter": _interpreter,
    "known": _known,
    "rule": _rule,
    "denial": _denial,
    "path": _path,
}


def decide(key: Key, sightings: list[Sighting], backtest: Backtest) -> Finding | None:
    return _DECIDERS.get(key[0], _fixed)(key, sightings, backtest)
