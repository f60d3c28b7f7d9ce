"""The Whoosh index over a table's lessons and reference sections."""

import functools
import json
import os
import shutil
import tempfile
import warnings
from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, compress, islice
from typing import Any

from memkb.env import journal, paths
from memkb.index.documents import REFERENCE, VERSION, Matches, documents, ranked_text, weights
from memkb.store.table import Table

with warnings.catch_warnings():  # see `analyzer`
    warnings.simplefilter("ignore")
    import whoosh.codec.whoosh3
    import whoosh.index
    from whoosh import analysis, fields
    from whoosh.filedb.filestore import FileStorage

Postings = tuple[Sequence[int], Sequence[float]]

_BLOCK = 8192  # postings; every one of a term is read, so small blocks would skip nothing


class WeightedTerms(analysis.Tokenizer):  # type: ignore[misc]
    """Takes a document's `weights` as JSON, so that a lookup has no fields or lengths to read."""

    def __call__(self, value: str, positions: bool = False, **kwargs: Any) -> Iterator[Any]:
        token = analysis.Token(positions, **kwargs)
        for token.text, token.boost in json.loads(value).items():
            yield token


def _token(table: Table) -> str:
    return (VERSION + table.token).strip()


def is_current(table: Table) -> bool:
    return paths.read_text(os.path.join(table.base.cache, "whoosh", "token")) == _token(table)


def _postings(segments: list[tuple[Any, int]], name: str, term: str) -> Postings:
    """The documents that hold a term, deleted ones too, and its weight in each.

    Whoosh is pinned, so its blocks can be read whole, which is ten times as fast as its matcher.
    """
    numbers, found = array("I"), array("f")
    for reader, offset in (segment for segment in segments if (name, term) in segment[0]):
        blocks = reader._terms.matcher(name, term.encode(), reader.schema[name].format)
        while blocks.is_active():
            blocks._read_weights()
            gaps = blocks._data[0]  # between one document's number and the next
            numbers.extend(islice(accumulate(gaps, initial=offset), 1, None))
            found.extend(blocks._weights)
            blocks._next_block()
    return numbers, found


class _Snapshot:
    """The index as it was when opened. It never changes, so a server need read nothing twice."""

    def __init__(self, folder: str) -> None:
        storage = FileStorage(folder, supports_mmap=False)  # or it copies each file that it opens
        self.reader: Any = storage.open_index().reader()
        self._segments = self.reader.leaf_readers() if self.reader.doc_count() else []
        self._visible = functools.lru_cache(16)(self._read_visible)
        self._weights = functools.lru_cache(4096)(self._read_weights)

    def _read_visible(self, allowed: frozenset[str] | None) -> Collection[int]:
        places = {place.decode() for place in self.reader.lexicon("place")}
        wanted = places - {REFERENCE} if allowed is None else places & allowed
        if wanted == places and not self.reader.has_deletions():
            return range(self.reader.doc_count())
        held = {
            number for place in wanted for number in _postings(self._segments, "place", place)[0]
        }
        return held - {
            offset + n for each, offset in self._segments for n in each.segment().deleted_docs()
        }

    def _read_weights(self, term: str, allowed: frozenset[str] | None) -> Postings:
        visible = self._visible(allowed)
        numbers, found = _postings(self._segments if visible else [], "terms", term)
        if isinstance(visible, range):  # all are
            return numbers, found
        is_kept = list(map(visible.__contains__, numbers))
        return array("I", compress(numbers, is_kept)), array("f", compress(found, is_kept))

    def lookup(self, terms: Collection[str], allowed: Collection[str] | None) -> Matches:
        within = None if allowed is None else frozenset(allowed)
        holders = {term: dict(zip(*self._weights(term, within), strict=True)) for term in terms}
        frequency = {term: each for term, each in holders.items() if each}
        return Matches(len(self._visible(within)), frequency)


class WhooshIndex:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._folder = os.path.join(table.base.cache, "whoosh")
        self._snapshot: _Snapshot | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def _update(self, afresh: bool) -> None:
        from filelock import FileLock

        os.makedirs(os.path.dirname(self._folder), exist_ok=True)
        with FileLock(self._folder + ".lock"):
            listing, token = (os.path.join(self._folder, name) for name in ("files.json", "token"))
            if paths.read_text(token) == _token(self._table) and not afresh:
                return
            afresh = afresh or not paths.read_text(token).startswith(VERSION)
            known, stamps = (
                {} if afresh else json.loads(paths.read_text(listing)),
                self._table.stamps(),
            )
            if known.get("") != self._table.base.settings.project:  # it is part of each place
                known, afresh = {}, True
            stamps[""] = self._table.base.settings.project
            changed = sorted(
                path for path in {*known, *stamps} if known.get(path) != stamps.get(path)
            )
            if afresh:
                shutil.rmtree(self._folder, ignore_errors=True)
                os.makedirs(self._folder, exist_ok=True)
                terms = fields.TEXT(analyzer=WeightedTerms(), phrase=False)
                stored = dict.fromkeys(("key", "text"), fields.STORED)
                schema = fields.Schema(path=fields.ID, place=fields.ID, terms=terms, **stored)
                whoosh.index.create_in(self._folder, schema)
            if changed:
                paths.write_atomic(token, b"")  # a crash from here on means a rebuild
                codec = whoosh.codec.whoosh3.W3Codec(blocklimit=_BLOCK)
                with whoosh.index.open_dir(self._folder).writer(limitmb=256, codec=codec) as writer:
                    with writer.searcher() as searcher:
                        for path in filter(known.__contains__, changed):
                            writer.delete_by_term("path", path, searcher)
                    for path in changed:
                        for key, place, texts in documents(self._table, path):
                            parts = {
                                "terms": json.dumps(weights(texts)),
                                "text": ranked_text(texts),
                            }
                            writer.add_document(key=key, path=path, place=place, **parts)
                paths.write_atomic(listing, json.dumps(stamps).encode())
            paths.write_atomic(token, _token(self._table).encode())

    def update(self, afresh: bool = False) -> None:
        if afresh:
            self._update(afresh)
        self.lookup((), None)  # this catches up, and repairs what it cannot read

    def lookup(self, terms: Collection[str], allowed: Collection[str] | None) -> Matches:
        """Match terms in the documents of some places; None stands for every lesson's."""
        for attempt in range(3):
            try:
                if self._snapshot is None:
                    if attempt or not is_current(self._table):
                        self._update(afresh=attempt == 2)
                    self._snapshot = _Snapshot(self._folder)
                return self._snapshot.lookup(terms, allowed)
            except Exception as error:  # a damaged segment fails in any way; a commit, for a moment
                self._snapshot = None
                if attempt:
                    journal.note(
                        "problems", where=self._folder, problem=f"rebuilt after: {error!r}"
                    )
        self._scratch = tempfile.TemporaryDirectory()  # the cache cannot be written
        self._folder = os.path.join(self._scratch.name, "whoosh")
        self._update(afresh=True)
        self._snapshot = _Snapshot(self._folder)
        return self._snapshot.lookup(terms, allowed)

    def similarities(
        self, text: str, allowed: Collection[str] | None, most: int
    ) -> dict[str, float]:
        from memkb.index import vectors

        return vectors.similarities(self._table, text, allowed, most)

    def key(self, document: int) -> str:
        assert self._snapshot
        return str(self._snapshot.reader.stored_fields(document)["key"])

    def text(self, document: int) -> str:
        assert self._snapshot
        return str(self._snapshot.reader.stored_fields(document)["text"])

    def close(self) -> None:
        if self._snapshot:
            self._snapshot.reader.close()
