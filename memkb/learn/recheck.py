"""What newly read calls say of lessons: triggers that block good calls, and fixes that fail."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memkb.env import journal, paths
from memkb.history.backtest import Backtest, is_on_platform
from memkb.history.calls import Call
from memkb.learn import sightings
from memkb.lesson import evidence, trust
from memkb.lesson.action import SHELL
from memkb.lesson.model import Lesson, Trigger
from memkb.lesson.outcome import breaks, roughly_fits
from memkb.review.replay import Past
from memkb.shell.words import rough_words
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table, WorkingForm

_SESSION_CHARS = 8  # of the hash by which the journal's outcomes name a session


class _Use(NamedTuple):
    """A call that has the working form of a lesson."""

    call: Call
    lesson: Lesson
    form: Trigger

    @property
    def outcome(self) -> str:
        """As the journal names it. Nothing if the call failed for some other reason."""
        if self.call.has_failed and breaks(self.form, self.call.output.split("\n")):
            return "regression"
        if self.call.outcome == "good":
            return "verified"
        return ""


def _applies(lesson: Lesson, call: Call) -> bool:
    return lesson.serves(call.source.project) and is_on_platform(lesson, call)


def _retest(lesson: Lesson, recent: Backtest, past: Past) -> None:
    """If a flagged call has worked, do the backtest again. If that fails, the guard rests."""
    if not lesson.trigger:
        return
    blocked = recent.of_lesson(lesson).blocked
    if not blocked or trust.of(lesson.id)[lesson.id].too_broad:
        return
    if past.of(blocked[0].source.project).does_harm(lesson):
        journal.note("outcomes", lesson=lesson.id, outcome="too-broad")


def _count_relapses(lesson: Lesson, recent: Backtest, catalog: Catalog) -> None:
    """Journal each new session in which the failure of a taught lesson has come back."""
    seen = catalog.sightings.of(lesson.id)
    known = {row["session"] for row in seen.rows}
    since = max(lesson.taught, seen.until)
    later = [call for call in recent.sightings_of(lesson) if call.at > since]
    rows = []
    for call in sightings.one_for_each_session(later):
        session = sightings.session_of(call)
        if session in known:
            continue
        rows.append(
            {
                "base": catalog.base.identity,
                "lesson": lesson.id,
                "evidence": evidence.evidence_name(sightings.evidence(call)),
                "session": session,
                "project": call.source.project,
                "after_approval": True,
                "happened": call.at,
            }
        )
    journal.append("sightings", rows)


def follow(base: Base, calls: Sequence[Call], past: Past) -> None:
    """Try the lessons that rules or teaching drew from the history on some new calls."""
    drawn = Table(base).drawn()
    if not drawn:
        return
    catalog = Catalog(base)
    by_project = defaultdict(list)
    for call in calls:
        by_project[call.source.project].append(call)
    for project, own in by_project.items():
        recent = Backtest(own)
        for lesson in drawn:
            if lesson.serves(project):
                _retest(lesson, recent, past)
            # The rules count only failures whose fix they see, and may not know a taught one at all.
            if lesson.families and _applies(lesson, own[0]):
                _count_relapses(lesson, recent, catalog)


def _uses(call: Call, table: Table, forms: dict[str, list[WorkingForm]]) -> Iterator[_Use]:
    for word in forms.keys() & rough_words(call.text):
        for path, as_json in forms[word]:
            form = json.loads(as_json)
            if not roughly_fits(form, call.text):
                continue
            lesson = table.at(path)
            # A call from the lesson's own day may be the very one that it was learned from.
            if lesson and call.day > lesson.created and _applies(lesson, call):
                yield _Use(call, lesson, form)


def judge_fixes(base: Base, calls: Sequence[Call]) -> None:
    """Journal each session in which an approved lesson's working form worked, or was refused."""
    table = Table(base)
    forms = table.working_forms()
    if not forms:
        return
    rows = {}  # by lesson and session, in each of which the last call decides
    for call in calls:
        if call.tool != SHELL:
            continue
        for use in _uses(call, table, forms):
            if outcome := use.outcome:
                session = paths.file_name(call.source.session)[-_SESSION_CHARS:]
                rows[use.lesson.id, session] = {
                    "at": call.at,
                    "lesson": use.lesson.id,
                    "outcome": outcome,
                    "session": session,
                }
    _journal_once(rows)


def _journal_once(rows: dict[tuple[str, str], dict[str, str]]) -> None:
    """A transcript may be read again, but its session must count only once."""
    if not rows:
        return
    earlier = journal.read("outcomes", *{lesson_id for lesson_id, _ in rows})
    known = {(row.get("lesson"), row.get("session")) for row in earlier}
    journal.append("outcomes", [row for key, row in rows.items() if key not in known])
