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
    from memkb.lesson.change import Splice
    from memkb.lesson.model import Change, Trigger
    from memkb.shell.step import Step
    from memkb.shell.words import Span

KINDS = ("replace", "drop", "add", "quote")
_WITH_NEW_WORDS = ("replace", "add")
_LOSING_WORDS = ("replace", "drop")
_PLAIN_WORD = r"''|[\w./~+-][\w@%+=:,./~-]*"  # in which no shell finds a command or a wildcard
_TAKE_ANY_TEXT = ("-e", "-m", "--grep", "--regexp", "--message")  # even one that looks like a flag
_DESTROYING = frozenset(
    "rm rmdir del delete remove remove-item uninstall kill pkill killall".split()
)


class Rewrite:
    """A line with a change made to it."""

    def __init__(self, line: str, steps: list[tuple[Step, Step]]) -> None:
        self.line = line
        self.steps = steps  # each command that has changed, before and after


def is_mechanical(fix: Change) -> bool:
    """Does it change only plain words, and none that keeps a command from doing harm?"""
    kind = fix["kind"]
    if kind not in KINDS:
        return False
    if kind in _LOSING_WORDS:
        for word in change.old_words(fix).split():
            if programs.is_rehearsal(word) or risk.is_guarding(word):
                return False
    new = fix.get("new", "")
    if kind not in _WITH_NEW_WORDS:
        return not new
    return all(re.fullmatch(_PLAIN_WORD, word, re.ASCII) for word in new.split(" "))


def is_safe(line: str) -> bool:
    """May memkb alter this line? One that does something risky is the agent's to run.

    That holds whichever word makes it so, even in a heredoc, which a shell may be reading.
    """
    if len(line) > risk.MAX_CHARS:
        return False
    words = {word.lstrip("-") for word in rough_words(line.lower())}
    return words.isdisjoint(_DESTROYING) and not risk.added("", line)


def _is_ambiguous(fix: Change, step: Step) -> bool:
    """Could the words that the change touches mean something else in this command?"""
    old = change.old_words(fix)
    if fix["kind"] == "add":
        if old:
            return old not in (*step.prefix, *step.raw)
        # After `--`, a flag at the end would be an operand.
        return "--" in step.words
    if any(word == old and before in _TAKE_ANY_TEXT for before, word in pairwise(step.words)):
        return True
    if fix.get("old", "").endswith(change.WITH_VALUE) and old in step.raw:
        # The next word goes too, so it must really be the flag's value.
        rest = step.raw[step.raw.index(old) + 1 :]
        return not rest or rest[0].startswith("-") or "<<<" in step.text
    # `-nP` may be two flags, or one flag with a value.
    is_whole = holds(step.words, old, clusters=False)
    return not is_whole and has_clusters(step.program) and holds(step.words, old)


def _is_still_named(fix: Change, before: Step, after: Step) -> bool:
    """Does the pipeline still name an operand that the change has taken out?

    `--jq .merged` reads the field that `--json merged` fetched, so one cannot change alone.
    """
    old = fix.get("old", "")
    items = ",".join(before.operands).split(",")
    if fix["kind"] not in _LOSING_WORDS or old not in items:
        return False
    return re.search(rf"(?<![\w-]){re.escape(old)}(?![\w-])", after.whole) is not None


def _moved(span: Span, edits: list[Splice]) -> Span:
    """Where some bytes of a line lie once the edits are made."""
    start, end = span
    new_start, new_end = span
    for edit in edits:
        growth = len(edit.text.encode()) - (edit.end - edit.start)
        if edit.start < end:
            new_end += growth
            if edit.end <= start:
                new_start += growth
    return new_start, new_end


def _is_within(span: Span, others: list[Span]) -> bool:
    start, end = span
    return any(first <= start and end <= last for first, last in others)


def _untouched(steps: list[Step], touched: list[Span]) -> list[list[Span]]:
    """Where the words of each command lie, but for those within the touched bytes."""
    found = []
    for step in steps:
        if not step.is_nested:
            found.append([span for span in step.spans if not _is_within(span, touched)])
    return found


def _keeps_the_rest(before: list[Step], after: list[Step], edits: list[Splice]) -> bool:
    """Does the grammar read every other word as it did, in the same command?"""
    removed = []
    inserted = []
    for edit in edits:
        removed.append((edit.start, edit.end))
        start, _ = _moved((edit.start, edit.start), edits)
        inserted.append((start, start + len(edit.text.encode())))
    expected = []
    for spans in _untouched(before, removed):
        expected.append([_moved(span, edits) for span in spans])
    return len(after) == len(before) and expected == _untouched(after, inserted)


def _sure_edits(fix: Change, at_fault: list[Step], typed: Action) -> list[Splice]:
    """The edits to all the commands at fault, or none if any one of them is in doubt."""
    found = []
    for step in at_fault:
        edits = change.edits(fix, step, typed)
        if not edits or _is_ambiguous(fix, step):
            return []
        found += edits
    return found


def rewrite(fix: Change, form: Trigger, line: str, action: Action) -> Rewrite | None:
    """A line with a fix applied, if nothing about that is in doubt.

    `action` is the call as triggers see it, and `line` is its command as typed.
    """
    if not (is_mechanical(fix) and parse.is_understood(line, action.shell)):
        return None
    typed = Action(line, cwd=action.cwd)
    typed.shell = action.shell
    before = typed.steps
    # The trigger picks commands of the action, and those in the same places of the line are edited.
    if len(before) != len(action.steps):
        return None
    at_fault = [at for at, step in enumerate(action.steps) if trigger.is_about(form, step, action)]
    edits = _sure_edits(fix, [before[at] for at in at_fault], typed)

    new_line = change.edited(line, edits)
    if not (new_line and parse.is_understood(new_line, action.shell)):
        return None
    after = parse.split(new_line, action.shell)
    if not _keeps_the_rest(before, after, edits):
        return None
    changed = []
    for at in at_fault:
        if _is_still_named(fix, before[at], after[at]):
            return None
        changed.append((before[at], after[at]))
    return Rewrite(new_line, changed)
