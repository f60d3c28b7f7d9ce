"""Write a finding up as a person would: title, tip, cause, and the commands that show it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from memkb.gate import features, particulars, refusals
from memkb.gate.causes import Finding
from memkb.gate.faults import Fault
from memkb.gate.sightings import Sighting, filled, name_of
from memkb.history.calls import Call, shown
from memkb.lesson import TOOL_FAILURES, pattern, trigger
from memkb.lesson import change as changes
from memkb.lesson.action import SHELL, Action, locate
from memkb.lesson.model import Change
from memkb.lesson.risk import of as risk_of
from memkb.shell import programs
from memkb.shell.risk import risk
from memkb.shell.step import Step
from memkb.shell.words import is_absolute
from memkb.util import markdown
from memkb.util.text import slug
from memkb.util.types import Json

CATEGORIES = {
    "program": "dependency",
    "dependency": "dependency",
    "permission": "permissions",
    "blocked": "permissions",
    "transient": "network",
    "setup": "build",
    "directory": "build",
    "routine": "build",
    "findings": "build",
    "syntax": "logic",
    "code": "logic",
}
_SHORT = 100  # characters up to which a one-line command is quoted whole
_CHANGE_IN_TITLE = 50  # characters
_GUESSED = "Agents guess this path from convention, or take it from text that is out of date."
_NO_MODULE = "No module named"
_MAX_ERRORS = 5  # that one pattern names


@dataclass(frozen=True)
class Words:
    problem: str
    tip: str
    cause: str = ""
    error_pattern: str = ""


def _problem(fault: Fault, change: Change) -> str:
    """A whole sentence. It never quotes the error, which is a tool's text and may say anything."""
    row, tool = fault.pattern, name_of(fault)
    if fault.kind == "program" and row.kind == "dependency":
        assert fault.step
        return f"{fault.step.program} has no {fault.culprit} module"
    if fault.kind == "subcommand":
        return f"{tool} has no {fault.culprit} command"
    if fault.kind == "flag" and not fault.culprit.startswith("-") and "field" in fault.line:
        return f"{tool} has no field {fault.culprit}"
    if row.kind == "program" != fault.kind:
        return f"{tool} cannot find {fault.groups['culprit']}"
    says = filled(row.says, fault)
    if says and row.kind == fault.kind and not particulars.is_particular(says):
        return says
    if change["kind"] == "replace" and fault.command.program == change["old"]:
        return f"The {change['old']} on the PATH does not work here"
    if change["kind"] == "replace" and fault.command.program in change["old"]:
        return f"{tool} fails when it is started as {change['old']}"
    if change["kind"] in ("replace", "drop"):
        return f"{tool} fails with {change['old'].removesuffix(changes.WITH_VALUE)}"
    if change["kind"] == "first":
        return f"{tool} can fail until another step has run"
    return (
        f"{tool} sometimes needs {change['new']}"
        if change["kind"] in ("add", "set")
        else f"{tool} fails"
    )


def _fixed_part(line: str) -> str:
    """An error's longest stretch with no path, number or list, if that is enough to know it by."""
    text = max(re.split(r"\S*[/\\$]\S*|\d+|[…\[\]{}]", line), key=len).strip(" :")[:100]
    return text if len(text.split()) > 3 else ""


def _errors_pattern(found: Finding) -> str:
    """One step may cure several errors. One alone is known by its signature."""
    parts = (_fixed_part(each.fault.line) for each in found.sightings if each.fix)
    texts = list(dict.fromkeys(filter(None, parts)))[:_MAX_ERRORS]
    is_example_known = any(text in found.example.fault.line for text in texts)
    return "|".join(map(features.literal, texts)) if len(texts) > 1 and is_example_known else ""


