"""Look terms up with Whoosh's own queries, scored by memkb's weighting. `memkb search` does this."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

from memkb.index import documents

# See `analyzer` for the warnings.
with warnings.catch_warnings(action="ignore"):
    import whoosh.collectors  # noqa: F401 (a search would import it, outside this block)
    from whoosh.query import Or, Term
    from whoosh.scoring import BaseScorer, WeightingModel
    from whoosh.searching import Searcher


class _StrengthScorer(BaseScorer):  # type: ignore[misc]
    def score(self, matcher: Any) -> float:
        [strength] = documents.strengths([matcher.weight()])
        return strength


class StoredBM25F(WeightingModel):  # type: ignore[misc]
    """BM25F over frequencies that were weighted by field and length when they were indexed.

    A term's rarity comes as the boost of its `Term`. Whoosh's own would count this index alone,
    and all of it, while memkb's counts the lessons in scope, of every base.
    """

    def scorer(self, searcher: Any, fieldname: str, text: bytes, qf: int = 1) -> BaseScorer:
        return _StrengthScorer()


def _any_of(terms: list[Term]) -> Or:
    # Terms are built directly, as Whoosh's parser would read `*` or `AND` in a query as syntax.
    query = Or(terms)
    # For a long query in a large base, Whoosh would choose a tree that is five times slower.
    query.matcher_type = Or.ARRAY_MATCHER
    return query


class QueryMatches:
    """The `Matches` of some terms among the documents of some places."""

    def __init__(self, reader: Any, terms: Collection[str], places: Collection[str]) -> None:
        self._searcher = Searcher(reader, StoredBM25F(), closereader=False)
        self._in_scope = self._documents(_any_of([Term("place", place) for place in places]))
        self.total = len(self._in_scope)
        self._holders = {}
        for term in terms:
            self._holders[term] = self._documents(Term("terms", term)) & self._in_scope

    def _documents(self, query: Or | Term) -> set[int]:
        return set(self._searcher.docs_for_query(query))

    def count(self, term: str) -> int:
        return len(self._holders[term])

    def holds(self, document: int, term: str) -> bool:
        return document in self._holders[term]

    def scores(self, weights: Mapping[str, float]) -> Mapping[int, float]:
        scores: dict[int, float] = {}
        terms = []
        for term, weight in weights.items():
            if self._holders[term]:
                terms.append(Term("terms", term, boost=weight))
                # A word of a very long command weighs 0, and Whoosh passes over such a match.
                scores |= dict.fromkeys(self._holders[term], 0.0)
        if terms:
            results = self._searcher.search(_any_of(terms), filter=self._in_scope, limit=None)
            scores.update(results.items())
        return scores
