"""What memkb does at each moment of a session."""

from __future__ import annotations

import os
import time

from memkb import clients
from memkb.clients.protocol import Answer, Moment
from memkb.env import hook_runs, jobs, journal, variables
from memkb.env.paths import user_dir, write_atomic
from memkb.hooks import quick_whoosh
from memkb.hooks.lessons import LessonTables
from memkb.lesson import marker, trust
from memkb.lesson.card import forms, name_of
from memkb.session.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memkb.util.types import Json

_BUDGET = 1600  # characters of lessons in one reply: about 400 tokens
_WEEK = 7 * 86400


def _tell(log: SessionLog, kind: str, cards: list[Json], most: int) -> list[str]:
    """As many lessons as fit, each marked as said."""
    texts: list[str] = []
    standings = trust.of(*map(name_of, cards[:most]))
    for card in cards[:most]:
        wordings = forms(card, standings[name_of(card)], failed=False)
        if text := next(
            (each for each in wordings if len(each) + sum(map(len, texts)) <= _BUDGET), ""
        ):
            texts.append(text)
            log.mark(kind, id=name_of(card))
    return texts


def _briefing(tables: LessonTables, log: SessionLog) -> list[str]:
    told, cards = log.remembered("told", "warned"), tables.costliest()[:5]
    fresh = [card for card in cards if card["id"] not in told and not card.get("applies_when")]
    texts = _tell(log, "told", [card | {"worked": ""} for card in fresh], 5)
    return (
        ["\n".join(["The failures that have cost most in this project:", *texts])] if texts else []
    )


