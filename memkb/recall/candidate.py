"""A lesson or a reference section that a query has found, on its way into an answer."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memkb.lesson.model import Lesson
    from memkb.store.table import Table

# The tiers. Any candidate of one comes before all of the next.
EXACT = 1
RANKED = 2
REFERENCE = 3

_MERIT_OF_REPEATS = 0.02


class Match:
    """Something that may go into an answer. A reference section is held as a `Lesson` too."""

    def __init__(self, table: Table, lesson: Lesson, tier: int, score: float, why: str) -> None:
        self.table = table
        self.lesson = lesson
        self.tier = tier
        self.score = score
        self.why = why  # how it came by its score, for `--explain`
        self.dropped = ""  # why it is not in the answer, if it is not
        self.terms: list[str] = []  # those of the query that it holds
        self.likeness = 0.0  # the confidence that its words alone give
        self.shared_error = ""  # the wording that it has in common with the query's error

    @property
    def merit(self) -> float:
        """What orders lessons with one error: the closest in words, else the most often seen."""
        return self.likeness + _MERIT_OF_REPEATS * math.log(max(self.lesson.seen, 1))

    @property
    def path(self) -> str:
        """Its file's full path."""
        return os.path.join(self.table.base.root, *self.lesson.path.split("/"))


def kept(candidates: list[Match]) -> list[Match]:
    """Those that have not been dropped."""
    return [each for each in candidates if not each.dropped]
