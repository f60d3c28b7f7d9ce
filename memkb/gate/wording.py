"""Put a finding into words as a person would: what is wrong, what to do, and why."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memkb.gate import particulars, refusals
from memkb.gate.causes import Finding
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix
from memkb.gate.judge import NO_MODULE
from memkb.gate.sightings import Sighting
from memkb.gate.words import literal, word_after
from memkb.lesson import change as changes
from memkb.lesson.action import locate
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.shell.step import Step
from memkb.shell.words import flag_name, is_absolute

_CHANGE_IN_TITLE = 50  # characters
_GUESSED = "Agents guess this path from convention, or take it from text that is out of date."
_MAX_ERRORS = 5  # that one pattern names
_VARIES = re.compile(r"\S*[/\\$]\S*|\d+|[…\[\]{}]")
_PATTERN_CHARS = 100
_WORDS_TO_KNOW_IT_BY = 4
_FLAG = re.compile(r"--?[A-Za-z]")
_MAX_REMARKED = 2  # with more added words, the retry was simply another command

# How each remark opens. They depend on the example, so `without_remarks` must know them again.
_VALUE_REMARK = "Its value goes"
_ADDED_REMARK = "The call that worked also had"
_FOLDER_REMARK = "It ran in"


@dataclass(frozen=True)
class Words:
    """The prose of a lesson."""

    problem: str
    tip: str
    cause: str = ""
    error_pattern: str = ""


def _problem_by_error(fault: Fault) -> str:
    """What a known error says is wrong, or nothing."""
    row = fault.pattern
    tool = fault.tool_name
    if fault.kind == "program" and row.kind == "dependency":
        return f"{fault.failed_step.program} has no {fault.culprit} module"
    if fault.kind == "subcommand":
        return f"{tool} has no {fault.culprit} command"
    if fault.kind == "flag" and not fault.culprit.startswith("-") and "field" in fault.line:
        return f"{tool} has no field {fault.culprit}"
    if row.kind == "program" and fault.kind != "program":
        return f"{tool} cannot find {fault.groups['culprit']}"
    says = fault.filled(row.says)
    if row.kind != fault.kind or particulars.is_particular(says):
        return ""
    return says


def _problem_by_change(fault: Fault, change: Change) -> str:
    """What the fix shows to be wrong."""
    tool = fault.tool_name
    kind = change["kind"]
    if kind == "replace" and fault.command.program == change["old"]:
        return f"The {change['old']} on the PATH does not work here"
    if kind == "replace" and fault.command.program in change["old"]:
        return f"{tool} fails when it is started as {change['old']}"
    if kind in ("replace", "drop"):
        return f"{tool} fails with {change['old'].removesuffix(changes.WITH_VALUE)}"
    if kind == "first":
        return f"{tool} can fail until another step has run"
    if kind in ("add", "set"):
        return f"{tool} sometimes needs {change['new']}"
    return f"{tool} fails"


def _problem(fault: Fault, change: Change) -> str:
    """A whole sentence. It never quotes the error, which is a tool's text and may say anything."""
    return _problem_by_error(fault) or _problem_by_change(fault, change)


def _fixed_part(line: str) -> str:
    """An error's longest stretch with no path, number or list, if that is enough to know it by."""
    text = max(_VARIES.split(line), key=len).strip(" :")[:_PATTERN_CHARS]
    if len(text.split()) < _WORDS_TO_KNOW_IT_BY:
        return ""
    return text


def _errors_pattern(found: Finding) -> str:
    """One step may cure several errors. One alone is known by its signature, and needs no pattern."""
    texts = []
    for each in found.sightings:
        text = _fixed_part(each.fault.line)
        if each.fix and text and text not in texts:
            texts.append(text)
    texts = texts[:_MAX_ERRORS]
    example_line = found.example.fault.line
    if len(texts) > 1 and any(text in example_line for text in texts):
        return "|".join(map(literal, texts))
    return ""


def _narrowed(known_by: str, fault: Fault) -> str:
    """A title that names what was matched is about that alone, and so its pattern must be."""
    for name, value in fault.groups.items():
        if f"{{{name}}}" in fault.pattern.says:
            return f"(?i)^(?=.*\\b{re.escape(value)}\\b).*?(?:{known_by.removeprefix('(?i)')})"
    return known_by


