"""Before a call: which lessons say that it will fail?"""

from __future__ import annotations

import os

from memkb.env import journal, paths
from memkb.lesson import change, marker, trigger, trust
from memkb.lesson.action import Action, Root, shell_name
from memkb.lesson.card import name_of
from memkb.session import bank
from memkb.shell.words import rough_words, without_heredocs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.lesson.model import Card
    from memkb.session.log import SessionLog

_SESSION_DIGITS = 8  # of a hash, which is all that an outcome says of its session


def _is_on_path(program: str) -> bool:
    endings = ["", *os.environ.get("PATHEXT", "").split(";")]
    for folder in os.environ.get("PATH", "").split(os.pathsep):
        for ending in endings:
            if os.access(os.path.join(folder, program + ending), os.X_OK):
                return True
    return False


def _top_of(cwd: str) -> str:
    """The root of a folder's repository, or else the folder itself, with links resolved."""
    if repo := paths.find_repo(cwd):
        return repo.root
    return os.path.realpath(cwd)


def root_of(moment: Moment) -> Root:
    """The project's root, also as the agent spells it if it has come there through a link."""
    top = _top_of(moment.cwd)
    below_top = os.path.realpath(moment.cwd)[len(top) :]
    spelled = moment.cwd.removesuffix(below_top)
    if os.path.realpath(spelled) != top:
        spelled = top
    return Root(top, spelled)


def action_of(moment: Moment) -> Action:
    """A moment's call, as triggers see it."""
    root = root_of(moment)
    cwd = os.path.realpath(moment.cwd)
    if moment.tool:
        return root.call(moment.tool, moment.arguments, cwd)
    action = root.command(moment.command, cwd, shell_name(moment.shell))
    action.is_elevated = moment.is_elevated
    return action


def watching(action: Action, moment: Moment, tables: LessonTables) -> list[Card]:
    """The lessons whose trigger may fit a call, by a cheap test. Those with a cause come first."""
    cards = tables.with_needle("call", action.haystack)
    if moment.command:
        cards += tables.with_trigger(rough_words(moment.command), moment.command)
    return sorted(cards, key=lambda card: "cause" not in card)


def fitting(moment: Moment, action: Action, cards: list[Card]) -> list[Card]:
    """Of some lessons, those whose trigger does fit a call."""

    def is_there(name: str) -> bool:
        if name.startswith("./"):
            return os.path.exists(os.path.join(_top_of(moment.cwd), name))
        return _is_on_path(name)

    return [card for card in cards if trigger.fits(card["trigger"], action, is_there)]


def own_fixes(log: SessionLog, words: set[str]) -> list[Card]:
    """The fixes that this session has found by itself, for a command of these words."""
    # Learning loads the whole gate, so it waits for a command that is like one that was refused.
    if any(words.intersection(call["blamed"]) for call in bank.unlearned(log)):
        bank.learn(log, bank.Writes(log))
    cards: list[Card] = []
    for name, entry in log.bank.items():
        if "card" in entry:
            cards.append(entry["card"] | {"own": name, "error": entry["error"]})
    return cards


def before(moment: Moment, tables: LessonTables, log: SessionLog) -> list[Card]:
    """The lessons that say a call will fail, each with the `guard` setting that holds for it."""
    if marker.is_own_tool(moment.tool):
        return []
    action = action_of(moment)
    cards = watching(action, moment, tables)
    approved_triggers = [card["trigger"] for card in cards]
    for card in own_fixes(log, rough_words(moment.command)):
        if card["trigger"] and card["trigger"] not in approved_triggers:
            cards.append(card)
    cards = fitting(moment, action, cards)
    standings = trust.of(*map(name_of, cards))
    guarding: list[Card] = []
    for card in cards:
        setting = tables.guard_of(card)
        if setting != "off" and standings[name_of(card)].guards:
            guarding.append(card | {"guard": setting})
    return guarding


def for_this_call(card: Card, moment: Moment) -> Card:
    """A card with `instead`, the command as it would work, unless that is risky or shows a secret."""
    if not (card.get("change") and moment.command) or card.get("risk"):
        return card
    from memkb.util.secrets import secrets

    action = action_of(moment)
    typed = Action(without_heredocs(moment.command), cwd=action.cwd)
    typed.shell = action.shell
    instead = change.apply(card["change"], card.get("trigger"), typed)
    if secrets(instead):
        return card
    return card | {"instead": instead}


def unheard(cards: Iterable[Card], moment: Moment, log: SessionLog) -> list[Card]:
    """Of some lessons, those that the agent has not been warned of, each put for this call."""
    heard = log.remembered("warned")
    return [for_this_call(card, moment) for card in cards if name_of(card) not in heard]


def note_outcome(log: SessionLog, lesson_id: str, outcome: str) -> None:
    """Journal what has come of a lesson, once in a session."""
    if lesson_id in log.ever(outcome):
        return
    log.mark(outcome, id=lesson_id)
    session = paths.file_name(log.id)[-_SESSION_DIGITS:]
    journal.note("outcomes", lesson=lesson_id, outcome=outcome, session=session)
