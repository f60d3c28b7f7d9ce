"""Has a change been seen to work, for a program and subcommand, in this user's own history?"""

import contextlib
import json
import re
import time
from collections.abc import Iterable, Iterator
from itertools import pairwise

from memkb.env.paths import PRIVATE_FILE, file_name, write_atomic
from memkb.history.archive import History
from memkb.history.calls import Call
from memkb.lesson import trigger
from memkb.lesson.action import SHELL
from memkb.lesson.model import Change, Trigger
from memkb.lesson.rewrite import rewrite
from memkb.shell import signature
from memkb.shell.output import is_clean
from memkb.shell.step import Step
from memkb.shell.words import flag_name

_WITHIN = 20  # calls after a failure, among which its retry is sought


def command_of(step: Step) -> str:
    """`git log`; and `uv run, pytest` for a command that starts another."""
    names = [" ".join([layer.program, *signature.subcommand(layer)]) for layer in step.layers]
    return ", ".join(names)


def _use_of(fix: Change, step: Step) -> str:
    """What a proof holds for. A word after a dropped flag may be its value, and so needs its own."""
    if fix["kind"] == "drop":
        for flag, word in pairwise(step.words):
            if flag == fix.get("old") and not word.startswith("-"):
                return f"{command_of(step)} before an operand"
    return command_of(step)


def _parts(words: Iterable[str]) -> set[str]:
    """Flags apart from their values, and the items of lists apart from each other."""
    parts = set()
    for word in words:
        parts.update(re.split("[=,]", word))
    return parts


def _all_parts(step: Step) -> set[str]:
    return _parts(step.prefix + step.words)


def _has_same_shape(one: Step, other: Step) -> bool:
    """Do two commands have the same flags, and as many other words?"""

    def flags(step: Step) -> list[str]:
        return sorted(flag_name(word) for word in step.words if word.startswith("-"))

    return len(one.words) == len(other.words) and flags(one) == flags(other)


def _has_worked(call: Call) -> bool:
    if call.outcome != "unsure":
        return call.outcome == "good"
    # The history is unsure of a piped call, but one that would show its errors and had none has worked.
    return not call.is_elevated and is_clean(call.text, False, call.output.splitlines())


def _names_any(error: str, parts: set[str]) -> bool:
    for part in parts:
        name = part.lstrip("-")
        if name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", error):
            return True
    return False


def _bears_out(retry: Step, failed: Call, old: Step, new: Step) -> bool:
    """Does a retry show that changing `old` into `new` works?

    It must be just that change, or have the change after an error that named the changed word.
    """
    before = _all_parts(old)
    after = _all_parts(new)
    lost = before - after
    gained = after - before
    # The words are the same, so the change has put some of them in quotes.
    if not (lost or gained):
        pairs = zip(new.words, new.raw, strict=True)
        gained = _parts(word for word, typed in pairs if typed not in old.raw)
    # Where a word only went, nothing else may have taken its place.
    if not gained and not _has_same_shape(retry, new):
        return False
    tried = _all_parts(retry)
    if command_of(retry) != command_of(new) or not gained <= tried or lost & tried:
        return False
    return tried == after or _names_any(failed.output, lost | gained)


def _retries(later: list[Call], form: Trigger) -> list[Step]:
    """The commands of the calls that have worked, and that the trigger would let pass."""
    steps = []
    for call in later:
        if _has_worked(call) and not trigger.fits(form, call.action):
            steps += call.action.steps
    return steps


def _proven_by(calls: list[Call], fix: Change, form: Trigger) -> Iterator[str]:
    """The uses of a change that one session's calls prove."""
    for after, call in enumerate(calls, 1):
        if not (call.has_failed and call.tool == SHELL and trigger.fits(form, call.action)):
            continue
        changed = rewrite(fix, form, call.text, call.action)
        if not changed:
            continue
        retries = _retries(calls[after : after + _WITHIN], form)
        for old, new in changed.steps:
            if any(_bears_out(retry, call, old, new) for retry in retries):
                yield _use_of(fix, old)


def is_proven(
    histories: Iterable[History], fix: Change, form: Trigger, step: Step, deadline: float
) -> bool:
    """Has a change worked for such a `step`? Past the deadline, on the monotonic clock, it has not."""
    command = _use_of(fix, step)
    name = json.dumps([fix, form, command], sort_keys=True).encode()
    for history in histories:
        # A hook has little time for reading a history, so a proof is kept once it is found.
        memo = history.folder / "proven" / file_name(name.decode())
        if memo.is_file() and memo.read_bytes() == name:
            return True
        for source in history.latest_first():
            if time.monotonic() > deadline:
                return False
            if command in _proven_by(source.calls, fix, form):
                with contextlib.suppress(OSError):
                    write_atomic(memo, name, PRIVATE_FILE)
                return True
    return False
