"""What newly read transcripts say of lessons: triggers that block good calls, and fixes that fail."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from memkb.env import journal, paths
from memkb.lesson import trigger
from memkb.review import decide, replay
from memkb.review.replay import Run
from memkb.shell import output
from memkb.shell.words import rough_words
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.text import count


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
            decide.revise(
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
            each for word in forms.keys() & rough_words(run.command) for each in forms[word]
        ):
            if trigger.roughly_fits(form := json.loads(spec), run.command) and (
                lesson := table.at(path)
            ):
                lines, session = output.complaints(run.output), paths.file_name(run.session)[-8:]
                if run.at[:10] > lesson.created and replay.applies(lesson, run):
                    outcome = (
                        "regression"
                        if trigger.breaks(form, lines)
                        else "verified" * output.is_clean(run.command, run.failed, lines)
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
