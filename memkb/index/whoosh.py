"""The Whoosh index over a table's lessons and reference sections: keeping it, and opening it.

`whoosh_query` and `whoosh_postings` are the two ways to look terms up in it.
"""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import warnings
from typing import TYPE_CHECKING, Any

from memkb.env import journal, paths
from memkb.index import documents
from memkb.index.documents import REFERENCE, VERSION
from memkb.index.whoosh_postings import PostingsReader

# See `analyzer` for the warnings.
with warnings.catch_warnings(action="ignore"):
    import whoosh.codec.whoosh3
    import whoosh.index
    from whoosh import analysis, fields
    from whoosh.filedb.filestore import FileStorage

if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from memkb.index.protocol import Matches, Places
    from memkb.store.table import Table

_FOLDER = "whoosh"  # within a base's cache
_TOKEN_FILE = "token"  # says which state of the table the index holds
_STAMPS_FILE = "files.json"  # the stamp of each file, as it was when it was indexed
_PROJECT = ""  # among those stamps, this key holds the base's project
_BLOCK = 8192  # postings; every one of a term is read, so small blocks would skip nothing
_WRITER_MEGABYTES = 256


class WeightedTerms(analysis.Tokenizer):  # type: ignore[misc]
    """Takes a document's `weights` as JSON, so that a lookup has no fields or lengths to read.

    The index holds this class's path in a pickle, so raise `VERSION` if it moves.
    """

    def __call__(self, value: str, positions: bool = False, **kwargs: Any) -> Iterator[Any]:
        token = analysis.Token(positions, **kwargs)
        for term, weight in json.loads(value).items():
            token.text = term
            token.boost = weight
            yield token


def _token(table: Table) -> str:
    # `read_text` strips what it reads, so a token must not end in a space.
    return (VERSION + table.token).strip()


def is_current(table: Table) -> bool:
    """Is the index in step with a table?"""
    return paths.read_text(os.path.join(table.base.cache, _FOLDER, _TOKEN_FILE)) == _token(table)


def _create(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder, exist_ok=True)
    schema = fields.Schema(
        path=fields.ID,
        place=fields.ID,
        terms=fields.TEXT(analyzer=WeightedTerms(), phrase=False),
        key=fields.STORED,
        text=fields.STORED,
    )
    whoosh.index.create_in(folder, schema)


def _write(folder: str, table: Table, changed: list[str], known: Collection[str]) -> None:
    """Put what some files hold in place of what they held."""
    codec = whoosh.codec.whoosh3.W3Codec(blocklimit=_BLOCK)
    with whoosh.index.open_dir(folder).writer(limitmb=_WRITER_MEGABYTES, codec=codec) as writer:
        with writer.searcher() as searcher:
            for path in changed:
                if path in known:
                    writer.delete_by_term("path", path, searcher)
        for path in changed:
            for entry in documents.entries(table, path):
                writer.add_document(
                    key=entry.key,
                    path=path,
                    place=entry.place,
                    terms=json.dumps(documents.weights(entry.fields)),
                    text=documents.ranked_text(entry.fields),
                )


def _indexed_stamps(folder: str, project: str) -> dict[str, str]:
    """The stamps of the files in the index, or none if it has to be made again."""
    if not paths.read_text(os.path.join(folder, _TOKEN_FILE)).startswith(VERSION):
        return {}
    stamps: dict[str, str] = json.loads(paths.read_text(os.path.join(folder, _STAMPS_FILE)))
    # The project is part of its lessons' place, so another one changes every document.
    if stamps.get(_PROJECT) != project:
        return {}
    return stamps


