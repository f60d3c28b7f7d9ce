"""What newly read calls say of lessons: triggers that block good calls, and fixes that fail."""

import json
from collections.abc import Sequence

from memkb.env import journal, paths
from memkb.history.backtest import Backtest, is_on_platform
from memkb.history.calls import Call
from memkb.learn import sightings
from memkb.lesson import formats, trigger, trust
from memkb.lesson.action import SHELL
from memkb.lesson.model import Lesson
from memkb.review.replay import Past
from memkb.shell.words import rough_words
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table


def _applies(lesson: Lesson, call: Call) -> bool:
    ours = lesson.serves(call.source.project)
    return ours and is_on_platform(lesson, call)


def _retest(lesson: Lesson, recent: Backtest, past: Past) -> None:
    """A flagged call has worked, so the backtest is done again. If it fails, the guard rests."""
    blocked = recent.of_lesson(lesson).blocked if lesson.trigger else []
    if not blocked or trust.of(lesson.id)[lesson.id].too_broad:
        return
    if past.of(blocked[0].source.project).does_harm(lesson):
        journal.note("outcomes", lesson=lesson.id, outcome="too-broad")


def _count(lesson: Lesson, recent: Backtest, catalog: Catalog) -> None:
    """The rules count only failures whose fix they see, and may not know a taught one at all."""
    seen = catalog.sightings.of(lesson.id)
    known, since = {row["session"] for row in seen.rows}, max(lesson.taught, seen.until)
    later = [call for call in recent.sightings_of(lesson) if call.at > since]
    rows = [
        {
            "base": catalog.base.identity,
            "lesson": lesson.id,
            "evidence": formats.evidence_name(sightings.evidence(call)),
            "session": sightings.session_of(call),
            "project": call.source.project,
            "after_approval": True,
            "happened": call.at,
        }
        for call in sightings.one_for_each_session(later)
        if sightings.session_of(call) not in known
    ]
    journal.append("sightings", rows)


def follow(base: Base, calls: Sequence[Call], past: Past) -> None:
    """For the lessons that were drawn from the history, by rules or by teaching."""
    if not (drawn := Table(base).drawn()):
        return
    catalog = Catalog(base)
    for project in {call.source.project for call in calls}:
        recent = Backtest([call for call in calls if call.source.project == project])
        for lesson in drawn:
            if lesson.serves(project):
                _retest(lesson, recent, past)
            if lesson.families and _applies(lesson, recent.calls[0]):
                _count(lesson, recent, catalog)


def judge_fixes(base: Base, calls: Sequence[Call]) -> None:
    """Journal each session in which an approved lesson's working form worked, or was refused."""
    table = Table(base)
    forms = table.working_forms()
    rows = {}
    for call in (call for call in calls if forms and call.tool == SHELL):
        words = forms.keys() & rough_words(call.text)
        for path, spec in (each for word in words for each in forms[word]):
            form = json.loads(spec)
            lesson = table.at(path) if trigger.roughly_fits(form, call.text) else None
            if not (lesson and call.at[:10] > lesson.created and _applies(lesson, call)):
                continue
            is_broken = call.has_failed and trigger.breaks(form, call.output.split("\n"))
            if is_broken or call.outcome == "good":
                session = paths.file_name(call.source.session)[-8:]
                rows[lesson.id, session] = {
                    "at": call.at,
                    "lesson": lesson.id,
                    "outcome": "regression" if is_broken else "verified",
                    "session": session,
                }
    earlier = journal.read("outcomes", *{name for name, _ in rows}) if rows else []
    known = {(row.get("lesson"), row.get("session")) for row in earlier}
    journal.append("outcomes", (row for key, row in rows.items() if key not in known))
