"""Apply a lesson's change to a line that will run: exactly, or not at all."""

from __future__ import annotations

import re
from itertools import pairwise

from memkb.lesson import change, trigger
from memkb.lesson.action import Action
from memkb.shell import parse, programs, risk
from memkb.shell.words import has_clusters, holds, rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.change import Edit
    from memkb.lesson.model import Change, Trigger
    from memkb.shell.step import Step

KINDS = ("replace", "drop", "add", "quote")
_PLAIN_WORD = r"''|[\w./~+-][\w@%+=:,./~-]*"  # in which no shell finds a command or a wildcard
_TAKE_ANY_TEXT = ("-e", "-m", "--grep", "--regexp", "--message")  # even one that looks like a flag
_DESTROYING = frozenset(
    "rm rmdir del delete remove remove-item uninstall kill pkill killall".split()
)


class Rewrite:
    def __init__(self, line: str, steps: list[tuple[Step, Step]]) -> None:
        self.line = line
        self.steps = steps  # each command that has changed, before and after


def is_mechanical(fix: Change) -> bool:
    """Does it change only plain words, and none that keeps a command from doing harm?"""
    old, new = fix.get("old", "").removesuffix(change.WITH_VALUE), fix.get("new", "")
    if fix["kind"] not in KINDS or bool(new) != (fix["kind"] in ("replace", "add")):
        return False
    lost = old.split() if fix["kind"] in ("replace", "drop") else []
    if any(programs.is_rehearsal(word) or risk.is_guarding(word) for word in lost):
        return False
    return not new or all(re.fullmatch(_PLAIN_WORD, word, re.ASCII) for word in new.split(" "))


def _is_ambiguous(fix: Change, step: Step) -> bool:
    """`-n5` may be two flags or one with a value, and after `--` a flag is an operand."""
    old = fix.get("old", "").removesuffix(change.WITH_VALUE)
    if fix["kind"] == "add":
        return old not in (*step.prefix, *step.raw) if old else "--" in step.words
    if any(word == old and before in _TAKE_ANY_TEXT for before, word in pairwise(step.words)):
        return True
    if old != fix.get("old", "") and old in step.raw:  # its value goes too, if that is one
        at = step.raw.index(old)
        return step.raw[at + 1 :] == [] or step.raw[at + 1].startswith("-") or "<<<" in step.text
    is_whole = holds(step.words, old, clusters=False)
    return not is_whole and has_clusters(step.program) and holds(step.words, old)


def _is_still_named(fix: Change, old: Step, new: Step) -> bool:
    """`--jq .merged` reads the field that `--json merged` fetched, so one cannot change alone."""
    name = fix.get("old", "")
    is_operand = fix["kind"] in ("replace", "drop") and name in ",".join(old.operands).split(",")
    return is_operand and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", new.whole) is not None


def _others(steps: list[Step], changed: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """Where each command's words lie, but for those within the changed bytes."""
    return [
        [(a, b) for a, b in step.spans if not any(s <= a and b <= e for s, e in changed)]
        for step in steps
        if not step.is_nested
    ]


def _keeps_the_rest(before: list[Step], after: list[Step], edits: list[Edit]) -> bool:
    """Does the grammar read every other word as it did, in the same command?"""

    def moved(start: int, end: int) -> tuple[int, int]:
        growths = [(s, e, len(text.encode()) - (e - s)) for s, e, text in edits]
        return (
            start + sum(growth for s, e, growth in growths if e <= start and s < end),
            end + sum(growth for s, _, growth in growths if s < end),
        )

    expected = [
        [moved(*span) for span in spans] for spans in _others(before, [e[:2] for e in edits])
    ]
    starts = [(moved(start, start)[0], len(text.encode())) for start, _, text in edits]
    return expected == _others(after, [(start, start + size) for start, size in starts])


def rewrite(fix: Change, form: Trigger, line: str, action: Action) -> Rewrite | None:
    """`action` is the call as triggers see it, and `line` is its command as typed."""
    if not (is_mechanical(fix) and parse.is_understood(line, action.shell)):
        return None
    typed = Action(line, cwd=action.cwd)
    typed.shell = action.shell
    if len(typed.steps) != len(action.steps):
        return None
    at_fault = {
        number: change.edits(fix, step, typed)
        for number, step in enumerate(typed.steps)
        if trigger.is_about(form, action.steps[number], action)
    }
    if not all(edits and not _is_ambiguous(fix, typed.steps[n]) for n, edits in at_fault.items()):
        return None
    edits = [edit for each in at_fault.values() for edit in each]
    new = change.edited(line, edits) if edits else ""
    if not (new and parse.is_understood(new, action.shell)):
        return None
    after = parse.split(new, action.shell)
    if len(after) != len(typed.steps) or not _keeps_the_rest(typed.steps, after, edits):
        return None
    steps = [(typed.steps[number], after[number]) for number in at_fault]
    return None if any(_is_still_named(fix, *pair) for pair in steps) else Rewrite(new, steps)


def is_safe(line: str) -> bool:
    """A line that does something risky is the agent's to run, whichever word makes it so.

    That includes its heredocs, which a shell may be reading.
    """
    destroys = not _DESTROYING.isdisjoint(word.lstrip("-") for word in rough_words(line.lower()))
    return len(line) <= risk.MAX_CHARS and not (destroys or risk.risk("", line))
