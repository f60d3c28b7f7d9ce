"""What ranking needs of an index. Whoosh and PostgreSQL both provide it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

Document = Any  # an index's own handle for one: a number in Whoosh, and a key in PostgreSQL
Places = Collection[str] | None  # as `Lesson.place` gives them; None stands for every lesson's
Progress = Callable[[int, int], None]  # takes how many are done, and of how many


class Matches(Protocol):
    """What an index holds of some terms, among the documents of some places."""

    total: int  # documents that could have matched

    def count(self, term: str) -> int:
        """How many documents hold a term."""

    def holds(self, document: Document, term: str) -> bool: ...

    def scores(self, weights: Mapping[str, float]) -> Mapping[Document, float]:
        """The BM25F score of each document that holds any of these terms, with these weights."""


class TextIndex(Protocol):
    """The lessons and reference sections of one table, ready to be ranked."""

    def update(self, afresh: bool = False) -> None:
        """Catch up with the table, or with `afresh` index all of it again."""

    def lookup(self, terms: Collection[str], allowed: Places, by_query: bool = False) -> Matches:
        """Match some terms. With `by_query` Whoosh scores them itself, alike but more slowly."""

    def similarities(self, text: str, allowed: Places, most: int) -> dict[str, float]:
        """The cosine of each lesson by path, after embedding up to `most` that lack a vector."""

    def key(self, document: Document) -> str:
        """A lesson's path, or `path#number` for a reference section."""

    def text(self, document: Document) -> str:
        """The text that a lesson is ranked by."""

    def close(self) -> None: ...
