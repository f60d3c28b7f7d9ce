"""Has a change been seen to work, for a program and subcommand, in this user's own history?"""

import contextlib
import json
import re
import time
from collections.abc import Iterable, Iterator
from itertools import pairwise

from memkb.env.paths import file_name, write_atomic
from memkb.history.archive import History
from memkb.history.calls import Call
from memkb.lesson import trigger
from memkb.lesson.action import SHELL
from memkb.lesson.model import Change, Trigger
from memkb.lesson.rewrite import rewrite
from memkb.shell import signature
from memkb.shell.output import is_clean
from memkb.shell.step import Step

_WITHIN = 20  # calls after a failure, among which its retry is sought


def command_of(step: Step) -> str:
    """`git log`; and `uv run, pytest` for a command that starts another."""
    names = ([layer.program, *signature.subcommand(layer)] for layer in step.layers)
    return ", ".join(map(" ".join, names))


def _use_of(fix: Change, step: Step) -> str:
    """A word after a dropped flag may be its value, so that takes a proof of its own."""
    after = (word for before, word in pairwise(step.words) if before == fix.get("old"))
    has_operand = fix["kind"] == "drop" and any(not word.startswith("-") for word in after)
    return command_of(step) + " before an operand" * has_operand


def _parts(words: Iterable[str]) -> set[str]:
    return {part for word in words for part in re.split("[=,]", word)}


def _shape(step: Step) -> tuple[int, list[str]]:
    return len(step.words), sorted(w.partition("=")[0] for w in step.words if w.startswith("-"))


def _has_worked(call: Call) -> bool:
    """The history is unsure of a piped call, but one that shows its errors and had none has."""
    is_plain = not call.is_elevated and is_clean(call.text, False, call.output.splitlines())
    return call.outcome == "good" or (call.outcome == "unsure" and is_plain)


def _bears_out(retry: Step, failed: Call, old: Step, new: Step) -> bool:
    """The retry was just that change, or it had the change and the error had named the word.

    Where a word only went, nothing else may have taken its place.
    """
    before, after, tried = (_parts(step.prefix + step.words) for step in (old, new, retry))
    lost, gained = before - after, after - before
    if not (lost or gained):  # the same words, in quotes
        gained = _parts(
            word for word, raw in zip(new.words, new.raw, strict=True) if raw not in old.raw
        )
    if not gained and _shape(retry) != _shape(new):
        return False
    names = (re.escape(part.lstrip("-")) for part in lost | gained if part.strip("-"))
    is_named = any(re.search(rf"(?<!\w){name}(?!\w)", failed.output) for name in names)
    has_change = command_of(retry) == command_of(new) and gained <= tried and not lost & tried
    return has_change and (is_named or tried == after)


def _proven_by(calls: list[Call], fix: Change, form: Trigger) -> Iterator[str]:
    for number, call in enumerate(calls):
        if not (call.has_failed and call.tool == SHELL and trigger.fits(form, call.action)):
            continue
        changed = rewrite(fix, form, call.text, call.action)
        retries = [
            step
            for later in (calls[number + 1 : number + 1 + _WITHIN] if changed else ())
            if _has_worked(later) and not trigger.fits(form, later.action)
            for step in later.action.steps
        ]
        for old, new in changed.steps if changed else ():
            if any(_bears_out(retry, call, old, new) for retry in retries):
                yield _use_of(fix, old)


def is_proven(
    histories: Iterable[History], fix: Change, form: Trigger, step: Step, deadline: float
) -> bool:
    """For a command that the trigger fits. Past the deadline, on the monotonic clock, it is not."""
    command = _use_of(fix, step)
    name = json.dumps([fix, form, command], sort_keys=True).encode()
    for history in histories:
        memo = history.folder / "proven" / file_name(name.decode())
        if memo.is_file() and memo.read_bytes() == name:
            return True
        for source in history.latest_first():
            if time.monotonic() > deadline:
                return False
            if command in _proven_by(source.calls, fix, form):
                with contextlib.suppress(OSError):
                    write_atomic(memo, name, 0o600)
                return True
    return False
