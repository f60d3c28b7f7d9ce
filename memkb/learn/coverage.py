"""Which lessons are about which sightings of a project's history."""

from dataclasses import dataclass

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


def read(space: Workspace) -> tuple[Backtest, list[Covered]]:
    """The current project's history, and each lesson that knows a part of it."""
    backfill.catch_up(space)
    backtest = Backtest(History(space.project).calls())
    newest: dict[str, Entry] = {}
    for entry in lookup.entries(space):  # proposals come first
        lesson = entry.lesson
        is_ours = lesson.scope != "repo" or lesson.key.lower() == space.project.lower()
        if is_ours and entry.change != "retire" and not lesson.merged_into:
            newest.setdefault(lesson.id, entry)
    live = (entry for entry in newest.values() if entry.status in ("proposed", "approved"))
    replaced = {old for entry in live for old in entry.lesson.supersedes}
    found = (
        Covered(entry, backtest.sightings_of(entry.lesson))
        for entry in newest.values()
        if entry.lesson.id not in replaced
        and entry.lesson.card.keys() & {"error", "trigger", "families", "failure"}
    )
    return backtest, [each for each in found if each.sightings]
