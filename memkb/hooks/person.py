"""What memkb says to a person whose command has failed: each time, and with no denial."""

from __future__ import annotations

from memkb.clients.protocol import Moment, text_of
from memkb.env import journal
from memkb.hooks import guard
from memkb.hooks.lessons import LessonTables
from memkb.lesson import trust
from memkb.lesson.card import forms
from memkb.session.log import SessionLog
from memkb.util.text import visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

CLIENT = "shell"
_MOST = 2


def _failure(line: str, cwd: str) -> tuple[Moment, SessionLog]:
    """A person has no sessions, so each day counts as one."""
    moment = Moment(CLIENT, "after", CLIENT)
    moment.command, moment.cwd, moment.failed = text_of(line), cwd, True
    return moment, SessionLog(f"{CLIENT}-{journal.now()[:10]}")


def _advice(cards: list[Json]) -> str:
    approved = [card for card in cards if "id" in card][:_MOST]
    standings = trust.of(*(card["id"] for card in approved))
    texts = (forms(card, standings[card["id"]], failed=False)[0] for card in approved)
    return visible("\n".join(f"memkb: {text}" for text in texts))


def after_error(line: str, output: str, cwd: str, base: str, project: str) -> str:
    """For `memkb run`, which has the output. `base` and `project` are the user's choice, if any."""
    from memkb.hooks import aftermath

    moment, log = _failure(line, cwd)
    moment.output = text_of(output)
    return _advice(aftermath.after(moment, LessonTables(cwd, CLIENT, base, project), log) or [])


def after_status(line: str, shell: str, cwd: str) -> str:
    """For the lines of `memkb shell-init`, which see no output, so that only a trigger can tell."""
    moment, log = _failure(line, cwd)
    moment.shell = shell
    cards = guard.before(moment, LessonTables(cwd, CLIENT), log)
    text = _advice([guard.for_this_call(card, moment) for card in cards])
    return text and f"{text}\n"
