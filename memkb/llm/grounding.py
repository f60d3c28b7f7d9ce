"""Whether a source bears out what a model says of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from memkb.lesson.model import Lesson
from memkb.shell import parse, signature
from memkb.transcripts.events import Event
from memkb.util.types import Json

_SHORTEST_QUOTE = 8  # characters; a shorter one proves nothing
_TEXT_FIELDS = ("note", "failed", "error", "worked", "quote")
_IN_BACKTICKS = re.compile(r"`+([^`]+)`+")


@dataclass(frozen=True)
class ModelClaim:
    """An entry about a transcript: a failure and its fix, or else a quotation."""

    title: str
    cited: list[Event]  # in the transcript's order
    note: str
    failed: str
    error: str
    worked: str
    quote: str


def _code_in(entry: Json) -> list[str]:
    """What an entry's own words put in backticks, or set out as code."""
    words = f"{entry['title']}\n{entry.get('note', '')}"
    return [text.strip() for text in _IN_BACKTICKS.findall(words)]


def ran(command: str, call: Event) -> bool:
    """Did a call run this command, verbatim and as whole steps?

    Part of a longer step does not count, and nor does text that `echo` was given.
    """
    if call.kind != "shell" or command not in call.text:
        return False
    steps = []
    for step in parse.split(call.text):
        for layer in (step, *step.layers):
            steps.append(layer.words)
    return all(step.words in steps for step in parse.split(command))


def _read_claim(entry: Json, items: Mapping[int, Event]) -> ModelClaim | None:
    """None if a field has the wrong type, or the entry cites an item that is not there."""
    numbers = entry.get("items")
    if not isinstance(numbers, list):
        return None
    # `isinstance` would take true for the number 1.
    if not all(type(number) is int and number in items for number in numbers):
        return None
    texts = {}
    for name in _TEXT_FIELDS:
        text = entry.get(name) or ""
        if not isinstance(text, str):
            return None
        texts[name] = text.strip()
    cited = [items[number] for number in sorted(set(numbers))]
    return ModelClaim(entry["title"], cited, **texts)


def _shows_failure(claim: ModelClaim, call: Event) -> bool:
    if claim.error not in call.output or not ran(claim.failed, call):
        return False
    # A pipe can hide the exit status, and then only the error's wording tells.
    return call.status != "ok" or signature.sounds_wrong(claim.error)


def _shows_fix(claim: ModelClaim, call: Event) -> bool:
    # A call that prints the error again has fixed nothing, whatever its status.
    has_worked = call.status in ("ok", "unknown") and claim.error not in call.output
    return has_worked and ran(claim.worked, call)


def _is_fixed(claim: ModelClaim) -> bool:
    """Do the cited calls show the failure, and after it the fix?"""
    if not (claim.failed and claim.error and claim.worked):
        return False
    has_failed = False
    for call in claim.cited:
        if not has_failed:
            has_failed = _shows_failure(claim, call)
        elif _shows_fix(claim, call):
            return True
    return False


def _was_said(text: str, claim: ModelClaim) -> bool:
    """Does a text stand in the claim's error, or in a cited command or message?"""
    # No other output counts, as anyone can write a file or a page that the agent then reads.
    if text in claim.error:
        return True
    return any(event.kind != "tool" and text in event.text for event in claim.cited)


def in_transcript(entry: Json, items: Mapping[int, Event]) -> ModelClaim | None:
    """An entry as a Claim, if the items that it cites bear it out."""
    claim = _read_claim(entry, items)
    if claim is None:
        return None
    if claim.failed or claim.error or claim.worked:
        is_shown = _is_fixed(claim)
    else:
        is_shown = len(claim.quote) >= _SHORTEST_QUOTE and _was_said(claim.quote, claim)
    if is_shown and all(_was_said(code, claim) for code in _code_in(entry)):
        return claim
    return None


def _is_in_one(code: str, lessons: list[Lesson]) -> bool:
    return any(code in lesson.text for lesson in lessons)


def is_in_lessons(entry: Json, lessons: Mapping[str, Lesson], least: int) -> bool:
    """Does an entry cite at least `least` of the lessons, and quote no code that they lack?"""
    ids = entry.get("lessons")
    if not isinstance(ids, list) or not isinstance(entry.get("note"), str):
        return False
    if not all(isinstance(name, str) and name in lessons for name in ids):
        return False
    if len(set(ids)) < least:
        return False
    cited = [lessons[name] for name in ids]
    return all(_is_in_one(code, cited) for code in _code_in(entry))
