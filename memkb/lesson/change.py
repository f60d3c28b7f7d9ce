"""A fix as a change to a call: in words, and applied to the call at hand. Hooks import this."""

from __future__ import annotations

import re

from memkb.lesson import trigger
from memkb.shell import marks
from memkb.shell.words import has_clusters, holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memkb.lesson.action import Action
    from memkb.lesson.model import Change, Trigger
    from memkb.shell.step import Step

WITH_VALUE = " …"  # ends the `old` of a flag that goes together with the word after it
# Each kind: as the end of a title, and as a tip.
KINDS = {
    "replace": ("use {new}", "Use {new} instead of {old}."),
    "drop": ("leave it out", "Leave out {old}."),
    "add": ("add {new}", "Add {new}."),  # after the word `old`, or else at the end
    "quote": ("quote it", "Quote the word that the shell would expand."),
    "move": ("run it in {new}", "Run it in {new}: `cd` there first."),
    "set": ("set {new}", "Set {new}."),  # for the program `old`, if that is given
    "value": ("set it to {new}", "Set {old} to {new}."),  # of a parameter; `new` is in words
    "first": ("first run {new}", "First run {new}."),
    "escalate": (
        "ask to run it outside",
        "Ask to run it outside the sandbox (`require_escalated`).",
    ),
    "path": ("use {new}", "Use {new} instead of {old}."),
    "tool": ("use {new}", "Use {new} instead."),
}
_MAX_CHARS = 300  # of a changed line that is worth showing


def _fill(template: str, change: Change, mark: Callable[[str], str]) -> str:
    old, new = change.get("old", "").removesuffix(WITH_VALUE), change.get("new", "")
    if change["kind"] == "move" and new == ".":
        return template.format(new="the repository's root")
    return template.format(old=mark(old), new=new if change["kind"] == "value" else mark(new))


def brief(change: Change) -> str:
    return _fill(KINDS[change["kind"]][0], change, str)


def tip(change: Change) -> str:
    return _fill(KINDS[change["kind"]][1], change, lambda text: f"`{text}`")


def _spans(step: Step) -> list[tuple[str, int, int]]:
    """Each word of a command as typed, with where it lies in its text."""
    found, end = [], 0
    for word in (*step.prefix, *step.raw):
        if (start := step.text.find(word, end)) >= 0:
            end = start + len(word)
            found.append((word, start, end))
    return found


def _replace(step: Step, old: str, new: str) -> str:
    """`old` may be a word, a flag that has a value, one of a cluster, or an item of a list."""
    name, text, spans = old.removesuffix(WITH_VALUE), step.text, _spans(step)
    if " " in name:  # how a program is started: `npx jest`
        start = text.find(f"{name} ")
        return f"{text[:start]}{new}{text[start + len(name) :]}".strip() if start >= 0 else ""
    for number, (word, start, end) in enumerate(spans):
        if word == name or (word.startswith(f"{name}=") and not new):
            if old != name and word == name and spans[number + 1 :]:
                end = spans[number + 1][2]
            changed = new
        elif word.startswith(f"{name}="):
            changed = new + word.removeprefix(name)
        elif "," in word and name in word.split(","):
            changed = ",".join(filter(None, (new if i == name else i for i in word.split(","))))
        elif has_clusters(step.program) and holds([word], name):
            changed = f"{word.replace(name[1], '')} {new}".rstrip()
        else:
            continue
        return text[:start] + changed + text[end:] if changed else _without(text, start, end)
    return ""


def _without(text: str, start: int, end: int) -> str:
    return text[:start].rstrip(" ") + text[end:] if start else text[end:].lstrip(" ")


def _add(step: Step, after: str, new: str) -> str:
    spans = _spans(step)
    end = next((end for word, _, end in spans if word == after), spans[-1][2])
    return f"{step.text[:end]} {new}{step.text[end:]}"


def _quote(step: Step) -> str:
    """A word that holds quotes, variables or escapes already is left to the agent."""
    words = {*marks.literal_globs(step), *marks.equals_words(step)}
    if not words or any(re.search(r"""['"$`\\]""", word) for word in words):
        return ""
    text = step.text
    for word, start, end in reversed(_spans(step)):
        if word in words:
            flag = found[0] if (found := re.match(r"--?[\w-]+=", word)) else ""
            text = f"{text[:start]}{flag}'{word.removeprefix(flag)}'{text[end:]}"
    return text


def _applied(change: Change, step: Step, action: Action) -> str:
    old, new = change.get("old", ""), change.get("new", "")
    match change["kind"]:
        case "replace" | "drop":
            return _replace(step, old, new)
        case "add":
            return _add(step, old, new)
        case "quote":
            return _quote(step)
        case "set" if "=" not in new:  # its value is not known
            return ""
        case "set" if old in ("", step.program) and action.shell == "powershell":
            name, _, value = new.partition("=")
            return f"$env:{name} = '{value}'; {step.text}" if step.whole == step.text else ""
        case "set" if old in ("", step.program):
            return f"{new} {step.text}"
        case "move" if action.cwd == "." and step is action.steps[0] and step.whole == action.text:
            return f"cd {new}{';' if action.shell == 'powershell' else ' &&'} {step.text}"
    return ""


def apply(change: Change, form: Trigger | None, action: Action) -> str:
    """The whole line, with each command that is at fault changed. Nothing if that is not certain."""
    line, done, is_changed = action.text, 0, False
    for step in action.steps:
        start = line.find(step.text, done)
        if start < 0 or step.is_nested or (form and not trigger.is_about(form, step, action)):
            continue
        if changed := _applied(change, step, action):
            line, is_changed = line[:start] + changed + line[start + len(step.text) :], True
        done = start + len(changed or step.text)
    return line if is_changed and len(line) <= _MAX_CHARS and "…" not in line else ""
