"""A fix as a change to a call: in words, and applied to the call at hand. Hooks import this."""

from __future__ import annotations

import re

from memkb.lesson import trigger
from memkb.shell import marks
from memkb.shell.words import has_clusters, holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.action import Action
    from memkb.lesson.model import Change, ChangeKind, Trigger
    from memkb.shell.step import Step

WITH_VALUE = " …"  # ends the `old` of a flag that goes together with the word after it
# Each kind in words: as the end of a title, and as a tip.
KINDS: dict[ChangeKind, tuple[str, str]] = {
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
# A word in which the shell has more to do than to match files: `"a"*`, `$dir/*`, `{a,b}*` or `~/*`.
_EXPANDS = r"""['"$`\\{]|^~"""
_FLAG_AND_VALUE = r"(?s)(?P<flag>(?:--?[\w-]+=)?)(?P<value>.*)"


def old_words(change: Change) -> str:
    """What a change takes out of a call, without the sign that a value goes with it."""
    return change.get("old", "").removesuffix(WITH_VALUE)


def brief(change: Change) -> str:
    """A change as the end of a title: "use -A"."""
    template, _ = KINDS[change["kind"]]
    return _fill(template, change, quote="")


def tip(change: Change) -> str:
    """A change as a sentence of Markdown: "Use `-A` instead of `--all`."."""
    _, template = KINDS[change["kind"]]
    return _fill(template, change, quote="`")


def _fill(template: str, change: Change, quote: str) -> str:
    new = change.get("new", "")
    if change["kind"] == "move" and new == ".":
        new = "the repository's root"
    elif change["kind"] != "value":
        new = quote + new + quote
    return template.format(old=quote + old_words(change) + quote, new=new)


class Splice:
    """A text, and the bytes of a line that it takes. As an edit, it replaces those bytes."""

    __slots__ = ("end", "start", "text")

    def __init__(self, start: int, end: int, text: str) -> None:
        self.start = start
        self.end = end
        self.text = text


def _insertion(at: int, text: str) -> list[Splice]:
    return [Splice(at, at, text)]


def _typed(step: Step) -> list[Splice]:
    """The words of a command as typed."""
    texts = [*step.prefix, *step.raw][-len(step.spans) :]
    return [Splice(start, end, text) for text, (start, end) in zip(texts, step.spans, strict=True)]


def _swap(words: list[Splice], first: int, last: int, new: str) -> list[Splice]:
    """Put a text in place of some words. With no text, the space beside them goes too."""
    start = words[first].start
    end = words[last].end
    if new:
        return [Splice(start, end, new)]
    if first > 0:
        # A wider gap may hold a continued line or a redirection, which must stay.
        if words[first - 1].end == start - 1:
            start -= 1
        return [Splice(start, end, "")]
    if last + 1 < len(words):
        return [Splice(start, words[last + 1].start, "")]
    return []


def _replace(step: Step, change: Change) -> list[Splice]:
    """Replace or drop the first place in a command that has the change's `old`."""
    old = old_words(change)
    new = change.get("new", "")
    takes_value = change.get("old", "").endswith(WITH_VALUE)
    wanted = old.split(" ")  # several, for how a program is started: `npx jest`
    words = _typed(step)
    texts = [word.text for word in words]
    # A flag is the program's own, and not that of a wrapper such as `sudo`.
    first = len(words) - len(step.raw) if old.startswith("-") else 0
    for at in range(first, len(words)):
        if texts[at : at + len(wanted)] == wanted:
            last = at + len(wanted) - 1
            if takes_value and at + 1 < len(words):
                last += 1
            return _swap(words, at, last, new)
        changed = _replaced_within(texts[at], old, new, step.program)
        if changed is not None:
            return _swap(words, at, at, changed)
    return []


def _replaced_within(word: str, old: str, new: str, program: str) -> str | None:
    """What is left of `--old=1`, of the list `a,old` or of a cluster. None for any other word."""
    if word.startswith(f"{old}="):
        # A flag that is dropped takes its value with it.
        return new + word.removeprefix(old) if new else ""
    if old in word.split(","):
        items = []
        for item in word.split(","):
            if item == old:
                item = new
            if item:
                items.append(item)
        return ",".join(items)
    if has_clusters(program) and holds([word], old):
        letter = old[1]
        return f"{word.replace(letter, '')} {new}".rstrip()
    return None


def _add(step: Step, change: Change) -> list[Splice]:
    words = _typed(step)
    text = " " + change.get("new", "")
    for word in words:
        if word.text == change.get("old", ""):
            return _insertion(word.end, text)
    return _insertion(words[-1].end, text)


def _quote(step: Step) -> list[Splice]:
    wanted = {*marks.literal_globs(step), *marks.equals_words(step)}
    # Quotes would stop the expansion that is meant too, so such a word is left to the agent.
    if any(re.search(_EXPANDS, word) for word in wanted):
        return []
    found = []
    for word in _typed(step):
        if word.text in wanted:
            quoted = re.sub(_FLAG_AND_VALUE, r"\g<flag>'\g<value>'", word.text, count=1)
            found.append(Splice(word.start, word.end, quoted))
    return found


def _set(step: Step, change: Change, action: Action) -> list[Splice]:
    assignment = change.get("new", "")
    name, has_value, value = assignment.partition("=")
    if not has_value or change.get("old", "") not in ("", step.program):
        return []
    start, _ = step.spans[0]
    if action.shell != "powershell":
        return _insertion(start, f"{assignment} ")
    # PowerShell needs a statement of its own, which cannot stand in a pipeline or after `&`.
    if step.whole == step.text and step.text.startswith(step.raw[0]):
        return _insertion(start, f"$env:{name} = '{value}'; ")
    return []


def _move(step: Step, change: Change, action: Action) -> list[Splice]:
    # The folder is given from the root, and a `cd` would move the line's other commands too.
    if action.cwd != "." or step is not action.steps[0] or step.whole != action.text:
        return []
    then = ";" if action.shell == "powershell" else " &&"
    return _insertion(0, f"cd {change.get('new', '')}{then} ")


def edits(change: Change, step: Step, action: Action) -> list[Splice]:
    """What a change does to one command of the action's line. Nothing if that is not certain."""
    # The offsets of a nested command are not those of the line.
    if step.is_nested:
        return []
    match change["kind"]:
        case "replace" | "drop":
            return _replace(step, change)
        case "add":
            return _add(step, change)
        case "quote":
            return _quote(step)
        case "set":
            return _set(step, change, action)
        case "move":
            return _move(step, change, action)
    return []


def edited(line: str, wanted: list[Splice]) -> str:
    """A line with some edits made, and every other byte as it was.

    It is empty if there are no edits, or if two of them overlap.
    """
    if not wanted:
        return ""
    source = line.encode("utf-8", "replace")
    parts = []
    done = 0
    for edit in sorted(wanted, key=lambda edit: (edit.start, edit.end, edit.text)):
        if edit.start < done:
            return ""
        parts += [source[done : edit.start], edit.text.encode("utf-8", "replace")]
        done = edit.end
    parts.append(source[done:])
    return b"".join(parts).decode("utf-8", "replace")


def apply(change: Change, form: Trigger | None, action: Action) -> str:
    """The whole line, with each command that is at fault changed, if that is worth showing."""
    wanted = []
    for step in action.steps:
        if not form or trigger.is_about(form, step, action):
            wanted += edits(change, step, action)
    line = edited(action.text, wanted)
    # An ellipsis stands for a heredoc's body, without which the line cannot be run.
    if len(line) > _MAX_CHARS or "…" in line:
        return ""
    return line