def _recall(moment: Moment, tables: LessonTables, log: SessionLog) -> list[str]:
    prompt = moment.prompt.rpartition("</hook_context>")[2].strip()
    if not prompt or prompt.startswith("<task-notification>"):
        return []
    said = log.remembered("told", "warned")
    items = _ask_server(
        lambda client: client.context(prompt, tables.situation, _BUDGET // 4, 5)["items"]
    )
    items = [
        item
        for item in (_ask_bases(prompt, tables) if items is None else items)
        if item["id"] not in said
    ]
    for item in items:
        log.mark("told", id=item["id"])
    return [item["text"] for item in items]


def _has_server() -> bool:
    return variables.uses_server(variables.base())


def _ask_server(question: Callable[[Any], Any]) -> Any:
    """None if there is no server, or it is down: then what is at hand must do."""
    if not _has_server():
        return None
    from memkb.errors import MemkbError
    from memkb.remote import client

    try:
        return question(client)
    except MemkbError as error:
        journal.note("problems", where="MEMKB_URL", problem=str(error))
        return None


def _upload(moment: Moment) -> None:
    """Before the hook returns, as a container may be gone a moment later."""
    import tempfile
    from pathlib import Path

    from memkb.learn.runs import Options
    from memkb.remote import upload
    from memkb.store.workspace import Workspace
    from memkb.transcripts import discover

    with tempfile.TemporaryDirectory() as scratch:
        paths = discover.of_session(moment.client, moment.session, moment.transcript, Path(scratch))
        report = (
            upload.ingest(Workspace(moment.cwd, "", variables.project()), paths, Options(), 2)
            if paths
            else {}
        )
    for skipped in report.get("skipped", ()):
        journal.note("problems", where="MEMKB_URL", problem=skipped["reason"])


def _ask_bases(prompt: str, tables: LessonTables) -> list[Json]:
    if not tables.roots:
        return []
    quick_whoosh.preload()
    from memkb.index import whoosh
    from memkb.recall.answer import Recall
    from memkb.store.base import Base
    from memkb.store.table import Table

    opened = [Table(Base(root), hurried=True) for root in tables.roots]
    for table in (table for table in opened if not whoosh.is_current(table)):
        jobs.submit("refresh", root=table.base.root)  # it goes on if this hook runs out of time
    return list(Recall(opened, embed=5).context(prompt, tables.situation, _BUDGET // 4, 5)["items"])


def _notice(tables: LessonTables) -> str:
    stamp = user_dir("state", "told-of-proposals")
    if os.path.exists(stamp) and time.time() - os.stat(stamp).st_mtime < _WEEK:
        return ""
    if not (waiting := tables.recurring_proposals()):
        return ""
    write_atomic(stamp, b"")
    return (
        f"memkb: {waiting} proposed {'lesson has' if waiting == 1 else 'lessons have'} "
        "recurred in this project. Run `memkb review`."
    )


def _step(moment: Moment, log: SessionLog, due: list[str], quiet: bool = False) -> list[str]:
    """By rules, at once; or with a model set, detached, for the next hook to deliver."""
    from memkb.session import bank, model_step

    if not due:
        return []
    if "post_compaction" not in due and model_step.is_wanted():
        model_step.start(log, due)
        return []
    return list(filter(None, [bank.step(log, due, quiet or not moment.is_heard)]))


def _owed(moment: Moment, tables: LessonTables, log: SessionLog) -> list[str]:
    """What could not be said when it came up: a warning, a model's reminder, a lost briefing."""
    texts = []
    for mark in log.owed:
        log.mark("delivered", id=mark["id"])
        texts += (
            [mark["text"]]
            if mark["text"]
            else [*_briefing(tables, log), *_step(moment, log, ["post_compaction"])]
        )
    return texts


def _repaired(
    moment: Moment, cards: list[Json], tables: LessonTables, log: SessionLog
) -> Answer | None:
    if not (moment.replaceable and any(card["guard"] == "fix" for card in cards)):
        return None
    from memkb.hooks import repair

    command, note = repair.attempt(moment, cards, tables, log)
    if not command:
        return None
    if not moment.is_heard:
        log.owe(note)
    found = Answer(note if moment.is_heard else "")
    found.arguments = moment.replaceable | {"command": command}
    return found


def _before(moment: Moment, tables: LessonTables, log: SessionLog) -> Answer:
    from memkb.hooks import guard

    cards, heard = guard.before(moment, tables, log), log.remembered("warned")
    if repaired := _repaired(moment, cards, tables, log):
        return repaired
    cards = [guard.for_this_call(c, moment) for c in cards if name_of(c) not in heard]
    deny = any(card["guard"] in ("deny", "fix") for card in cards)
    texts = _tell(log, "warned", cards, 2)
    for card in cards if texts else ():
        log.mark("warned", id=name_of(card))  # also those that did not fit: once is once
        guard.outcome(log, name_of(card), "denied" if deny else "cautioned")
    if texts and not deny and not moment.is_heard:
        log.owe("\n\n".join(texts))
        return Answer()
    if deny and texts:
        if "correction" in cards[0]:
            why = "it is against a rule of this project. If the user has asked for it"
        else:
            why = f"this {'command' if moment.command else 'call'} has failed before. If it is right after all"
        texts.insert(0, f"{marker.DENIAL} {why}, run it again.")
    return Answer("\n\n".join(texts), deny and bool(texts))


def _record(moment: Moment) -> None:
    """Only for a client whose transcripts lack it, so that no call is counted twice."""
    if clients.get(moment.client).keeps_results and not moment.passing_file:
        return
    from memkb.hooks import recording

    if moment.passing_file:
        recording.keep_output(moment)
    else:
        recording.keep_call(moment)


def _after(moment: Moment, tables: LessonTables, log: SessionLog) -> list[str]:
    from memkb.hooks import aftermath
    from memkb.session import bank

    _record(moment)
    if moment.cut_short == "refused":
        return []  # it never ran
    if (cards := aftermath.after(moment, tables, log)) is None:
        return []
    texts = _tell(log, "warned", cards, 2)
    if moment.command:
        texts += _step(moment, log, bank.triggers(log.calls), quiet=bool(texts))
    if texts and not moment.is_heard:
        log.owe("\n\n".join(texts))
    return texts


def _speak(moment: Moment, tables: LessonTables, log: SessionLog) -> Answer:
    texts, heard = [], moment.is_heard
    if moment.kind == "before":
        return _before(moment, tables, log)
    if moment.kind in ("compacting", "compacted"):
        log.mark("compacted")
        log.owe("")
    elif moment.kind == "start":
        if _ask_server(lambda client: client.mirror(tables.situation) or True):
            tables = LessonTables(moment.cwd, moment.client)
        return Answer("\n\n".join(_briefing(tables, log)), notice=_notice(tables))
    elif moment.kind == "prompt" and heard:
        texts = _recall(moment, tables, log)
    elif moment.kind == "after":
        texts = _after(moment, tables, log)
    elif moment.kind == "stop":
        if _has_server():
            _upload(moment)
        elif moment.transcript or clients.get(moment.client).database():
            jobs.submit(
                "ingest",
                client=moment.client,
                session=moment.session,
                transcript=moment.transcript,
                cwd=moment.cwd,
                kb=variables.base(),
                project=variables.project(),
            )
        _step(moment, log, ["turn_end"] if log.calls else [])
    return Answer("\n\n".join([*_owed(moment, tables, log), *texts])) if heard else Answer()


def answer(moment: Moment) -> Answer:
    if not moment.kind:
        return Answer()
    hook_runs.note(moment.client, moment.kind, moment.cwd)
    log, tables = SessionLog(moment.session), LessonTables(moment.cwd, moment.client)
    found = _speak(moment, tables, log)
    if moment.kind != "prompt":  # which gives the front nothing new to watch for
        from memkb.hooks import front

        front.update(moment, tables)
    if found.deny and not log.is_saved:  # it could not be remembered, and so would deny for ever
        found = Answer(found.text.partition("\n\n")[2] if moment.is_heard else "")
    if found.text:
        if not (found.text.isascii() and found.text.replace("\n", "").isprintable()):
            found.text = "".join(
                char if char.isprintable() or char in "\n\t" else " " for char in found.text
            )
        found.text = marker.wrap(found.text)
    return found