def _of_known(found: Finding, fault: Fault) -> Words:
    row = fault.pattern
    advice = fault.filled(row.advice)
    if found.trigger and not row.trigger and "paths" in found.trigger:
        advice += f" Here that is `{found.trigger['paths'][0]}`."
    # A row that needs the call to tell has an error that says too little by itself.
    if row.needs_trigger and found.trigger:
        known_by = ""
    else:
        known_by = _narrowed(row.error_pattern, fault)
    return Words(fault.filled(row.says), advice, fault.filled(row.cause), known_by)


def _of_rule(found: Finding, fault: Fault) -> Words:
    """After the error the tip would only repeat it, so such a lesson has no pattern."""
    tool = fault.tool_name
    if found.trigger and "program" in found.trigger:
        tool = " ".join([found.trigger["program"], *found.trigger.get("args", ())])
    problem = f"{tool} refuses some calls"
    cause = ""
    if refusals.is_by_hook(fault):
        problem = f"A hook or a policy here refuses {tool}"
        cause = "A hook or a policy checks the call before it runs."
    message = refusals.rule_of(fault)
    quotation = f"Its refusal reads: “{message}”"
    if not found.change:
        return Words(problem, quotation, cause)
    advice = changes.tip(found.change)
    # In the tip, the message would only name the other tool again.
    if found.change["kind"] == "tool":
        return Words(problem, advice, f"{cause} It says: “{message}”")
    return Words(problem, f"{advice} {quotation}", cause)


def _of_denial(fault: Fault) -> Words:
    return Words(
        f"A hook or a policy here refuses {fault.tool_name}",
        "That is a rule of this project, so do not try to get round it. "
        "Say what you need it for, and ask the user to run it.",
        "It gives no reason. The project's hooks and permission settings have the rule.",
    )


def _where_to_look(found: Finding, fault: Fault) -> str:
    tool = fault.tool_name
    culprit = fault.culprit
    if found.sort == "program":
        return (
            f"`{culprit}` is not installed: do the job another way, or ask the user to install it."
        )
    if found.sort == "subcommand" and fault.command.program in programs.TASK_RUNNERS:
        return (
            f"Look up the tasks that {tool} has here, or run the tool behind `{culprit}` directly."
        )
    # Advice to leave such a flag out would turn a rehearsal into the real thing.
    if programs.is_rehearsal(culprit):
        return f"There is no such rehearsal, and without `{culprit}` it acts for real. See `{tool} --help`."
    return f"Leave out `{culprit}`; `{tool} --help` lists what it takes."


def _of_missing(found: Finding, fault: Fault) -> Words:
    """No fix was seen, so the tip says only where to look."""
    if found.sort == "path":
        tip = "Leave it out, or list its folder to see what is there."
        return Words(f"{found.example.path} does not exist", tip, _GUESSED)
    if found.sort == "parameter":
        _, _, key, value = found.key
        tip = f"There is no `{value}` here, so give `{key}` a name that is on offer, or do the job directly."
        return Words(f"{fault.tool_name} knows no {key} named {value}", tip)
    cause = fault.filled(fault.pattern.cause)
    return Words(_problem(fault, found.change), _where_to_look(found, fault), cause)


def _keeps_quoted_value(was: Step, now: Step, flag: str) -> bool:
    value = word_after(was.raw, flag)
    return bool(flag.startswith("-") and value and value[0] in "'\"" and value in now.raw)


def _added_words(was: Step, now: Step, change: Change) -> list[str]:
    """The variables and flags of the retry that neither the failed command nor the change has."""
    variables = [word for word in now.prefix if "=" in word and not particulars.is_particular(word)]
    flags = [flag_name(word) for word in now.raw if _FLAG.match(word)]
    known = f"{was.text} {change.get('new', '')}"
    return [word for word in dict.fromkeys(variables + flags) if word not in known]


def _new_folder(fault: Fault, fix: Fix, now: Step) -> str:
    """The folder of the retry, if it is another and a lasting one of the project."""
    folder = locate(now.cd, fix.call.cwd)
    has_moved = folder != locate(fault.failed_step.cd, fault.call.cwd)
    if not has_moved or is_absolute(folder) or particulars.is_particular_folder(folder):
        return ""
    return folder


