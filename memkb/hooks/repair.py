"""With `guard = "fix"`: run a call with its lessons' changes applied, and see how that went."""

from __future__ import annotations

import copy
import os
import time

from memkb.env import journal
from memkb.history import repairs
from memkb.hooks import guard
from memkb.lesson import diagnosis, marker, outcome, rewrite, trust
from memkb.lesson.card import name_of, problem
from memkb.shell import programs, signature
from memkb.shell.output import complaints, unframed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.lesson.action import Action
    from memkb.lesson.model import Card, Change
    from memkb.session.log import SessionLog
    from memkb.shell.step import Step
    from memkb.util.types import Json

_PROOF_SECONDS = 2  # for all the lessons of one call
_NOTE_CHARS = 200  # of a lesson's title, and of the words that were quoted
_LOST_BYTE = "\ufffd"


def _is_startable(old: Step, new: Step, cwd: str) -> bool:
    """A program that a change names by its path must be there, from this folder."""
    program = new.words[0]
    if program == old.words[0] or "/" not in program:
        return True
    path = os.path.join(cwd, os.path.expanduser(new.cd), os.path.expanduser(program))
    return os.path.isfile(path)


def _may_repair(card: Card) -> bool:
    # A session's own fix has no id, and nobody has reviewed it.
    if card["guard"] != "fix" or not card.get("id") or not card.get("change") or card.get("risk"):
        return False
    return not trust.of(card["id"])[card["id"]].doubt


def _rewritten(card: Card, call: Moment, project: str, deadline: float) -> rewrite.Rewrite | None:
    """A command with a lesson's change, if that is safe and this user has seen it work."""
    from memkb.history import archive, proof

    if not _may_repair(card):
        return None
    changed = rewrite.rewrite(card["change"], card["trigger"], call.command, guard.action_of(call))
    if not changed or not rewrite.is_safe(changed.line):
        return None
    histories = [archive.History(project)]
    if card.get("scope") != "repo":
        histories += archive.everyone()
    for old, new in changed.steps:
        if not _is_startable(old, new, call.cwd):
            return None
        if not proof.is_proven(histories, card["change"], card["trigger"], old, deadline):
            return None
    return changed


def _what_was_done(fix: Change, changed: rewrite.Rewrite) -> str:
    old = fix.get("old", "")
    new = fix.get("new", "")
    if fix["kind"] == "replace":
        return f"`{old}` became `{new}`"
    if fix["kind"] == "drop":
        return f"`{old}` was left out"
    if fix["kind"] == "add":
        return f"`{new}` was added"
    quoted = []
    for before, after in changed.steps:
        quoted += [word for word in after.raw if word not in before.raw]
    return f"quotes were put around {' '.join(quoted)[:_NOTE_CHARS]}"


class Repair:
    """A command, and the changes that have been made to it so far."""

    def __init__(self, command: str) -> None:
        self.command = command
        self.notes: dict[str, str] = {}  # by the id of the lesson that made the change
        self.programs: set[str] = set()  # of the steps that were changed, before and after
        self.new_words: set[str] = set()

    def add(self, card: Card, changed: rewrite.Rewrite) -> None:
        fix = card["change"]
        why = " ".join(problem(card["title"], fix).split())[:_NOTE_CHARS]
        self.notes[card["id"]] = (
            f"Repaired before it ran: {_what_was_done(fix, changed)}. "
            f"Why: {why} (memkb show {card['id']})"
        )
        self.command = changed.line
        self.new_words.update(fix.get("new", "").split())
        for old, new in changed.steps:
            self.programs |= {old.program, new.program}

    @property
    def note(self) -> str:
        """What the agent is told."""
        return "\n".join(self.notes.values())


def _apply_one(
    repair: Repair, cards: list[Card], call: Moment, project: str, deadline: float
) -> bool:
    """Make the first change that can be made. False if there is none."""
    for card in cards:
        if name_of(card) in repair.notes:
            continue
        if changed := _rewritten(card, call, project, deadline):
            repair.add(card, changed)
            return True
    return False


def _is_journalled(repair: Repair, asked: str, project: str, log: SessionLog) -> bool:
    """Write a repair down, for the user to audit and for `settle` to follow up."""
    row = repairs.note(log.id, project, list(repair.notes), asked, repair.command)
    if not row:
        return False
    log.mark(
        "repaired",
        id=str(len(log.marks)),
        programs=sorted(repair.programs),
        words=sorted(repair.new_words),
        lessons=row["lessons"],
        now=row["now"],
        digests=row["digests"],
    )
    return log.is_saved


def attempt(
    moment: Moment, fitting: list[Card], tables: LessonTables, log: SessionLog
) -> Repair | None:
    """The call as no lesson speaks against it any more, if their changes can make it so."""
    # What would run is not what the agent typed, if some of its bytes were lost on the way here.
    if _LOST_BYTE in moment.command:
        return None
    project = tables.situation.project
    deadline = time.monotonic() + _PROOF_SECONDS
    repair = Repair(moment.command)
    call = copy.copy(moment)
    while _apply_one(repair, fitting, call, project, deadline):
        call.command = repair.command
        fitting = guard.before(call, tables, log)
    # The agent may insist against a lesson that it has heard, but not one whose change did not help.
    overruled = log.remembered("warned") - repair.notes.keys()
    if not repair.notes or any(name_of(card) not in overruled for card in fitting):
        return None
    if not _is_journalled(repair, moment.command, project, log):
        return None
    return repair


def _error_lines(moment: Moment, action: Action) -> list[str]:
    output = marker.strip(unframed(moment.output))
    if not moment.failed:
        return diagnosis.diagnose(action, output).sure
    lines = complaints(output)
    # The last line of a failure stands for its error, unless that may be some file's text.
    if lines or diagnosis.prints_files(action.text):
        return lines
    return output.strip().splitlines()[-1:]


def _went_wrong(moment: Moment, mark: Json) -> bool:
    """Has a repaired step failed? Not if the error is another's, or tests have only done their work."""
    action = guard.action_of(moment)
    lines = _error_lines(moment, action)
    if not lines:
        return False
    step = signature.blame(action.steps, "\n".join(lines))
    if step is None or step.program not in mark["programs"]:
        return False
    is_refused = outcome.breaks({"program": step.program, "has": mark["words"]}, lines)
    return is_refused or not programs.runs_tests(step)


def settle(moment: Moment, log: SessionLog) -> None:
    """If a call that has ended was a repaired one, journal whether that went wrong."""
    digest = repairs.digest(moment.command)
    marks = [mark for mark in log.open_repairs if digest in mark["digests"]]
    if not marks:
        return
    mark = marks[0]
    log.mark("settled", id=mark["id"])
    # Some clients report the command that was asked for, and not the one that ran.
    of_asked, _of_repaired = mark["digests"]
    if digest == of_asked:
        moment.command = mark["now"]
    if _went_wrong(moment, mark):
        for lesson_id in mark["lessons"]:
            journal.note("outcomes", lesson=lesson_id, outcome="misrepaired")