def _of_rule(found: Finding, fault: Fault) -> Words:
    """After the error the tip would only repeat it, so such a lesson has no pattern."""
    message, tool = refusals.rule_of(fault), name_of(fault)
    if found.trigger and "program" in found.trigger:
        tool = " ".join([found.trigger["program"], *found.trigger.get("args", ())])
    is_hooks = fault.step is not None or fault.call.outcome == "blocked"
    problem = (
        f"A hook or a policy here refuses {tool}" if is_hooks else f"{tool} refuses some calls"
    )
    advice = f"{changes.tip(found.change)} " if found.change else ""
    cause = "A hook or a policy checks the call before it runs." if is_hooks else ""
    if found.change.get("kind") == "tool":  # the message would only name it again
        return Words(problem, advice.strip(), f"{cause} It says: “{message}”")
    return Words(problem, f"{advice}Its refusal reads: “{message}”", cause)


def _of_missing(found: Finding, fault: Fault) -> Words:
    """No fix was seen, so the tip says only where to look."""
    cause, tool = filled(fault.pattern.cause, fault), name_of(fault)
    if found.key[0] == "path":
        tip = "Leave it out, or list its folder to see what is there."
        return Words(f"{found.example.path} does not exist", tip, _GUESSED)
    if found.key[0] == "parameter":
        _, _, key, value = found.key
        tip = f"There is no `{value}` here, so give `{key}` a name that is on offer, or do the job directly."
        return Words(f"{tool} knows no {key} named {value}", tip)
    if found.key[0] == "program":
        tip = f"`{fault.culprit}` is not installed: do the job another way, or ask the user to install it."
    elif fault.command.program in programs.TASK_RUNNERS and found.key[0] == "subcommand":
        tip = f"Look up the tasks that {tool} has here, or run the tool behind `{fault.culprit}` directly."
    elif programs.is_rehearsal(fault.culprit):
        tip = f"There is no such rehearsal, and without `{fault.culprit}` it acts for real. See `{tool} --help`."
    else:
        tip = f"Leave out `{fault.culprit}`; `{tool} --help` lists what it takes."
    return Words(_problem(fault, found.change), tip, cause)


def _remarks(example: Sighting, change: Change) -> Iterator[str]:
    """What else was different in the call that worked, and may be part of the fix."""
    fix, was = example.fix, example.fault.step
    if not (fix and fix.step and was) or change["kind"] not in ("drop", "replace", "tool"):
        return
    now, old = fix.step, change.get("old", "")
    value = was.raw[was.raw.index(old) + 1 :][:1] if old.startswith("-") and old in was.raw else []
    if change["kind"] == "drop" and value and value[0][0] in "'\"" and value[0] in now.raw:
        yield "Its value goes there without a flag."
        return
    flags = [word.partition("=")[0] for word in now.raw if re.match(r"--?[A-Za-z]", word)]
    variables = [word for word in now.prefix if "=" in word and not particulars.is_particular(word)]
    known = f"{was.text} {change.get('new', '')}"
    added = [f"`{word}`" for word in dict.fromkeys(variables + flags) if word not in known]
    takes_other_flags = change["kind"] == "drop" or was.layers[-1].program != now.layers[-1].program
    if takes_other_flags and change["kind"] != "tool" and 0 < len(added) <= 2:
        yield f"The call that worked also had {' and '.join(added)}."
    folder = locate(now.cd, fix.call.cwd)
    has_moved = change["kind"] == "tool" and folder != locate(was.cd, example.call.cwd)
    if has_moved and not (is_absolute(folder) or particulars.is_particular(f"{folder}/")):
        yield f"It ran in `{folder}`."


def without_remarks(tip: str) -> str:
    return re.sub(r" (?:Its value goes|The call that worked also had|It ran in) .*", "", tip)


