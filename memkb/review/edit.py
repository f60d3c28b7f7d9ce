"""Correct a proposal or an approved lesson. A text that fails the check is kept for the next try."""

import difflib
import os
from collections.abc import Iterator

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import evidence, formats, guard_words
from memkb.lesson.model import Lesson
from memkb.review import check, checkout, decide, lookup, revisions
from memkb.review.replay import Past, examples
from memkb.store import head
from memkb.store.catalog import Catalog, Entry
from memkb.store.rows import as_indexed
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.types import Json

_LIKE_A_KEY = 0.8  # the likeness from which a new key is taken for a known one, misspelt


def find(space: Workspace, lesson_id: str) -> Entry:
    """A waiting revision goes before the lesson that it revises."""
    known = [entry for entry in lookup.with_checkout(space) if entry.change != "retire"]
    return lookup.pick(space, known, lesson_id, "proposed", "approved")


def draft_of(entry: Entry) -> revisions.Draft:
    return revisions.Draft(entry.base, entry.lesson.id)


def _key_problems(old: Lesson, text: str) -> Iterator[str]:
    before, now = markdown.parse(old.text)[0], markdown.parse(text)[0]
    if now.get("id", old.id) != old.id:
        yield "Its `id` cannot change, as its evidence and history go by that"
    lacking = [key for key in formats.KEYS if key not in now]
    for key in (key for key in now if key not in before and key not in formats.KEYS):
        for meant in difflib.get_close_matches(key, lacking, 1, _LIKE_A_KEY):
            yield f"`{key}` is no key of a lesson; write `{meant}`"


def _is_overtaken(entry: Entry) -> bool:
    """An earlier edit still waits, and the default branch has got another version since."""
    if entry.status != "approved" or entry.lesson.id not in revisions.origins(entry.base):
        return False
    waiting = Table(entry.base, proposed=True).find(entry.lesson.id)
    return waiting is not None and waiting.text != entry.lesson.text


def _problems(entry: Entry, text: str, excerpts: list[str]) -> list[str]:
    try:
        lesson = decide.revised(entry, text)
    except MemkbError as error:
        return [str(error).rstrip(".")]
    if _is_overtaken(entry):
        return ["An earlier edit of yours has to be joined with the team's. Run `memkb sync` first"]
    found = [
        *check.trigger_problems(lesson),
        *check.date_problems(lesson),
        *check.scope_problems(lesson, entry.base),
        *check.failed_problems(lesson, excerpts),
    ]
    at_lines = (f"Line {line}: {message}" for _, line, message in found)
    return [*_key_problems(entry.lesson, text), *at_lines]


def _backtest(lesson: Lesson, project: str) -> Json | None:
    history = Past().of(lesson.project or project)
    if not (lesson.trigger and history.calls):
        return None
    trial = history.of_lesson(lesson)
    counted = {"stopped": len(trial.stopped), "blocked": len(trial.blocked)}
    return counted | {"blocked_commands": examples(trial.blocked)}


def _remarks(old: Lesson, new: Lesson, excerpts: list[str]) -> list[str]:
    found = []
    if old.trigger and not new.trigger:
        found.append("Its guard is gone, so it no longer stops a call.")
    if evidence.is_edited(new, excerpts):
        found.append(f"Its working command is shown as {evidence.EDITED}.")
    if old.worked.split() != new.worked.split() and old.tip == new.tip and old.change:
        found.append("Agents are given its `tip` and its `change`, which you left as they were.")
    elif old.tip != new.tip and old.change and old.change == new.change:
        found.append("Its `change` is as it was. Correct or remove that too if the fix is another.")
    return found


def _store(entry: Entry, text: str) -> str:
    """Returns the status. With local review, the editor of an approved lesson is its reviewer too."""
    base = entry.base
    if isinstance(entry, checkout.InReview):
        path = os.path.join(base.root, entry.lesson.path)
        paths.write_atomic(path, decide.revised(entry, text).text.encode())
        return "proposed"
    if entry.status == "proposed" or base.settings.review == "pr":
        decide.revise(entry, text)
        return "proposed"
    with base.writing():
        head.ensure_idle(base.git)
        decide.revise(entry, text)
        decide.approve(base, [entry.lesson.id], replaces=[entry.lesson.path])
    return "approved"


def edit(entry: Entry, text: str, project: str) -> Json:
    old, draft = entry.lesson, draft_of(entry)
    result: Json = lookup.summary(entry) | {"changed": False, "kept": None, "problems": []}
    if text.strip() == old.text.strip():
        draft.discard()
        return result
    draft.keep(text, old.text)
    excerpts = [each.body for each in lookup.evidence_of(Catalog(entry.base), entry).values()]
    if problems := _problems(entry, text, excerpts):
        return result | {"kept": draft.path, "problems": problems}
    new = as_indexed(decide.revised(entry, text), entry.base.settings.project)
    status = _store(entry, text)
    draft.discard()
    return result | {
        "title": new.title,
        "status": status,
        "risk": new.risk,
        "changed": True,
        "review": entry.base.settings.review,
        "guard": guard_words.phrase(new.trigger) if new.trigger else None,
        "backtest": _backtest(new, project),
        "remarks": _remarks(old, new, excerpts),
    }
