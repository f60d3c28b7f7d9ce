"""What memkb says to a person whose command has failed: each time, and with no denial."""

from __future__ import annotations

from memkb.clients.moment import Moment
from memkb.clients.payloads import text_of
from memkb.env import journal
from memkb.hooks import PERSON, guard
from memkb.hooks.lessons import LessonTables
from memkb.lesson import trust
from memkb.lesson.card import forms
from memkb.session.log import SessionLog
from memkb.util.text import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card

_MOST_LESSONS = 2


def _failure(line: str, cwd: str) -> Moment:
    moment = Moment(PERSON, "after", PERSON)
    moment.command = text_of(line)
    moment.cwd = cwd
    moment.failed = True
    return moment


def _todays_log() -> SessionLog:
    """A person has no sessions, so each day counts as one."""
    today = journal.now().partition("T")[0]
    return SessionLog(f"{PERSON}-{today}")


def _advice(cards: list[Card]) -> str:
    approved = [card for card in cards if "id" in card][:_MOST_LESSONS]
    standings = trust.of(*(card["id"] for card in approved))
    texts = []
    for card in approved:
        fullest, *_ = forms(card, standings[card["id"]], failed=False)
        texts.append(f"memkb: {fullest}")
    return visible("\n".join(texts))


def after_error(line: str, output: str, cwd: str, base: str, project: str) -> str:
    """The advice for `memkb run`, which has the output. `base` and `project` are the user's, if any."""
    from memkb.hooks import aftermath

    moment = _failure(line, cwd)
    moment.output = text_of(output)
    tables = LessonTables(cwd, PERSON, base, project)
    return _advice(aftermath.after(moment, tables, _todays_log()) or [])


def after_status(line: str, shell: str, cwd: str) -> str:
    """The advice for `memkb shell-init`, which sees no output, so that only a trigger can tell."""
    moment = _failure(line, cwd)
    moment.shell = shell
    cards = guard.before(moment, LessonTables(cwd, PERSON), _todays_log())
    if text := _advice([guard.for_this_call(card, moment) for card in cards]):
        return f"{text}\n"
    return ""
