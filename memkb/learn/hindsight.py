"""What newly read transcripts say of lessons: triggers that block good calls, and fixes that fail."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from memkb import journal, markdown, places, trigger, verdict
from memkb.catalog import Catalog
from memkb.curate import review
from memkb.index.table import Table
from memkb.learn import replay
from memkb.learn.replay import Run
from memkb.store.base import Base
from memkb.text import count
from memkb.workspace import Workspace


def tighten(
    base: Base, space: Workspace, new_ids: set[str], runs: Sequence[Run], earlier: list[Path]
) -> None:
    """Narrow or drop the triggers of new proposals that history shows to block good commands.

    `earlier` are the transcripts of former runs, read again only when there is a new trigger.
    """
    if not new_ids:
        return
    entries = [entry for entry in Catalog(base).waiting() if entry.lesson.id in new_ids]
    found = replay.tally(
        [entry.lesson for entry in entries],
        itertools.chain(runs, replay.runs_in(space, earlier, [])),
    )
    for entry in entries:
        if (tally := found[entry.lesson.id]).is_harmful:
            form = replay.narrowed(entry.lesson, tally.blocked)
            why = f"Its trigger would have blocked {count(len(tally.blocked), 'good command')}."
            review.revise(
                entry, markdown.with_keys(entry.lesson.text, trigger=dict(form or {})), why
            )
            found[entry.lesson.id] = replay.Tally(tally.stopped if form else 0)
    replay.remember(found)


def judge_fixes(base: Base, runs: Sequence[Run]) -> None:
    """Journal each session in which an approved lesson's working form worked, or was refused."""
    table = Table(base)
    forms = table.working_forms()
    rows = {}
    for run in runs if forms else ():
        for path, spec in (
            each for word in forms.keys() & trigger.rough_words(run.command) for each in forms[word]
        ):
            if trigger.roughly_fits(form := json.loads(spec), run.command) and (
                lesson := table.at(path)
            ):
                lines, session = verdict.complaints(run.output), places.file_name(run.session)[-8:]
                if run.at[:10] > lesson.created and replay.applies(lesson, run):
                    outcome = (
                        "regression"
                        if verdict.breaks(form, lines)
                        else "verified" * verdict.is_clean(run.command, run.failed, lines)
                    )
                    if outcome:
                        rows[lesson.id, session] = {
                            "at": run.at,
                            "lesson": lesson.id,
                            "outcome": outcome,
                            "session": session,
                        }
    known = (
        {
            (row.get("lesson"), row.get("session"))
            for row in journal.read("outcomes", *{name for name, _ in rows})
        }
        if rows
        else set()
    )
    journal.append("outcomes", (row for key, row in rows.items() if key not in known))
