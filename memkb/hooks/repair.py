"""With `guard = "fix"`: run a call with its lessons' changes applied, and see how that went."""

from __future__ import annotations

import copy
import os
import time

from memkb.env import journal
from memkb.history import repairs
from memkb.hooks import guard
from memkb.lesson import diagnosis, marker, rewrite, trigger, trust
from memkb.lesson.card import name_of, problem
from memkb.shell import programs, signature
from memkb.shell.output import complaints, unframed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.protocol import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.session.log import SessionLog
    from memkb.shell.step import Step
    from memkb.util.types import Json

_PROOF_SECONDS = 2
_NOTE_CHARS = 200  # of a lesson's title, and of the words that were quoted


def _is_startable(old: Step, new: Step, moment: Moment) -> bool:
    """A program that is now named by its path must be there, from this folder."""
    if old.words[0] == new.words[0] or "/" not in new.words[0]:
        return True
    folder, program = map(os.path.expanduser, (new.cd, new.words[0]))
    return os.path.isfile(os.path.join(moment.cwd, folder, program))


def _rewritten(
    card: Json, moment: Moment, tables: LessonTables, deadline: float
) -> rewrite.Rewrite | None:
    from memkb.history import archive, proof

    if not (card["guard"] == "fix" and card.get("id") and card.get("change")) or card.get("risk"):
        return None
    fix, form = card["change"], card["trigger"]
    changed = rewrite.rewrite(fix, form, moment.command, guard.action_of(moment))
    if not changed or trust.of(card["id"])[card["id"]].doubt or not rewrite.is_safe(changed.line):
        return None
    histories = [archive.History(tables.situation.project)]
    histories += archive.everyone() if card.get("scope") != "repo" else []
    is_sure = all(
        _is_startable(old, new, moment) and proof.is_proven(histories, fix, form, old, deadline)
        for old, new in changed.steps
    )
    return changed if is_sure else None


def _note(card: Json, changed: rewrite.Rewrite) -> str:
    fix = card["change"]
    old, new = fix.get("old", ""), fix.get("new", "")
    quoted = (word for was, now in changed.steps for word in now.raw if word not in was.raw)
    done = {
        "replace": f"`{old}` became `{new}`",
        "drop": f"`{old}` was left out",
        "add": f"`{new}` was added",
        "quote": f"quotes were put around {' '.join(quoted)[:_NOTE_CHARS]}",
    }
    why = " ".join(problem(card["title"], fix).split())[:_NOTE_CHARS]
    return f"Repaired before it ran: {done[fix['kind']]}. Why: {why} (memkb show {card['id']})"


def attempt(
    moment: Moment, fitting: list[Json], tables: LessonTables, log: SessionLog
) -> tuple[str, str]:
    """The command that no lesson speaks against any more, and the note on it. Or nothing."""
    if "\ufffd" in moment.command:
        return "", ""  # some of its bytes were lost on the way here
    call, deadline = copy.copy(moment), time.monotonic() + _PROOF_SECONDS
    notes: dict[str, str] = {}  # by lesson
    used: list[Json] = []
    changes: list[tuple[Step, Step]] = []
    while True:
        unused = (card for card in fitting if name_of(card) not in notes)
        tries = ((card, _rewritten(card, call, tables, deadline)) for card in unused)
        if not (found := next(((card, changed) for card, changed in tries if changed), None)):
            break
        call.command, notes[found[0]["id"]] = found[1].line, _note(*found)
        changes += found[1].steps
        used.append(found[0])
        fitting = guard.before(call, tables, log)
    heard = log.remembered("warned") - notes.keys()
    if not notes or any(name_of(card) not in heard for card in fitting):
        return "", ""
    row = repairs.note(log.id, tables.situation.project, list(notes), moment.command, call.command)
    if row:
        log.mark(
            "repaired",
            id=str(len(log.marks)),
            programs=sorted({step.program for pair in changes for step in pair}),
            words=sorted({w for card in used for w in card["change"].get("new", "").split()}),
            **{key: row[key] for key in ("lessons", "now", "digests")},
        )
    return (call.command, "\n".join(notes.values())) if row and log.is_saved else ("", "")


def _went_wrong(moment: Moment, mark: Json) -> bool:
    """Not if the error is another command's, or tests have only done their work."""
    action, output = guard.action_of(moment), marker.strip(unframed(moment.output))
    lines = complaints(output) if moment.failed else diagnosis.diagnose(action, output)[0]
    if moment.failed and not (lines or diagnosis.prints_files(action.text)):
        lines = output.strip().splitlines()[-1:]
    step = signature.blame(action.steps, "\n".join(lines)) if lines else None
    if step is None or step.program not in mark["programs"]:
        return False
    is_refused = trigger.breaks({"program": step.program, "has": mark["words"]}, lines)
    return is_refused or not programs.runs_tests(step)


def settle(moment: Moment, log: SessionLog) -> None:
    """After a repaired call, of which some clients give the command that was asked for."""
    asked = repairs.digest(moment.command)
    mark = next((each for each in log.open_repairs if asked in each["digests"]), None)
    if mark is None:
        return
    log.mark("settled", id=mark["id"])
    if asked == mark["digests"][0]:
        moment.command = mark["now"]
    for lesson_id in mark["lessons"] if _went_wrong(moment, mark) else ():
        journal.note("outcomes", lesson=lesson_id, outcome="misrepaired")
