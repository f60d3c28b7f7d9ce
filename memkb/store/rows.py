"""Work out what the table holds of a lesson beyond its file: its signature, and what hooks watch for."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memkb.lesson import formats, pattern, prefilter, risk
from memkb.lesson.model import Change, Lesson, Trigger
from memkb.shell import parse, signature
from memkb.shell.step import Step
from memkb.shell.words import flag_name
from memkb.util import markdown

REFERENCE_TYPES = (".md", ".markdown", ".txt", ".rst")
_TELLING_WORDS = 2  # of a working command: its first flags or operands, which are enough to know it
_FLAG = r"--?\w"
_PROGRAM_NAME = r"\w[\w.+-]*"
_FORMAT_1_TIP = (
    r"(?P<verb>Use|Leave out|First run) `(?P<code>[^`]+)`(?: instead of `(?P<old>[^`]+)`)?\."
)

Role = Literal[
    "guard",  # a command with the word may fit the trigger, which is the spec
    "call",  # a call with the text may fit a trigger that names no program
    "output",  # an output with the text may match the error pattern
    "works",  # a command with the word may fit the working form, which is the spec
    "supersedes",  # the word is the id of a lesson that this one replaces
]


class Watch(NamedTuple):
    """A word that should bring a lesson to a hook's mind."""

    word: str
    role: Role
    spec: str = ""  # what to test then, as JSON


class Signed(NamedTuple):
    """A lesson with what its file leaves unsaid, and the rest of its failure's signature."""

    lesson: Lesson
    verb: str
    error: str


def is_reference(path: str) -> bool:
    return path.startswith("reference/")


def is_indexed(path: str) -> bool:
    """Whether the table holds a file of the base."""
    if is_reference(path):
        return path.lower().endswith(REFERENCE_TYPES)
    return formats.is_page(path)


def _form_of(step: Step, new_words: list[str], failing: Trigger | None) -> Trigger:
    flags = [flag_name(word) for word in new_words if re.match(_FLAG, word)]
    form = Trigger(
        program=step.program, args=signature.subcommand(step), has=flags[:_TELLING_WORDS]
    )
    if new_words:
        return form
    if not failing:
        form["args"] = step.operands[:_TELLING_WORDS]
    elif failing.get("program") == step.program:
        # With no new word, the fix was to leave something out.
        form["lacks"] = failing.get("has", [])
    return form


def _working_form(lesson: Lesson) -> Trigger | None:
    """What a run of the working command has that the failing one lacks."""
    failed_words = set()
    for step in parse.split(lesson.failed):
        failed_words.update(step.prefix + step.words)
    steps = [step for step in parse.split(lesson.worked) if step.words[0] not in signature.SCENERY]
    # Where a step must come first, the fix is that step, and not the command that follows it.
    changed = [step for step in steps if not failed_words.issuperset(step.words)]
    for step in reversed(changed or steps):
        new_words = [word for word in step.words if word not in failed_words]
        # A bare program that the failing command also has tells nothing.
        if new_words or len(step.words) > 1:
            return _form_of(step, new_words, lesson.trigger)
    return None


def _implied_change(lesson: Lesson) -> Change | None:
    """The change that a lesson's tip plainly states. Files of format 1 have it in no other form."""
    tip = re.fullmatch(_FORMAT_1_TIP, lesson.tip)
    if not tip or lesson.rule:
        return None
    failing = lesson.trigger or {}
    flags = failing.get("has", [])
    if tip["verb"] == "First run":
        return Change(kind="first", new=tip["code"])
    if tip["verb"] == "Leave out":
        if flags != [tip["code"]]:
            return None
        return Change(kind="drop", old=tip["code"])
    if flags == [tip["old"]]:
        return Change(kind="replace", old=tip["old"], new=tip["code"])
    # A missing program may be there under a path or with a version: `python3` for `python`.
    program = failing.get("program", "")
    twin = tip["code"].partition(" ")[0]
    if failing.get("missing") and re.fullmatch(rf"(?:\S*/)?{re.escape(program)}[\d.]*", twin):
        return Change(kind="replace", old=program, new=twin)
    return None


def signed(lesson: Lesson, pinned: str) -> Signed:
    """A lesson as the table holds it. `pinned` is its base's project key."""
    tool = verb = error = ""
    if lesson.error:
        tool, verb, error = signature.signature(lesson.failed, lesson.error)
    # Imported notes quote code, and not commands.
    if lesson.origin or not re.fullmatch(_PROGRAM_NAME, tool):
        tool = (lesson.trigger or {}).get("program", "")
    key = lesson.key
    if not key and lesson.scope == "repo":
        key = pinned
    completed = lesson._replace(
        tool=tool,
        key=key,
        change=lesson.change or _implied_change(lesson),
        risk=lesson.risk or risk.unstated(*markdown.parse(lesson.text)),
    )
    return Signed(completed, verb, error)


def as_indexed(found: Lesson, pinned: str) -> Lesson:
    """A lesson with what its file leaves unsaid: its tool, its project, its change and its risk."""
    return signed(found, pinned).lesson


def _failure_watches(lesson: Lesson) -> Iterator[Watch]:
    if lesson.trigger and "program" in lesson.trigger:
        yield Watch(prefilter.key_word(lesson.trigger), "guard", json.dumps(lesson.trigger))
    elif lesson.trigger:
        for needle in prefilter.needles(lesson.trigger):
            yield Watch(needle, "call")
    if lesson.error_pattern:
        for needle in pattern.needles(lesson.error_pattern):
            yield Watch(needle, "output")


def watches(lesson: Lesson) -> list[Watch]:
    """All that hooks watch for on behalf of an approved lesson."""
    found = list(_failure_watches(lesson))
    # Where rules know a failure by a pattern, the working command is only an example.
    is_only_an_example = lesson.rule and lesson.error_pattern
    if lesson.worked and not is_only_an_example:
        form = _working_form(lesson)
        if form:
            found.append(Watch(prefilter.key_word(form), "works", json.dumps(form)))
    return found + [Watch(old_id, "supersedes") for old_id in lesson.supersedes]
