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

Word = tuple[str, int, int]  # as typed, and where it starts and ends in the line's bytes
Edit = tuple[int, int, str]  # which bytes of a line go, and what takes their place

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


def _typed(step: Step) -> list[Word]:
    """Each word of a command as typed, with the bytes of the line that it takes."""
    words = [*step.prefix, *step.raw][-len(step.spans) :]
    return [(word, *span) for word, span in zip(words, step.spans, strict=True)]


def _swap(words: list[Word], first: int, last: int, new: str) -> list[Edit]:
    """Put a text in place of some words. With none, a single space before them goes too."""
    start, end = words[first][1], words[last][2]
    if new:
        return [(start, end, new)]
    if first:
        return [(start - (words[first - 1][2] == start - 1), end, "")]
    return [(start, words[last + 1][1], "")] if words[last + 1 :] else []


def _replace(step: Step, old: str, new: str) -> list[Edit]:
    """`old` may be a word, a flag that has a value, one of a cluster, or an item of a list."""
    name, words = old.removesuffix(WITH_VALUE), _typed(step)
    texts = [text for text, _, _ in words]
    names = name.split(" ")  # several, for how a program is started: `npx jest`
    is_flag = name.startswith("-")  # and so the program's, not that of a wrapper such as `sudo`
    for at, word in list(enumerate(texts))[-len(step.raw) * is_flag :]:
        if texts[at : at + len(names)] == names:
            has_value = old != name and at + 1 < len(texts)
            return _swap(words, at, at + len(names) - 1 + has_value, new)
        if word.startswith(f"{name}="):
            return _swap(words, at, at, new and new + word.removeprefix(name))
        if name in word.split(","):
            items = (new if item == name else item for item in word.split(","))
            return _swap(words, at, at, ",".join(filter(None, items)))
        if has_clusters(step.program) and holds([word], name):
            return _swap(words, at, at, f"{word.replace(name[1], '')} {new}".rstrip())
    return []


def _add(step: Step, after: str, new: str) -> list[Edit]:
    words = _typed(step)
    end = next((end for word, _, end in words if word == after), words[-1][2])
    return [(end, end, f" {new}")]


def _quote(step: Step) -> list[Edit]:
    """A word in which the shell has more to do, such as a variable or braces, is left to the agent."""
    wanted = {*marks.literal_globs(step), *marks.equals_words(step)}
    if any(re.search(r"""['"$`\\{]|^~""", word) for word in wanted):
        return []
    found = []
    for word, start, end in _typed(step):
        if word in wanted:
            flag = named[0] if (named := re.match(r"--?[\w-]+=", word)) else ""
            found.append((start, end, f"{flag}'{word.removeprefix(flag)}'"))
    return found


def edits(change: Change, step: Step, action: Action) -> list[Edit]:
    """What the change does to one command of the action's line. Nothing if that is not certain."""
    if step.is_nested:
        return []
    old, new, start = change.get("old", ""), change.get("new", ""), step.spans[0][0]
    is_powershell = action.shell == "powershell"
    match change["kind"]:
        case "replace" | "drop":
            return _replace(step, old, new)
        case "add":
            return _add(step, old, new)
        case "quote":
            return _quote(step)
        case "set" if "=" not in new:  # its value is not known
            return []
        case "set" if old in ("", step.program) and is_powershell:
            name, _, value = new.partition("=")
            is_alone = step.whole == step.text and step.text.startswith(step.raw[0])
            return [(start, start, f"$env:{name} = '{value}'; ")] if is_alone else []
        case "set" if old in ("", step.program):
            return [(start, start, f"{new} ")]
        case "move" if action.cwd == "." and step is action.steps[0] and step.whole == action.text:
            return [(0, 0, f"cd {new}{';' if is_powershell else ' &&'} ")]
    return []


def edited(line: str, wanted: list[Edit]) -> str:
    """A line with some edits made, and every other byte as it was. Nothing if two overlap."""
    source = line.encode("utf-8", "replace")
    parts, done = [], 0
    for start, end, text in sorted(wanted):
        if start < done:
            return ""
        parts += [source[done:start], text.encode("utf-8", "replace")]
        done = end
    return b"".join([*parts, source[done:]]).decode("utf-8", "replace")


def apply(change: Change, form: Trigger | None, action: Action) -> str:
    """The whole line, with each command that is at fault changed, if that is worth showing."""
    at_fault = (step for step in action.steps if not form or trigger.is_about(form, step, action))
    wanted = [edit for step in at_fault for edit in edits(change, step, action)]
    line = edited(action.text, wanted) if wanted else ""
    return line if len(line) <= _MAX_CHARS and "…" not in line else ""
