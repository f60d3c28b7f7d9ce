"""When the user sends a prompt: recall the lessons that bear on it."""

from __future__ import annotations

from memkb.env import jobs
from memkb.hooks import quick_whoosh, service
from memkb.hooks.advice import BUDGET_TOKENS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.hooks.lessons import LessonTables
    from memkb.results.recall import ContextItem
    from memkb.session.log import SessionLog

_MOST_LESSONS = 5
_MOST_EMBEDDED = 5  # lessons that lack a vector, while the user waits


def _typed(prompt: str) -> str:
    """What the user wrote. A client may put other hooks' words before it, or send its own notice."""
    typed = prompt.rpartition("</hook_context>")[2].strip()
    if typed.startswith("<task-notification>"):
        return ""
    return typed


def _ask_bases(prompt: str, tables: LessonTables) -> list[ContextItem]:
    if not tables.roots:
        return []
    quick_whoosh.preload()
    from memkb.index import whoosh
    from memkb.recall.answer import Recall
    from memkb.store.base import Base
    from memkb.store.table import Table

    opened = [Table(Base(root), hurried=True) for root in tables.roots]
    for table in opened:
        # The worker catches up too, as this hook may run out of time before it has.
        if not whoosh.is_current(table):
            jobs.submit("refresh", root=table.base.root)
    bases = Recall(opened, embed=_MOST_EMBEDDED)
    return bases.context(prompt, tables.situation, BUDGET_TOKENS, _MOST_LESSONS)["items"]


def recall(moment: Moment, tables: LessonTables, log: SessionLog) -> list[str]:
    """The texts of the lessons for a prompt, but for those that the agent has heard."""
    prompt = _typed(moment.prompt)
    if not prompt:
        return []
    items = service.context(prompt, tables, BUDGET_TOKENS, _MOST_LESSONS)
    if items is None:
        items = _ask_bases(prompt, tables)
    heard = log.remembered("told", "warned")
    texts = []
    for item in items:
        if item["id"] not in heard:
            log.mark("told", id=item["id"])
            texts.append(item["text"])
    return texts
