"""Write a finding up as a lesson's front matter and body, and a sighting as its evidence."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memkb.gate import wording
from memkb.gate.causes import Finding
from memkb.gate.sightings import Sighting
from memkb.history.calls import Call, shown
from memkb.lesson import TOOL_FAILURES, pattern, trigger
from memkb.lesson.action import SHELL, Action
from memkb.lesson.risk import of as risk_of
from memkb.shell.risk import risk
from memkb.shell.step import Step
from memkb.util import markdown
from memkb.util.text import slug
from memkb.util.types import Json

# A lesson's category by the kind of its error or family. Any other kind is `config`.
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
_WHOLE_LINE_CHARS = 100  # up to which a one-line command is quoted whole
_WHOLE_PIPELINE_CHARS = 200
_QUOTED_TRIES = 5  # of the failed calls of one sighting
_PLAIN_RULES = ("quoting", "folder", "escalated", "wrapper")  # their fixes need no words to match
_PORTABLE_SHELLS = ("zsh", "fish")  # these behave the same on every system


class Draft(NamedTuple):
    """A lesson that has no id or scope yet."""

    meta: Json
    body: str


def _part(call: Call, step: Step | None, *, with_folder: bool = False) -> str:
    """The part of a call that matters, as it was typed."""
    line = str(call.action).strip()
    is_short = len(line) <= _WHOLE_LINE_CHARS and "\n" not in line
    if step is None or step.inside or is_short:
        return line
    part = step.whole if len(step.whole) <= _WHOLE_PIPELINE_CHARS else step.text
    if with_folder and step.cd:
        return f"cd {step.cd}\n{part}"
    return part if part in line else line


def _fenced(call: Call, text: str) -> str:
    if call.tool != SHELL:
        return markdown.fenced(text)
    if call.shell == "powershell":
        return markdown.fenced(text, "powershell")
    return markdown.fenced(text, "sh")


def _follows_advice(example: Sighting) -> bool:
    """Only then is what worked a fit example for the lesson of a well-known error."""
    fix = example.fix
    if fix is None or risk(example.call.text, fix.call.text):
        return False
    if fix.rule in _PLAIN_RULES:
        return True
    new = fix.change.get("new", "")
    opening = re.findall(r"[\w-]{2,}", new)[:2]
    if not opening or example.call.text.startswith(new):
        return False
    return all(word in example.fault.pattern.advice for word in opening)


def _is_about_folder(example: Sighting) -> bool:
    return example.fault.kind == "directory" or bool(example.fix and example.fix.rule == "folder")


def _failed_command(found: Finding, example: Sighting) -> str:
    call = example.call
    part = _part(call, example.fault.step, with_folder=_is_about_folder(example))
    form = found.trigger
    # `check` tries a trigger on the quoted command, so that must hold all that the trigger asks for.
    if (
        form
        and trigger.fits(form, call.action)
        and not trigger.fits_example(form, Action.quoted(part))
    ):
        return str(call.action)
    return part


def _worked_section(found: Finding, example: Sighting) -> str:
    fix = example.fix
    if fix is None or (found.sort == "known" and not _follows_advice(example)):
        return ""
    commands = [_part(remedy.call, remedy.step) for remedy in fix.remedies]
    commands.append(_part(fix.call, fix.step, with_folder=_is_about_folder(example)))
    return "\n\n".join(_fenced(fix.call, text) for text in dict.fromkeys(commands))


def _platform(found: Finding) -> str:
    """The one platform that a lesson holds for, or nothing."""
    fault = found.sightings[-1].fault
    row = fault.pattern
    if not (found.is_of_machine or row.platform) or row.shell in _PORTABLE_SHELLS:
        return ""
    return fault.call.source.platform or row.system


def identity(found: Finding) -> str:
    """What a lesson's id is made from. It does not depend on the sightings or on the advice."""
    platform = _platform(found) if found.is_of_machine else ""
    return "\n".join([*found.key, platform])


def _body(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in sections.items() if text)


def _category(found: Finding, example: Sighting) -> str:
    if found.sort in ("rule", "denial", "sandbox"):
        return CATEGORIES["blocked"]
    return CATEGORIES.get(example.fault.kind, "config")


def _tag(example: Sighting) -> str:
    fault = example.fault
    tool = fault.command.program if fault.step else fault.call.tool
    return slug(fault.pattern.shell or tool) or "shell"


def write_up(found: Finding) -> Draft:
    example = found.example
    fault = example.fault
    words = wording.words_of(found, fault)
    meta: Json = {
        "title": wording.title(words, found),
        "tip": words.tip,
        "query": TOOL_FAILURES,
        "category": _category(found, example),
        "tags": [_tag(example)],
        "platform": _platform(found),
        "shell": fault.pattern.shell,
        "trigger": dict(found.trigger or {}),
        "error_pattern": words.error_pattern,
        "change": dict(found.change),
        "rule": found.rule,
    }
    failed = _failed_command(found, example)
    error = fault.line
    # The quoted error must be one that the lesson's own pattern knows.
    if words.error_pattern and not pattern.matches(words.error_pattern, error):
        error = example.call.output
    body = _body(
        {
            "Failed": failed and _fenced(example.call, failed),
            "Error": error and markdown.fenced(error),
            "Worked": _worked_section(found, example),
            "Root cause": words.cause,
        }
    )
    return Draft(meta | {"risk": risk_of(meta, body)}, body)


def _quoted(calls: list[Call]) -> str:
    blocks = [_fenced(call, str(call.action)) for call in calls]
    return "\n\n".join(dict.fromkeys(blocks))


def proof(sighting: Sighting) -> str:
    """The body of a sighting's evidence."""
    tries = sighting.failed[:_QUOTED_TRIES]
    # They are redacted together, as one call may print a secret that another was given.
    calls = shown([*tries, *sighting.worked])
    error = calls[0].output
    if sighting.fault.line not in error:
        error = f"{sighting.fault.line}\n{error}".strip()
    return _body(
        {
            "Failed": _quoted(calls[: len(tries)]),
            "Error": error and markdown.fenced(error),
            "Worked": _quoted(calls[len(tries) :]),
        }
    )
