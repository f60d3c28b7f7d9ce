"""A call as features: small parts of a trigger, each of which the call has."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memkb.gate import particulars, tools
from memkb.gate.sightings import Sighting
from memkb.lesson.action import PATH_KEYS, locate
from memkb.lesson.change import WITH_VALUE
from memkb.lesson.model import Change, Trigger
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import is_absolute

_SHAPES: dict[type, str] = {dict: r"\{", list: r"\[", str: '"'}


@dataclass
class Features:
    anchor: Trigger  # the tool, or the program and its subcommands
    blamed: list[Trigger] = field(default_factory=list)  # named by the error, or removed by the fix
    needed: list[Trigger] = field(default_factory=list)  # always: that what the fix adds is absent
    context: list[Trigger] = field(default_factory=list)  # the rest, to narrow a trigger with


def literal(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def _leading(step: Step) -> list[str]:
    """The arguments that say which part of a program runs, as against what it runs on."""
    if programs.script(step):
        return [] if is_absolute(step.operands[0]) else step.operands[:1]
    return signature.subcommand(step)


def _word(step: Step, word: str) -> Trigger:
    """A flag or a word of its own, an item of a flag's list, or a word within a quoted text."""
    if word.startswith("-"):
        return Trigger(has=[word])
    for flag, value in zip(step.words, step.words[1:], strict=False):
        if flag.startswith("--") and word in value.split(","):
            return Trigger(matches=rf"{flag}[ =](?:\S*,)?{literal(word)}(?![\w-])")
    return Trigger(has=[word]) if word in step.words else Trigger(matches=rf"\b{literal(word)}\b")


def _named_paths(sighting: Sighting, step: Step, folder: str) -> Iterator[Trigger]:
    """The folders and files of a command that a line of the output names, and nothing else."""
    lines = {line.strip() for line in sighting.call.output.split("\n")}
    for word in step.operands:
        names = word.removeprefix("./").split("/")
        for depth in range(1, len(names) + 1):
            if (start := "/".join(names[:depth])) in lines and not is_absolute(
                locate(start, folder)
            ):
                yield Trigger(paths=[locate(start, folder)])


def _removed(change: Change, step: Step) -> Iterator[Trigger]:
    old = change.get("old", "").removesuffix(WITH_VALUE)
    is_argument = " " not in old and old not in (*step.prefix, step.raw[0])
    if change.get("kind") in ("replace", "drop") and is_argument:
        yield _word(step, old.partition("=")[0] if old.startswith("-") else old)


def _added(change: Change, step: Step) -> Iterator[Trigger]:
    first = change.get("new", "").partition(" ")[0]
    is_relaunched = change.get("kind") == "replace" and change["old"].split()[-1] in (
        *step.prefix,
        step.raw[0],
    )
    if is_relaunched:  # the program is started by its bare name, and by nothing else
        yield Trigger(matches=rf"^{literal(change['old'])}(?:\s|$)")
    elif change.get("kind") in ("add", "set") and first:
        yield Trigger(lacks=[first.partition("=")[0]])