def _of_change(found: Finding, fault: Fault) -> Words:
    change, kind, tip = found.change, found.key[0], changes.tip(found.change)
    if kind == "path":
        return Words(f"{change['old']} does not exist", tip, _GUESSED)
    if kind == "sandbox":
        cause = "The client's sandbox keeps it from the network, or from files outside the project."
        return Words(f"{fault.command.program} fails in the sandbox", tip, cause)
    if kind == "interpreter":
        cause = "The Python on the PATH is not the project's, which has an environment of its own."
        return Words(
            f"{change['old']} does not have the project's packages", tip, cause, _NO_MODULE
        )
    if fault.step is None:
        known_by = _fixed_part(fault.line) if kind == "first" else ""
        return Words(
            f"{fault.call.tool} {_parameter_problem(change)}", tip, "", features.literal(known_by)
        )
    tip = " ".join([tip, *_remarks(found.example, change)])
    place = f"Inside {fault.step.inside}, " if fault.step.inside else ""
    cause = filled(fault.pattern.cause, fault) if fault.kind == fault.pattern.kind else ""
    return Words(
        place + _problem(fault, change),
        tip,
        cause,
        _errors_pattern(found) if kind == "first" else "",
    )


def _parameter_problem(change: Change) -> str:
    if change["kind"] == "first":
        return "depends on an earlier call"
    if change["kind"] == "add":
        return f"needs the parameter {change['new']}"
    if change["kind"] == "value":
        return f"refuses some values of {change['old']}"
    return f"has no parameter {change['old']}"


def _words(found: Finding, fault: Fault) -> Words:
    row = fault.pattern
    if found.key[0] == "known":
        # A row that needs the call to tell has an error that says too little by itself.
        known_by = "" if row.needs_trigger and found.trigger else row.error_pattern
        says, advice, cause = (filled(text, fault) for text in (row.says, row.advice, row.cause))
        if found.trigger and not row.trigger and "paths" in found.trigger:
            advice += f" Here that is `{found.trigger['paths'][0]}`."
        return Words(says, advice, cause, _narrowed(known_by, row.says, fault))
    if found.key[0] == "rule":
        return _of_rule(found, fault)
    if found.key[0] == "denial":
        return Words(
            f"A hook or a policy here refuses {name_of(fault)}",
            "That is a rule of this project, so do not try to get round it. "
            "Say what you need it for, and ask the user to run it.",
            "It gives no reason. The project's hooks and permission settings have the rule.",
        )
    return _of_change(found, fault) if found.change else _of_missing(found, fault)


def _narrowed(known_by: str, says: str, fault: Fault) -> str:
    """A title that names what was matched is about that alone."""
    named = [value for name, value in fault.groups.items() if f"{{{name}}}" in says]
    if known_by and named:
        return f"(?i)^(?=.*\\b{re.escape(named[0])}\\b).*?(?:{known_by.removeprefix('(?i)')})"
    return known_by


def _part(call: Call, step: Step | None, with_folder: bool) -> str:
    """The part of a call that matters, as it was typed."""
    line = str(call.action).strip()
    if step is None or step.inside or (len(line) <= _SHORT and "\n" not in line):
        return line
    part = step.whole if len(step.whole) <= 2 * _SHORT else step.text
    if with_folder and step.cd:
        return f"cd {step.cd}\n{part}"
    return part if part in line else line


def _fenced(call: Call, text: str) -> str:
    language = "powershell" if call.shell == "powershell" else "sh"
    return markdown.fenced(text, language if call.tool == SHELL else "text")


def _follows_advice(example: Sighting) -> bool:
    """Only then is what worked a fit example for the lesson of a well-known kind."""
    fix, advice = example.fix, example.fault.pattern.advice
    if not fix or risk(example.call.text, fix.call.text):
        return False
    new = re.findall(r"[\w-]{2,}", fix.change.get("new", ""))
    is_advised = bool(new) and all(word in advice for word in new[:2])
    is_plain = fix.rule in ("quoting", "folder", "escalated", "wrapper")
    return is_plain or (is_advised and not example.call.text.startswith(fix.change["new"]))