def _remarks(example: Sighting, change: Change) -> Iterator[str]:
    """What else was different in the call that worked, and may be part of the fix."""
    fix = example.fix
    was = example.fault.step
    if not (fix and fix.step and was):
        return
    now = fix.step
    kind = change["kind"]
    is_other_program = was.layers[-1].program != now.layers[-1].program
    if kind == "tool":
        if folder := _new_folder(example.fault, fix, now):
            yield f"{_FOLDER_REMARK} `{folder}`."
    elif kind == "drop" and _keeps_quoted_value(was, now, change["old"]):
        yield f"{_VALUE_REMARK} there without a flag."
    elif kind == "drop" or (kind == "replace" and is_other_program):
        added = [f"`{word}`" for word in _added_words(was, now, change)]
        if added and len(added) <= _MAX_REMARKED:
            yield f"{_ADDED_REMARK} {' and '.join(added)}."


def without_remarks(tip: str) -> str:
    """A stored tip as any example of its cause would give it, to tell whether someone has reworded it."""
    return re.sub(rf" (?:{_VALUE_REMARK}|{_ADDED_REMARK}|{_FOLDER_REMARK}) .*", "", tip)


def _parameter_problem(change: Change) -> str:
    if change["kind"] == "first":
        return "depends on an earlier call"
    if change["kind"] == "add":
        return f"needs the parameter {change['new']}"
    if change["kind"] == "value":
        return f"refuses some values of {change['old']}"
    return f"has no parameter {change['old']}"


def _of_tool_change(found: Finding, fault: Fault) -> Words:
    problem = f"{fault.call.tool} {_parameter_problem(found.change)}"
    tip = changes.tip(found.change)
    if found.sort == "first":
        return Words(problem, tip, error_pattern=literal(_fixed_part(fault.line)))
    return Words(problem, tip)


def _of_command_change(found: Finding, fault: Fault) -> Words:
    problem = _problem(fault, found.change)
    if inside := fault.failed_step.inside:
        problem = f"Inside {inside}, {problem}"
    tip = " ".join([changes.tip(found.change), *_remarks(found.example, found.change)])
    cause = ""
    # The row's cause is for the row's kind, and the command may have shown another.
    if fault.kind == fault.pattern.kind:
        cause = fault.filled(fault.pattern.cause)
    if found.sort == "first":
        return Words(problem, tip, cause, _errors_pattern(found))
    return Words(problem, tip, cause)


def _of_change(found: Finding, fault: Fault) -> Words:
    change = found.change
    tip = changes.tip(change)
    if found.sort == "path":
        return Words(f"{change['old']} does not exist", tip, _GUESSED)
    if found.sort == "sandbox":
        cause = "The client's sandbox keeps it from the network, or from files outside the project."
        return Words(f"{fault.command.program} fails in the sandbox", tip, cause)
    if found.sort == "interpreter":
        cause = "The Python on the PATH is not the project's, which has an environment of its own."
        return Words(f"{change['old']} does not have the project's packages", tip, cause, NO_MODULE)
    if fault.step is None:
        return _of_tool_change(found, fault)
    return _of_command_change(found, fault)


def words_of(found: Finding, fault: Fault) -> Words:
    """`fault` is that of the finding's example."""
    if found.sort == "known":
        return _of_known(found, fault)
    if found.sort == "rule":
        return _of_rule(found, fault)
    if found.sort == "denial":
        return _of_denial(fault)
    if found.change:
        return _of_change(found, fault)
    return _of_missing(found, fault)


def _reads_well_after(problem: str, change: Change) -> bool:
    # "Drop it" is clear only if the problem is plainly about that word.
    if change["kind"] == "drop":
        old = change["old"].removesuffix(changes.WITH_VALUE)
        return problem.endswith(old) or problem.startswith(f"{old} is")
    if change["kind"] in ("add", "set"):
        return not problem.endswith(change["new"])
    return change["kind"] != "value"


def title(words: Words, found: Finding) -> str:
    """The problem, with the change too where that is short and plain."""
    change = found.change
    if (
        not change
        or found.sort in ("known", "rule")
        or not _reads_well_after(words.problem, change)
    ):
        return words.problem
    brief = changes.brief(change)
    if len(brief) > _CHANGE_IN_TITLE:
        return words.problem
    return f"{words.problem}; {brief}"