def _catch_up(folder: str, table: Table, afresh: bool) -> None:
    """Index the files that have changed, or with `afresh` all of them."""
    from filelock import FileLock

    token_file = os.path.join(folder, _TOKEN_FILE)
    project = table.base.settings.project
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with FileLock(f"{folder}.lock"):
        # Another process may have done the work while this one waited for the lock.
        if paths.read_text(token_file) == _token(table) and not afresh:
            return
        known = {} if afresh else _indexed_stamps(folder, project)
        if not known:
            _create(folder)
        stamps = table.stamps() | {_PROJECT: project}
        changed = sorted(path for path in known | stamps if known.get(path) != stamps.get(path))
        if changed:
            # With no token, a crash from here on leads to a rebuild.
            paths.write_atomic(token_file, b"")
            _write(folder, table, changed, known)
            paths.write_atomic(os.path.join(folder, _STAMPS_FILE), json.dumps(stamps).encode())
        paths.write_atomic(token_file, _token(table).encode())


class _Snapshot:
    """The index as it was when it was opened. Later commits do not change it."""

    def __init__(self, folder: str) -> None:
        # With memory maps, Whoosh copies each file that it opens.
        storage = FileStorage(folder, supports_mmap=False)
        self.reader = storage.open_index().reader()
        self._places = frozenset(place.decode() for place in self.reader.lexicon("place"))
        self._postings = PostingsReader(self.reader, self._places)

    def _among(self, allowed: Places) -> frozenset[str]:
        if allowed is None:
            return self._places - {REFERENCE}
        return self._places.intersection(allowed)

    def lookup(self, terms: Collection[str], allowed: Places, by_query: bool) -> Matches:
        places = self._among(allowed)
        if not by_query:
            return self._postings.lookup(terms, places)
        from memkb.index.whoosh_query import QueryMatches

        return QueryMatches(self.reader, terms, places)


class WhooshIndex:
    """A `TextIndex` in a base's cache. It catches up and repairs itself when it is first used."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._folder = os.path.join(table.base.cache, _FOLDER)
        self._snapshot: _Snapshot | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def _open(self, afresh: bool = False) -> _Snapshot:
        """The latest state of the index, after catching up."""
        if afresh or not is_current(self._table):
            _catch_up(self._folder, self._table, afresh)
        self._snapshot = _Snapshot(self._folder)
        return self._snapshot

    def _note(self, error: Exception) -> None:
        journal.note(
            "problems", where=self._folder, problem=f"rebuilt after: {error!r}", mended=True
        )

    def update(self, afresh: bool = False) -> None:
        if afresh:
            _catch_up(self._folder, self._table, afresh=True)
        # A lookup catches up, and repairs what it cannot read.
        self.lookup((), None)

    def lookup(self, terms: Collection[str], allowed: Places, by_query: bool = False) -> Matches:
        # A damaged segment can fail in any way, so every exception leads to the next remedy.
        try:
            return (self._snapshot or self._open()).lookup(terms, allowed, by_query)
        except Exception:
            self._snapshot = None
        try:
            # A read fails for a moment while another process commits. This waits for its lock.
            _catch_up(self._folder, self._table, afresh=False)
            return self._open().lookup(terms, allowed, by_query)
        except Exception as error:
            self._note(error)
        try:
            return self._open(afresh=True).lookup(terms, allowed, by_query)
        except Exception as error:
            self._note(error)
        # The cache cannot be written, so the index is made in a temporary folder.
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = os.path.join(self._scratch.name, _FOLDER)
        return self._open(afresh=True).lookup(terms, allowed, by_query)

    def similarities(self, text: str, allowed: Places, most: int) -> dict[str, float]:
        from memkb.index import vectors

        return vectors.similarities(self._table, text, allowed, most)

    def _stored(self, document: int, name: str) -> str:
        assert self._snapshot, "documents come from a lookup, which opens the index"
        return str(self._snapshot.reader.stored_fields(document)[name])

    def key(self, document: int) -> str:
        return self._stored(document, "key")

    def text(self, document: int) -> str:
        return self._stored(document, "text")

    def close(self) -> None:
        if self._snapshot:
            self._snapshot.reader.close()
