"""Which lessons are about which sightings of a project's history."""

from dataclasses import dataclass

from memkb.env import paths
from memkb.history.archive import History
from memkb.history.backtest import Backtest
from memkb.history.calls import Call
from memkb.learn import backfill
from memkb.review import lookup
from memkb.store.catalog import Entry
from memkb.store.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Covered:
    """A lesson in its newest text, which may still be a proposal, and its sightings."""

    entry: Entry
    sightings: set[Call]

    @property
    def is_refused(self) -> bool:
        return self.entry.status in ("rejected", "retired")


@dataclass(frozen=True)
class Coverage:
    """The current project's history, each lesson that knows a part of it, and all its lessons."""

    backtest: Backtest
    covered: list[Covered]
    entries: list[Entry]


def _lessons_here(space: Workspace) -> list[Entry]:
    """Each lesson of the current project in its newest text, unless another has replaced it."""
    newest: dict[str, Entry] = {}
    for entry in lookup.entries(space):  # proposals come first
        lesson = entry.lesson
        is_ours = lesson.serves(space.project)
        if is_ours and entry.change != "retire" and not lesson.merged_into:
            newest.setdefault(lesson.id, entry)
    live = (entry for entry in newest.values() if entry.status in ("proposed", "approved"))
    replaced = {old for entry in live for old in entry.lesson.supersedes}
    return [entry for entry in newest.values() if entry.lesson.id not in replaced]


def is_in_use_unmerged(entry: Entry) -> bool:
    """With `review = "pr"`, agents read such a lesson from its proposal, so a change would count at once."""
    return entry.lesson.path in paths.read_text(entry.base.adopted_path).splitlines()


def read(space: Workspace) -> Coverage:
    backfill.catch_up(space)
    backtest, entries = Backtest(History(space.project).calls()), _lessons_here(space)
    found = (
        Covered(entry, backtest.sightings_of(entry.lesson))
        for entry in entries
        if entry.lesson.card.keys() & {"error", "trigger", "families", "failure"}
    )
    return Coverage(backtest, [each for each in found if each.sightings], entries)
