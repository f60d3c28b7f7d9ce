"""Correct a proposal or an approved lesson. A text that fails the check is kept for the next try."""

import difflib
from collections.abc import Iterator
from typing import cast

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import evidence, formats, guard_words
from memkb.lesson.model import Lesson
from memkb.results.review import EditBacktest, EditResult
from memkb.review import check, checkout, decide, layout, lookup, revisions
from memkb.review.replay import Past, examples
from memkb.store import head
from memkb.store.catalog import Catalog, Entry
from memkb.store.rows import as_indexed
from memkb.store.table import Table
from memkb.store.workspace import Workspace
from memkb.util import markdown

_LIKE_A_KEY = 0.8  # the likeness from which a new key is taken for a known one, misspelt


def find(space: Workspace, lesson_id: str) -> Entry:
    """The lesson to edit. A waiting revision goes before the lesson that it revises."""
    known = [entry for entry in lookup.with_checkout(space) if entry.change != "retire"]
    return lookup.pick(space, known, lesson_id, "proposed", "approved")


def draft_of(entry: Entry) -> revisions.KeptEdit:
    return revisions.KeptEdit(entry.base, entry.lesson.id)


def _key_problems(old: Lesson, text: str) -> Iterator[str]:
    before, _ = markdown.parse(old.text)
    now, _ = markdown.parse(text)
    if now.get("id", old.id) != old.id:
        yield "Its `id` cannot change, as its evidence and history go by that"
    # People may add keys of their own, so a new one is wrong only if it is like one that is missing.
    missing = [key for key in formats.KEYS if key not in now]
    for key in now:
        if key in before or key in formats.KEYS:
            continue
        for meant in difflib.get_close_matches(key, missing, n=1, cutoff=_LIKE_A_KEY):
            yield f"`{key}` is no key of a lesson; write `{meant}`"


def _is_overtaken(entry: Entry) -> bool:
    """Does an earlier edit still wait, while the default branch has got another version since?"""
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
    found = list(_key_problems(entry.lesson, text))
    for problem in (
        *check.trigger_problems(lesson),
        *check.date_problems(lesson),
        *check.scope_problems(lesson, entry.base),
        *check.failed_problems(lesson, excerpts),
    ):
        found.append(f"Line {problem.line}: {problem.message}")
    return found


def _backtest(lesson: Lesson, project: str) -> EditBacktest | None:
    trial = Past(project).trial(lesson)
    if trial is None:
        return None
    return {
        "stopped": len(trial.stopped),
        "blocked": len(trial.blocked),
        "blocked_commands": examples(trial.blocked),
    }


def _remarks(old: Lesson, new: Lesson, excerpts: list[str]) -> list[str]:
    """What an edit has done, or left undone, that its author may not have meant."""
    found = []
    if old.trigger and not new.trigger:
        found.append("Its guard is gone, so it no longer stops a call.")
    if evidence.is_edited(new, excerpts):
        found.append(f"Its working command is shown as {evidence.EDITED}.")
    if not old.change:
        return found
    # A fix stands in three places, and agents never see the working command.
    if old.tip == new.tip and old.worked.split() != new.worked.split():
        found.append("Agents are given its `tip` and its `change`, which you left as they were.")
    elif old.tip != new.tip and old.change == new.change:
        found.append("Its `change` is as it was. Correct or remove that too if the fix is another.")
    return found


def _store(entry: Entry, text: str) -> str:
    """Save the new text, and return the status that it has."""
    base = entry.base
    if isinstance(entry, checkout.InReview):
        # The lesson is somebody's request, so the reviewer commits the file and pushes it there.
        path = layout.full_path(base, entry.lesson.path)
        paths.write_atomic(path, decide.revised(entry, text).text.encode())
        return "proposed"
    if entry.status == "proposed" or base.settings.review == "pr":
        decide.revise(entry, text)
        return "proposed"
    # With local review, the editor of an approved lesson is its reviewer too.
    with base.writing():
        # If the commit were refused only afterwards, the revision would be left waiting.
        head.ensure_idle(base.git)
        decide.revise(entry, text)
        decide.approve(base, [entry.lesson.id], replaces=[entry.lesson.path])
    return "approved"


def edit(space: Workspace, lesson_id: str, text: str) -> EditResult:
    entry = find(space, lesson_id)
    old = entry.lesson
    draft = draft_of(entry)
    unchanged = {**lookup.summary(entry), "changed": False, "kept": None, "problems": []}
    result = cast(EditResult, unchanged)
    if text.strip() == old.text.strip():
        draft.discard()
        return result

    # The text is kept before anything can fail, so that no error loses it.
    draft.keep(text, old.text)
    excerpts = [each.body for each in lookup.evidence_of(Catalog(entry.base), entry).values()]
    if problems := _problems(entry, text, excerpts):
        return {**result, "kept": draft.path, "problems": problems}
    new = as_indexed(decide.revised(entry, text), entry.base.settings.project)
    status = _store(entry, text)
    draft.discard()
    return {
        **result,
        "title": new.title,
        "status": status,
        "risk": new.risk,
        "changed": True,
        "review": entry.base.settings.review,
        "guard": guard_words.phrase(new.trigger) if new.trigger else None,
        "backtest": _backtest(new, space.project),
        "remarks": _remarks(old, new, excerpts),
    }