def _of_command(sighting: Sighting, change: Change) -> Features:
    fault = sighting.fault
    step = fault.command
    folder = locate(step.cd, sighting.call.cwd)
    args = [] if fault.kind == "program" else _leading(step)
    if fault.kind == "subcommand" and fault.culprit in step.operands:
        args = step.operands[: step.operands.index(fault.culprit) + 1]
    found = Features(Trigger(program=step.program, args=args, inside=step.inside))
    is_ours = not (is_absolute(folder) or folder.startswith(".."))
    is_placed = is_ours and not step.inside and not particulars.is_particular(f"{folder}/")
    here = [Trigger(cwd=folder)] if is_placed else []
    elsewhere = [word for word in step.words if word in programs.FOLDER_FLAGS]
    if fault.kind == "subcommand" and step.program in programs.TASK_RUNNERS:
        # Another folder has other tasks.
        chosen, choosers = programs.chosen_folder(step), programs.TASK_RUNNERS[step.program].split()
        found.anchor["args"] = [word for word in args if word not in chosen]
        found.blamed = (
            [Trigger(has=chosen)] if chosen else [f | Trigger(lacks=choosers) for f in here]
        )
    elif fault.kind in ("subcommand", "program") and change.get("kind") != "move":
        found.blamed = [Trigger()]
    elif fault.kind == "directory" or change.get("kind") == "move":
        unmoved = Trigger(lacks=programs.FOLDER_CHOOSERS.get(step.program, "").split())
        found.blamed = [Trigger(has=elsewhere)] if elsewhere else [each | unmoved for each in here]
    elif sighting.key[:1] == ("rule",):
        said = {word.rstrip(".,:") for word in re.split(r"""[\s'"`]+""", sighting.call.output)}
        named = [w for w in step.words[1:] if w in said and w not in args and not w.isalpha()]
        found.blamed = [Trigger(has=[word]) for word in named]
    elif fault.culprit and fault.kind != "syntax" and change.get("kind") != "set":
        found.blamed = [_word(step, fault.culprit)]
    else:
        found.blamed = [*_removed(change, step), *_named_paths(sighting, step, folder)]
    found.needed = list(_added(change, step))
    if sighting.key[:1] == ("denial",):  # it gives no sign of which flag it may be about
        return found
    flags = [word.partition("=")[0] for word in step.words[1:] if re.match(r"--?\w", word)]
    found.context = [Trigger(has=[flag]) for flag in flags[:4]]
    found.context += here if fault.kind not in ("unknown", "usage") else []
    return found


def _value(key: str, value: object, said: str) -> Trigger | None:
    """A number beyond the limit that the error gives, or else the very value."""
    limit = tools.LIMIT.search(said)
    if limit and type(value) is int and len(str(value)) != (digits := len(limit[2])):
        count = f"1,{digits - 1}" if value < int(limit[2]) else f"{digits + 1},"
        return Trigger(matches=rf'"{key}": \d{{{count}}}\b')
    text = json.dumps(value, ensure_ascii=False)
    is_plain = not isinstance(value, dict | list) and len(text) <= 30 and " " not in text
    if is_plain and not particulars.is_particular(text):
        return Trigger(matches=f'"{literal(key)}": {literal(text)}' + r"\b" * text[-1].isdigit())
    return None


def _of_tool(sighting: Sighting, change: Change) -> Features:
    call = sighting.call
    arguments, found = tools.arguments_of(call), Features(Trigger(tool=call.tool))
    blamed = tools.blamed_keys(sighting.fault)
    for key, value in arguments.items():
        if key in PATH_KEYS and key != change.get("old"):
            continue
        present = Trigger(matches=f'"{literal(key)}":')
        exact = [each] if (each := _value(key, value, call.output)) else []
        start = _SHAPES.get(type(value))
        shape = [Trigger(matches=f'"{literal(key)}": {start}')] if start else []
        is_changed = change.get("old") == key
        if is_changed and change["kind"] == "value" and change["new"].startswith(("a ", "an ")):
            found.blamed += shape  # its type was wrong
        elif is_changed and change["kind"] != "value":
            found.blamed += [present]
        elif (
            is_changed
            or tools.quotes_value(call.output, value)
            or (key in blamed and type(value) is int)
        ):
            found.blamed += exact
        elif key in blamed:  # if the fix changes another, the two do not go together
            (found.needed if change.get("old") else found.blamed).append(present)
        elif isinstance(value, dict | list):
            found.context += shape
        elif isinstance(value, bool) or str(value).isalpha():  # an option, and no name or text
            found.context += exact
    if change.get("kind") == "add":
        found.blamed.insert(0, Trigger(matches=f'^(?!.*"{literal(change["new"])}":)'))
    for path in call.paths[:1]:
        top = posixpath.dirname(path).partition("/")[0]
        if top and not is_absolute(path):
            named = re.search(rf"(?i)\b{re.escape(top)}\b", call.output)
            (found.blamed if named else found.context).append(Trigger(paths=[top]))
    return found


def of(sighting: Sighting, change: Change) -> Features:
    return (_of_command if sighting.fault.step else _of_tool)(sighting, change)
