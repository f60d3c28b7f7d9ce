"""Which lessons are about which sightings of a project's history."""

from dataclasses import dataclass

from memkb.env import paths
from memkb.history.archive import History
from memkb.history.backtest import Backtest
from memkb.history.calls import Call
from memkb.learn import backfill
from memkb.lesson.model import Lesson
from memkb.review import lookup
from memkb.store.catalog import Entry
from memkb.store.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Covered:
    """A lesson in its newest text, which may still be a proposal, and its sightings."""

    entry: Entry
    sightings: set[Call]

    @property
    def lesson(self) -> Lesson:
        return self.entry.lesson

    @property
    def is_refused(self) -> bool:
        return not is_live(self.entry)


@dataclass(frozen=True)
class Coverage:
    """The current project's history and its lessons."""

    backtest: Backtest
    covered: list[Covered]  # the lessons that know a part of the history
    entries: list[Entry]  # all of them


def is_live(entry: Entry) -> bool:
    """Is it proposed or approved, and not rejected or retired?"""
    return entry.status in ("proposed", "approved")


def is_in_use_unmerged(entry: Entry) -> bool:
    """Do agents read it from its proposal? That happens with `review = "pr"`.

    A change to such a lesson would count at once, with no review.
    """
    return entry.lesson.path in paths.read_text(entry.base.adopted_path).splitlines()


def _lessons_here(space: Workspace) -> list[Entry]:
    """Each lesson of the current project in its newest text, unless another has replaced it."""
    newest: dict[str, Entry] = {}
    # Proposals are listed first, so a waiting revision hides the approved text.
    for entry in lookup.entries(space):
        lesson = entry.lesson
        if lesson.serves(space.project) and entry.change != "retire" and not lesson.merged_into:
            newest.setdefault(lesson.id, entry)
    replaced: set[str] = set()
    for entry in newest.values():
        if is_live(entry):
            replaced.update(entry.lesson.supersedes)
    return [entry for entry in newest.values() if entry.lesson.id not in replaced]


def read(space: Workspace) -> Coverage:
    """Try each lesson of the current project on its history."""
    backfill.catch_up(space)
    backtest = Backtest(History(space.project).calls())
    entries = _lessons_here(space)
    covered = []
    for entry in entries:
        lesson = entry.lesson
        if not (lesson.error or lesson.trigger or lesson.families or lesson.failure):
            continue
        if sightings := backtest.sightings_of(lesson):
            covered.append(Covered(entry, sightings))
    return Coverage(backtest, covered, entries)
