"""Look terms up by reading Whoosh's postings whole, for answers that an agent waits on.

`whoosh_query` gives the same scores through Whoosh's public API, but steps through the postings one
by one. At 10,000 lessons a prompt's hook then takes 710 million instructions in place of 300, when
it is already near its limit of 8 times `python -c pass`, and a server's warm lookup takes nine
times as long. Reading whole blocks needs private names of Whoosh, whose version is pinned. Only
`_read` uses them.
"""

from __future__ import annotations

import functools
from array import array
from itertools import accumulate, compress, islice
from typing import TYPE_CHECKING, Any

from memkb.index.documents import Postings, strengths

if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    Column = tuple[Sequence[int], Sequence[float]]  # documents in order, and a value for each

_CACHED_SCOPES = 16
_CACHED_TERMS = 4096


class PostingsReader:
    """Reads one state of an index, whose documents lie in `places`."""

    def __init__(self, reader: Any, places: frozenset[str]) -> None:
        self._reader = reader
        self._places = places
        self._segments = reader.leaf_readers() if reader.doc_count() else []
        # That state never changes, so a server need read nothing twice.
        self._in_scope = functools.lru_cache(_CACHED_SCOPES)(self._read_in_scope)
        self._strengths = functools.lru_cache(_CACHED_TERMS)(self._read_strengths)

    def _read(self, field: str, term: str) -> Column:
        """The documents that hold a term, deleted ones too, and its weight in each."""
        documents = array("I")
        weights = array("f")
        for segment, offset in self._segments:
            if (field, term) not in segment:
                continue
            block = segment._terms.matcher(field, term.encode(), segment.schema[field].format)
            while block.is_active():
                block._read_weights()
                gaps = block._data[0]  # between one document's number and the next
                documents.extend(islice(accumulate(gaps, initial=offset), 1, None))
                weights.extend(block._weights)
                block._next_block()
        return documents, weights

    def _is_everything(self, places: frozenset[str]) -> bool:
        return places == self._places and not self._reader.has_deletions()

    def _read_in_scope(self, places: frozenset[str]) -> Collection[int]:
        """The documents of some places that have not been deleted."""
        if self._is_everything(places):
            return range(self._reader.doc_count())
        in_scope: set[int] = set()
        for place in places:
            documents, _ = self._read("place", place)
            in_scope.update(documents)
        for segment, offset in self._segments:
            for deleted in segment.segment().deleted_docs():
                in_scope.discard(offset + deleted)
        return in_scope

    def _read_strengths(self, term: str, places: frozenset[str]) -> Column:
        """The documents of some places that hold a term, and its strength in each."""
        in_scope = self._in_scope(places)
        if not in_scope:
            return (), ()
        documents, weights = self._read("terms", term)
        if not self._is_everything(places):
            is_kept = list(map(in_scope.__contains__, documents))
            documents = array("I", compress(documents, is_kept))
            weights = array("f", compress(weights, is_kept))
        return documents, array("d", strengths(weights))

    def lookup(self, terms: Collection[str], places: frozenset[str]) -> Postings:
        postings = Postings(len(self._in_scope(places)))
        for term in terms:
            postings.add(term, *self._strengths(term, places))
        return postings
