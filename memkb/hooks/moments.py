"""What memkb does at each moment of a session.

A hook's process handles one moment, so each imports what it needs only when it comes.
"""

from __future__ import annotations

from memkb import clients
from memkb.clients.moment import Answer, Moment
from memkb.env import hook_runs, jobs, variables
from memkb.hooks import advice
from memkb.hooks.lessons import LessonTables
from memkb.lesson import marker
from memkb.lesson.card import name_of
from memkb.session.log import SessionLog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card

_MOST_WARNINGS = 2  # about one call


def _bank_step(moment: Moment, log: SessionLog, due: list[str], quiet: bool = False) -> list[str]:
    """The task bank's reminder, if a step is due and gives one."""
    from memkb.session import bank, model_step

    if not due:
        return []
    # A model works detached, and a later hook delivers its reminder. After a compaction the agent
    # needs one at once, which only the rules can give.
    if "post_compaction" not in due and model_step.is_wanted():
        model_step.start(log, due)
        return []
    if reminder := bank.step(log, due, quiet or not moment.is_heard):
        return [reminder]
    return []


def _owed(moment: Moment, tables: LessonTables, log: SessionLog) -> list[str]:
    """What could not be said when it came up: a warning, a model's reminder, a lost briefing."""
    texts = []
    for debt in log.owed:
        log.mark("delivered", id=debt["id"])
        if debt["text"]:
            texts.append(debt["text"])
            continue
        # A compaction owes no text, but all that it has made the agent forget.
        from memkb.hooks import briefing

        texts += briefing.for_agent(tables, log)
        texts += _bank_step(moment, log, ["post_compaction"])
    return texts


def _start(moment: Moment, tables: LessonTables, log: SessionLog) -> Answer:
    from memkb.hooks import briefing, service

    if service.mirror(tables):
        tables = LessonTables(moment.cwd, moment.client)
    text = "\n\n".join(briefing.for_agent(tables, log))
    return Answer(text, notice=briefing.for_user(tables))


def _tell_or_owe(text: str, moment: Moment, log: SessionLog) -> Answer:
    """Some clients pass nothing on before a call, so the text waits for a hook that is heard."""
    if moment.is_heard:
        return Answer(text)
    log.owe(text)
    return Answer()


def _repaired(
    moment: Moment, cards: list[Card], tables: LessonTables, log: SessionLog
) -> Answer | None:
    """The answer that runs a call with its lessons' changes, if that is wanted and sure."""
    if not (moment.replaceable and any(card["guard"] == "fix" for card in cards)):
        return None
    from memkb.hooks import repair

    made = repair.attempt(moment, cards, tables, log)
    if made is None:
        return None
    reply = _tell_or_owe(made.note, moment, log)
    reply.arguments = moment.replaceable | {"command": made.command}
    return reply


def _denial(moment: Moment, first: Card) -> str:
    """The sentence that opens a denial. It says that the agent may insist."""
    if "correction" in first:
        why = "it is against a rule of this project. If the user has asked for it"
    elif moment.command:
        why = "this command has failed before. If it is right after all"
    else:
        why = "this call has failed before. If it is right after all"
    return f"{marker.DENIAL} {why}, run it again."


def _before(moment: Moment, tables: LessonTables, log: SessionLog) -> Answer:
    from memkb.hooks import guard

    cards = guard.before(moment, tables, log)
    if repaired := _repaired(moment, cards, tables, log):
        return repaired
    cards = guard.unheard(cards, moment, log)
    text = "\n\n".join(advice.tell(log, "warned", cards[:_MOST_WARNINGS]))
    if not text:
        return Answer()
    is_denied = any(card["guard"] in ("deny", "fix") for card in cards)
    # Those that did not fit the reply count as warned of too, so that a call is stopped only once.
    for card in cards:
        log.mark("warned", id=name_of(card))
        guard.note_outcome(log, name_of(card), "denied" if is_denied else "cautioned")
    if not is_denied:
        return _tell_or_owe(text, moment, log)
    if log.is_saved:
        return Answer(f"{_denial(moment, cards[0])}\n\n{text}", deny=True)
    # A denial that cannot be remembered would be repeated for ever, so it becomes a warning.
    if moment.is_heard:
        return Answer(text)
    return Answer()


def _record(moment: Moment) -> None:
    """Keep what the client's transcripts will lack, and only that, so that no call counts twice."""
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
    # A call that was refused never ran, and so shows nothing about a lesson.
    if moment.cut_short == "refused":
        return []
    cards = aftermath.after(moment, tables, log)
    if cards is None:
        return []
    texts = advice.tell(log, "warned", cards[:_MOST_WARNINGS])
    if moment.command:
        texts += _bank_step(moment, log, bank.triggers(log.calls), quiet=bool(texts))
    if texts and not moment.is_heard:
        log.owe("\n\n".join(texts))
    return texts


def _stop(moment: Moment, log: SessionLog) -> None:
    """Have the session learned from, by the server or by the worker."""
    from memkb.hooks import service

    if service.is_used():
        service.upload(moment)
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
    if log.calls:
        _bank_step(moment, log, ["turn_end"])


def _handle(moment: Moment, tables: LessonTables, log: SessionLog) -> Answer:
    if moment.kind == "start":
        return _start(moment, tables, log)
    if moment.kind == "before":
        return _before(moment, tables, log)
    texts = []
    if moment.kind in ("compacting", "compacted"):
        log.mark("compacted")
        log.owe("")
    elif moment.kind == "prompt" and moment.is_heard:
        from memkb.hooks import prompt

        texts = prompt.recall(moment, tables, log)
    elif moment.kind == "after":
        texts = _after(moment, tables, log)
    elif moment.kind == "stop":
        _stop(moment, log)
    if not moment.is_heard:
        return Answer()
    return Answer("\n\n".join(_owed(moment, tables, log) + texts))


def answer(moment: Moment) -> Answer:
    """What memkb says at one moment, within its marker."""
    if not moment.kind:
        return Answer()
    hook_runs.note(moment.client, moment.kind, moment.cwd)
    log = SessionLog(moment.session)
    tables = LessonTables(moment.cwd, moment.client)
    reply = _handle(moment, tables, log)
    # A prompt gives the front nothing new to watch for.
    if moment.kind != "prompt":
        from memkb.hooks import front

        front.update(moment, tables)
    if reply.text:
        reply.text = marker.wrap(advice.printable(reply.text))
    return reply
