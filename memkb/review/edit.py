"""Correct a proposal or an approved lesson. A text that fails the check is kept for the next try."""

from pathlib import Path

from memkb.env import paths
from memkb.errors import MemkbError
from memkb.lesson import evidence, trigger
from memkb.lesson.model import Lesson
from memkb.review import check, decide, lookup, scrub
from memkb.review.replay import Past, examples
from memkb.store.catalog import Catalog, Entry
from memkb.store.rows import as_indexed
from memkb.store.workspace import Workspace
from memkb.util.types import Json


def find(space: Workspace, lesson_id: str) -> Entry:
    """A waiting revision goes before the lesson that it revises."""
    known = [entry for entry in lookup.entries(space) if entry.change != "retire"]
    return lookup.pick(space, known, lesson_id, "proposed", "approved")


def _draft(entry: Entry) -> Path:
    name = paths.file_name(f"{entry.base.identity}/{entry.lesson.id}")
    return Path(paths.user_dir("state", "edits", f"{name}.md"))


def kept_text(entry: Entry) -> str:
    return paths.read_text(str(_draft(entry)))


def discard(entry: Entry) -> None:
    _draft(entry).unlink(missing_ok=True)


def _excerpts(entry: Entry) -> list[str]:
    return [each.body for each in Catalog(entry.base).evidence(entry.lesson.id).values()]


def _problems(entry: Entry, text: str) -> list[str]:
    try:
        lesson = decide.revised(entry, text)
    except MemkbError as error:
        return [str(error).rstrip(".")]
    found = [
        *check.trigger_problems(lesson),
        *check.date_problems(lesson),
        *check.scope_problems(lesson, entry.base),
        *check.failed_problems(lesson, _excerpts(entry)),
    ]
    return [f"Line {line}: {message}" for _, line, message in found]


def _backtest(lesson: Lesson, project: str) -> Json | None:
    history = Past().of(lesson.key if lesson.scope == "repo" else project)
    if not (lesson.trigger and history.calls):
        return None
    trial = history.of_lesson(lesson)
    counted = {"stopped": len(trial.stopped), "blocked": len(trial.blocked)}
    return counted | {"blocked_commands": examples(trial.blocked)}


def _remarks(entry: Entry, new: Lesson) -> list[str]:
    old, found = entry.lesson, []
    if evidence.is_edited(new, _excerpts(entry)):
        found.append(f"Its working command is shown as {evidence.EDITED}.")
    if old.worked != new.worked and old.tip == new.tip and old.change:
        found.append("Agents are given its `tip` and its `change`, which you left as they were.")
    elif old.tip != new.tip and old.change and old.change == new.change:
        found.append("Its `change` is as it was. Correct or remove that too if the fix is another.")
    return found


def _store(entry: Entry, text: str) -> str:
    """Returns the status. With local review, the editor of an approved lesson is its reviewer too."""
    base, is_direct = (
        entry.base,
        entry.status == "approved" and entry.base.settings.review == "local",
    )
    with base.writing():
        decide.revise(entry, text)
        if is_direct:
            decide.approve(base, [entry.lesson.id], replaces=[entry.lesson.path])
    return "approved" if is_direct else "proposed"


def edit(entry: Entry, text: str, project: str) -> Json:
    old = entry.lesson
    result: Json = lookup.summary(entry) | {"changed": False, "kept": None, "problems": []}
    if text.strip() == old.text.strip():
        discard(entry)
        return result
    paths.write_atomic(_draft(entry), scrub.clean(text).encode(), 0o600)
    if problems := _problems(entry, text):
        return result | {"kept": str(_draft(entry)), "problems": problems}
    new = as_indexed(decide.revised(entry, text), entry.base.settings.project)
    status = _store(entry, text)
    discard(entry)
    return result | {
        "title": new.title,
        "status": status,
        "risk": new.risk,
        "changed": True,
        "review": entry.base.settings.review,
        "guard": trigger.describe(new.trigger) if new.trigger else None,
        "backtest": _backtest(new, project),
        "remarks": _remarks(entry, new),
    }
