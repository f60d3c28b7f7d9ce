"""Propose a revision of a lesson that the rules wrote, once later sessions have shown better."""

import json

from memkb.env import journal
from memkb.gate.causes import Finding
from memkb.gate.wording import without_remarks
from memkb.history.backtest import Backtest
from memkb.learn import coverage, identity, propose
from memkb.lesson import change, evidence, parts, pattern, trigger
from memkb.lesson.candidate import Candidate
from memkb.lesson.model import Lesson, Trigger
from memkb.review import decide
from memkb.store.catalog import Entry
from memkb.util import markdown

OFFERS = "drafts"  # the journal's stream of the wordings that have been offered for each lesson
_WORDING_KEYS = ("tip", "trigger", "error_pattern")
_REVISED_KEYS = ("title", "tip", "trigger", "change", "error_pattern", "rule")
_REVISED_SECTIONS = ("Failed", "Error", "Worked", "Root cause")


def wording(example: Candidate) -> str:
    """A hash of what a lesson advises, and of when it speaks."""
    values = [example.meta.get(key) or "" for key in _WORDING_KEYS]
    return identity.digest("", json.dumps(values, sort_keys=True))


def _is_as_rules_wrote_it(lesson: Lesson, new_tip: str) -> bool:
    """A tip that a person or a model has reworded is theirs, and rules leave its lesson alone."""
    if not lesson.rule or lesson.by_model:
        return False
    if lesson.tip == new_tip or lesson.rule.startswith("missing-"):
        return True
    if not lesson.change:
        return False
    stated = change.tip(lesson.change)
    return bool(stated) and without_remarks(lesson.tip) == stated


def _stops(form: Trigger | None, found: Finding) -> int:
    """How many of a finding's failed calls a trigger fits."""
    if not form:
        return 0
    calls = {each.call for each in found.sightings}
    return sum(trigger.fits(form, call.action) for call in calls)


def _cures_another_error(found: Finding, old: Lesson) -> bool:
    """Is it about a step to take first, and has that cured an error that the lesson does not know?"""
    if found.sort != "first":
        return False
    return not all(pattern.matches(old.error_pattern, each.fault.line) for each in found.sightings)


def _improvement(found: Finding, old: Lesson, backtest: Backtest) -> str:
    """Why a lesson should be revised, or nothing if it should not."""
    if found.change != (old.change or {}):
        if found.votes(found.change) > found.votes(old.change):
            return f"More sessions agree on another fix than this one: {old.tip}"
    elif found.trigger == old.trigger:
        if _cures_another_error(found, old):
            return "The same step cures another error."
    elif old.trigger and backtest.does_harm(old):
        return "Its trigger has come to block good calls."
    elif _stops(found.trigger, found) > _stops(old.trigger, found):
        return "This trigger stops more of its failures."
    return ""


def _was_offered(lesson_id: str, example: Candidate) -> bool:
    offered = {row.get("wording") for row in journal.read(OFFERS, lesson_id)}
    return wording(example) in offered


def revise(entry: Entry, found: Finding, example: Candidate, backtest: Backtest) -> bool:
    """Propose the text of `example` for a lesson, if that is better. Returns whether it was."""
    old = entry.lesson
    if not (coverage.is_live(entry) and _is_as_rules_wrote_it(old, example.meta["tip"])):
        return False
    why = _improvement(found, old, backtest)
    # Each wording is offered once, so that a revision that was turned down stays away.
    if not why or _was_offered(old.id, example):
        return False

    cleaned = propose.clean(example)
    keys = {key: example.meta[key] for key in _REVISED_KEYS}
    # Only what the rules write is replaced, so that whatever a person has added stays.
    text = markdown.with_keys(old.text, **keys, risk=cleaned.meta["risk"])
    sections = parts.sections(example.body)
    for name in _REVISED_SECTIONS:
        content, _ = sections.get(name, ("", []))
        text = parts.with_section(text, name, content)
    proof = propose.sealed(cleaned)
    text = f"{evidence.without_source(text)}\n## Source\n\n{evidence.source_link(old.id, proof)}\n"
    files = {evidence.evidence_path(old.id, proof): evidence.write_evidence(proof)}
    decide.revise(entry, text, why, files, by_rules=True)
    return True
