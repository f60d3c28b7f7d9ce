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
    from memkb.clients.protocol import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.session.log import SessionLog
    from memkb.util.types import Json


def _is_there(name: str, cwd: str) -> bool:
    """A program on the PATH, or a path from the repository's root."""
    if name.startswith("./"):
        repo = paths.find_repo(cwd)
        return os.path.exists(os.path.join(repo.root if repo else cwd, name))
    endings = ["", *os.environ.get("PATHEXT", "").split(";")]
    folders = os.environ.get("PATH", "").split(os.pathsep)
    return any(
        os.access(os.path.join(folder, name + end), os.X_OK)
        for folder in folders
        for end in endings
    )


def own_fixes(log: SessionLog, words: set[str]) -> list[Json]:
    """This session's own fixes, learned now if the command is like one that was refused."""
    if any(words.intersection(call["blamed"]) for call in bank.unlearned(log)):
        bank.learn(log, bank.Writes(log))
    return [
        entry["card"] | {"own": name, "error": entry["error"]}
        for name, entry in log.bank.items()
        if "card" in entry
    ]


def root_of(moment: Moment) -> Root:
    repo, real = paths.find_repo(moment.cwd), os.path.realpath(moment.cwd)
    top = repo.root if repo else real
    linked = moment.cwd.removesuffix(real[len(top) :])  # as the agent may spell it
    return Root(top, linked if os.path.realpath(linked) == top else top)


def action_of(moment: Moment) -> Action:
    root, cwd = root_of(moment), os.path.realpath(moment.cwd)
    if moment.tool:
        return root.call(moment.tool, moment.arguments, cwd)
    action = root.command(moment.command, cwd, shell_name(moment.shell))
    action.is_elevated = moment.is_elevated
    return action


def fitting(moment: Moment, action: Action, cards: list[Json]) -> list[Json]:
    def is_there(name: str) -> bool:
        return _is_there(name, moment.cwd)

    return [card for card in cards if trigger.fits(card["trigger"], action, is_there)]


def for_this_call(card: Json, moment: Moment) -> Json:
    """With `instead`: the command as the lesson would change it, unless that is risky or shows a secret."""
    if not (card.get("change") and moment.command) or card.get("risk"):
        return card
    from memkb.util.secrets import secrets

    action = action_of(moment)
    typed = Action(without_heredocs(moment.command), cwd=action.cwd)
    typed.shell = action.shell
    instead = change.apply(card["change"], card.get("trigger"), typed)
    return card if secrets(instead) else card | {"instead": instead}


def watching(action: Action, moment: Moment, tables: LessonTables) -> list[Json]:
    """The lessons whose trigger may fit."""
    cards = tables.with_needle("call", action.haystack)
    if moment.command:
        words = rough_words(moment.command)
        cards += [card for card, _ in tables.watching("guard", words, moment.command)]
    return sorted(cards, key=lambda card: "cause" not in card)


def outcome(log: SessionLog, lesson_id: str, name: str) -> None:
    """Journal an outcome, once in a session."""
    if lesson_id not in log.ever(name):
        log.mark(name, id=lesson_id)
        journal.note(
            "outcomes", lesson=lesson_id, outcome=name, session=paths.file_name(log.id)[-8:]
        )


def before(moment: Moment, tables: LessonTables, log: SessionLog) -> list[Json]:
    """The lessons that say this call will fail, each with the `guard` setting that holds for it."""
    if marker.is_own_tool(moment.tool):
        return []
    action = action_of(moment)
    approved = watching(action, moment, tables)
    triggers = [card["trigger"] for card in approved]
    own = [
        card
        for card in own_fixes(log, rough_words(moment.command))
        if card["trigger"] and card["trigger"] not in triggers
    ]
    cards = [
        card | {"guard": tables.guard_of(card)} for card in fitting(moment, action, approved + own)
    ]
    standings = trust.of(*map(name_of, cards))
    return [c for c in cards if c["guard"] != "off" and standings[name_of(c)].guards]