def _commands(found: Finding, example: Sighting) -> tuple[str, list[str]]:
    """The failed command, and the working ones."""
    fault, fix, form = example.fault, example.fix, found.trigger
    with_folder = fault.kind == "directory" or bool(fix and fix.rule == "folder")
    failed = _part(fault.call, fault.step, with_folder)
    is_stopped = form and trigger.fits(form, fault.call.action)
    if form and is_stopped and not trigger.fits_example(form, Action.quoted(failed)):
        failed = str(fault.call.action)
    if not fix or (found.key[0] == "known" and not _follows_advice(example)):
        return failed, []
    worked = [_part(call, step, False) for call, step in fix.remedies]
    return failed, list(dict.fromkeys([*worked, _part(fix.call, fix.step, with_folder)]))


def _title(words: Words, found: Finding) -> str:
    """With the change too, where that is short and plain."""
    change = found.change
    if not change or found.key[0] in ("known", "rule") or change["kind"] == "value":
        return words.problem
    old, brief = change.get("old", "").removesuffix(changes.WITH_VALUE), changes.brief(change)
    is_unclear = change["kind"] == "drop" and not (
        words.problem.endswith(old) or words.problem.startswith(f"{old} is")
    )
    is_said = change["kind"] in ("add", "set") and words.problem.endswith(change["new"])
    if is_unclear or is_said or len(brief) > _CHANGE_IN_TITLE:
        return words.problem
    return f"{words.problem}; {brief}"


def _platform(found: Finding, fault: Fault) -> str:
    row = fault.pattern
    is_bound = found.is_of_machine or row.platform
    is_any_systems = row.shell in ("zsh", "fish")  # these behave the same everywhere
    return (fault.call.source.platform or row.system) if is_bound and not is_any_systems else ""


def identity(found: Finding) -> str:
    """What a lesson's id is made from. It does not depend on the sightings or on the advice."""
    platform = _platform(found, found.sightings[-1].fault) if found.is_of_machine else ""
    return "\n".join([*found.key, platform])


def _body(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in sections.items() if text)


def write_up(found: Finding) -> tuple[Json, str]:
    """The front matter, but for the id and the scope, and the body."""
    example = found.example
    fault, call = example.fault, example.call
    words = _words(found, fault)
    failed, worked = _commands(found, example)
    is_known_by_line = not words.error_pattern or pattern.matches(words.error_pattern, fault.line)
    error = fault.line if is_known_by_line else call.output
    tool = fault.command.program if fault.step else call.tool
    kind = "blocked" if found.key[0] in ("rule", "denial", "sandbox") else fault.kind
    meta: Json = {
        "title": _title(words, found),
        "tip": words.tip,
        "query": TOOL_FAILURES,
        "category": CATEGORIES.get(kind, "config"),
        "tags": [slug(fault.pattern.shell or tool) or "shell"],
        "platform": _platform(found, found.sightings[-1].fault),
        "shell": fault.pattern.shell,
        "trigger": dict(found.trigger or {}),
        "error_pattern": words.error_pattern,
        "change": dict(found.change),
        "rule": found.rule,
    }
    fixed = example.fix.call if example.fix else call
    sections = {
        "Failed": failed and _fenced(call, failed),
        "Error": error and markdown.fenced(error),
        "Worked": "\n\n".join(_fenced(fixed, text) for text in worked),
        "Root cause": words.cause,
    }
    return meta | {"risk": risk_of(meta, _body(sections))}, _body(sections)


def proof(sighting: Sighting) -> str:
    """The body of a sighting's evidence."""
    call, *later = shown([*sighting.failed[:5], *sighting.worked])
    tries = len(sighting.failed[:5]) - 1

    def quoted(calls: list[Call]) -> str:
        return "\n\n".join(dict.fromkeys(_fenced(each, str(each.action)) for each in calls))

    line = sighting.fault.line
    error = call.output if line in call.output else f"{line}\n{call.output}".strip()
    sections = {
        "Failed": quoted([call, *later[:tries]]),
        "Error": error and markdown.fenced(error),
        "Worked": quoted(later[tries:]),
    }
    return _body(sections)
