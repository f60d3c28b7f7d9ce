"""A failed command as features: small parts of a trigger, each of which the command has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from memkb.gate import particulars
from memkb.gate.faults import Fault
from memkb.gate.sightings import Sighting
from memkb.gate.words import literal
from memkb.lesson.action import locate
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change, Trigger
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import flag_name, is_absolute

_FLAG = re.compile(r"--?\w")
_CONTEXT_FLAGS = 4  # the first flags of a command, which may narrow its trigger


@dataclass
class Features:
    """The parts from which `triggers` puts a trigger together."""

    anchor: Trigger  # the tool, or the program and its subcommands
    blamed: list[Trigger] = field(default_factory=list)  # named by the error, or removed by the fix
    needed: list[Trigger] = field(default_factory=list)  # always: that what the fix adds is absent
    context: list[Trigger] = field(default_factory=list)  # the rest, to narrow a trigger with


def _leading_arguments(fault: Fault) -> list[str]:
    """The arguments that say which part of a program runs, as against what it runs on."""
    step = fault.command
    operands = step.operands
    if fault.kind == "program":
        return []
    if fault.kind == "subcommand" and fault.culprit in operands:
        return operands[: operands.index(fault.culprit) + 1]
    if not programs.script(step):
        return signature.subcommand(step)
    if is_absolute(operands[0]):
        return []
    return operands[:1]


def _folder_of(fault: Fault) -> str:
    return locate(fault.command.cd, fault.call.cwd)


def _in_its_folder(fault: Fault, lacks: list[str] | None = None) -> list[Trigger]:
    """The folder that the command ran in, if that is a lasting one of the project."""
    folder = _folder_of(fault)
    is_elsewhere = is_absolute(folder) or folder.startswith("..") or fault.command.inside
    if is_elsewhere or particulars.is_particular_folder(folder):
        return []
    return [Trigger(cwd=folder, lacks=lacks or [])]


def _with_word(step: Step, word: str) -> Trigger:
    """A flag or a word of its own, an item of a flag's list, or a word within a quoted text."""
    if word.startswith("-"):
        return Trigger(has=[word])
    for flag, value in pairwise(step.words):
        if flag.startswith("--") and word in value.split(","):
            return Trigger(matches=rf"{flag}[ =](?:\S*,)?{literal(word)}(?![\w-])")
    if word in step.words:
        return Trigger(has=[word])
    return Trigger(matches=rf"\b{literal(word)}\b")


def _named_paths(fault: Fault) -> Iterator[Trigger]:
    """The folders and files of a command that a line of the output names, and nothing else."""
    lines = {line.strip() for line in fault.call.output.split("\n")}
    folder = _folder_of(fault)
    for word in fault.command.operands:
        names = word.removeprefix("./").split("/")
        for depth in range(1, len(names) + 1):
            start = "/".join(names[:depth])
            if start in lines and not is_absolute(locate(start, folder)):
                yield Trigger(paths=[locate(start, folder)])


def _starts_it(word: str, step: Step) -> bool:
    return word in (*step.prefix, step.raw[0])


def _removed(change: Change, step: Step) -> list[Trigger]:
    """The argument that the fix replaces or drops."""
    old = change.get("old", "").removesuffix(WITH_VALUE)
    if change.get("kind") not in ("replace", "drop") or " " in old or _starts_it(old, step):
        return []
    if old.startswith("-"):
        old = flag_name(old)
    return [_with_word(step, old)]


def _needed(change: Change, step: Step) -> list[Trigger]:
    """What keeps a trigger from stopping the fixed command too."""
    kind = change.get("kind")
    # The fix starts the program in another way, so only a line that opens with the old way fails.
    if kind == "replace" and _starts_it(change["old"].split()[-1], step):
        return [Trigger(matches=rf"^{literal(change['old'])}(?:\s|$)")]
    first = change.get("new", "").partition(" ")[0]
    if kind in ("add", "set") and first:
        return [Trigger(lacks=[flag_name(first)])]
    return []


def _is_missing_task(fault: Fault) -> bool:
    return fault.kind == "subcommand" and fault.command.program in programs.TASK_RUNNERS


def _folder_without_task(fault: Fault) -> list[Trigger]:
    """Another folder has other tasks, so the folder is part of what was wrong."""
    step = fault.command
    if chosen := programs.chosen_folder(step):
        return [Trigger(has=chosen)]
    return _in_its_folder(fault, lacks=programs.TASK_RUNNERS[step.program].split())


def _wrong_folder(fault: Fault) -> list[Trigger]:
    step = fault.command
    if folder_flags := [word for word in step.words if word in programs.FOLDER_FLAGS]:
        return [Trigger(has=folder_flags)]
    return _in_its_folder(fault, lacks=programs.FOLDER_CHOOSERS.get(step.program, "").split())


def _named_by_rule(fault: Fault) -> list[Trigger]:
    """The arguments that a refusal repeats. A plain word may just be part of its sentence."""
    said = {word.rstrip(".,:") for word in re.split(r"""[\s'"`]+""", fault.call.output)}
    leading = _leading_arguments(fault)
    named = []
    for word in fault.command.words[1:]:
        if word in said and word not in leading and not word.isalpha():
            named.append(Trigger(has=[word]))
    return named


def _blamed(sighting: Sighting, change: Change) -> list[Trigger]:
    fault = sighting.fault
    if _is_missing_task(fault):
        return _folder_without_task(fault)
    if fault.kind == "directory" or change.get("kind") == "move":
        return _wrong_folder(fault)
    # The anchor ends in the culprit, and so needs nothing more.
    if fault.kind in ("subcommand", "program"):
        return [Trigger()]
    if sighting.sort == "rule":
        return _named_by_rule(fault)
    if fault.culprit and fault.kind != "syntax" and change.get("kind") != "set":
        return [_with_word(fault.command, fault.culprit)]
    return [*_removed(change, fault.command), *_named_paths(fault)]


def _context(sighting: Sighting) -> list[Trigger]:
    # A bare denial gives no sign of which flag it may be about.
    if sighting.sort == "denial":
        return []
    fault = sighting.fault
    flags = [flag_name(word) for word in fault.command.words[1:] if _FLAG.match(word)]
    context = [Trigger(has=[flag]) for flag in flags[:_CONTEXT_FLAGS]]
    if fault.kind not in ("unknown", "usage"):
        context += _in_its_folder(fault)
    return context


def of_command(sighting: Sighting, change: Change) -> Features:
    fault = sighting.fault
    step = fault.command
    args = _leading_arguments(fault)
    if _is_missing_task(fault):
        args = [word for word in args if word not in programs.chosen_folder(step)]
    return Features(
        anchor=Trigger(program=step.program, args=args, inside=step.inside),
        blamed=_blamed(sighting, change),
        needed=_needed(change, step),
        context=_context(sighting),
    )
