"""The Whoosh index over a table's lessons and reference sections."""

import functools
import json
import os
import shutil
import tempfile
import warnings
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from memkb.env import journal, paths
from memkb.index import analyzer, operands
from memkb.lesson.model import Lesson
from memkb.store.table import Table
from memkb.util import markdown

with warnings.catch_warnings():  # see `analyzer`
    warnings.simplefilter("ignore")
    import whoosh.codec.whoosh3
    import whoosh.index
    from whoosh import analysis, fields

REFERENCE = "reference:"  # the place of every reference section
# BM25F: each field's weight, its usual length in terms, and how far length counts against it.
# Fixed lengths keep a lesson's score independent of deleted files and of other projects.
FIELDS = {
    "title": (5.0, 12, 0.3),
    "tags": (3.5, 10, 0.3),
    "error": (1.5, 60, 0.5),
    "body": (1.0, 500, 0.85),
    "commands": (0.01, 20, 0.5),  # as typed: enough for a search to list, too little to rank
}
MAX_CHARS = 60_000  # of one field
VERSION = "3"  # raise it when the same lesson gives other terms


@dataclass
class Matches:
    """For each term, its weighted frequency in each document that holds it."""

    total: int = 0  # documents that could have matched
    frequency: dict[str, dict[Any, float]] = field(default_factory=dict)


class Terms(analysis.Tokenizer):  # type: ignore[misc]
    def __call__(self, value: str, positions: bool = False, **kwargs: Any) -> Iterator[Any]:
        token = analysis.Token(positions, **kwargs)
        token.boost = 1.0
        for token.text in analyzer.terms(value[:MAX_CHARS]):
            yield token


def lesson_fields(lesson: Lesson) -> dict[str, str]:
    """The texts that a lesson is ranked by."""
    lesson = operands.left_out(lesson)
    front, body = markdown.split_front(lesson.text)
    meta = (
        markdown.parse(lesson.text)[0]
        if "symptom" in front or "problem" in front or "summary" in front
        else {}
    )
    signs = [str(meta.get(key, "")) for key in ("symptoms", "symptom", "problem", "summary")]
    return {
        "title": lesson.title,
        "tags": " ".join([*lesson.tags, lesson.tool, lesson.category, *lesson.applies_when]),
        "error": "\n".join([*signs, lesson.failed, lesson.error]),
        "body": "\n".join(
            [lesson.tip if lesson.tip not in body else "", body.partition("\n## Source\n")[0]]
        ),
    }


def documents(table: Table, path: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The key, the place and the fields of each searchable part of a file."""
    if path.startswith("reference/"):
        for number, (title, text) in enumerate(table.sections(path)):
            yield f"{path}#{number}", REFERENCE, {"title": title, "body": text}
    elif path.startswith("lessons/") and (lesson := table.at(path)):
        typed = {"commands": f"{lesson.failed}\n{lesson.worked}"}
        yield path, lesson.place, lesson_fields(lesson) | typed


def is_current(table: Table) -> bool:
    return (
        paths.read_text(os.path.join(table.base.cache, "whoosh", "token")) == VERSION + table.token
    )


class _Snapshot:
    """The index as it was when opened. It never changes, so a server need read nothing twice."""

    def __init__(self, folder: str) -> None:
        self.reader: Any = whoosh.index.open_dir(folder).reader()
        self._segments = self.reader.leaf_readers() if self.reader.doc_count() else []
        self._scales: dict[str, dict[int, float]] = {name: {} for name in FIELDS}
        self._visible = functools.lru_cache(16)(self._read_visible)
        self._weights = functools.lru_cache(4096)(self._read_weights)

    def _read_visible(self, allowed: frozenset[str] | None) -> set[int]:
        return {
            offset + number
            for reader, offset in self._segments
            for place in map(bytes.decode, list(reader.lexicon("place")))
            if (place != REFERENCE if allowed is None else place in allowed)
            for number in reader.postings("place", place).all_ids()
        }

    def _read_weights(
        self, term: str, allowed: frozenset[str] | None
    ) -> tuple[Sequence[int], Sequence[float]]:
        """The documents that hold a term, and its frequency in each, weighted by field and length."""
        weights: dict[int, float] = defaultdict(float)
        visible = self._visible(allowed)
        for reader, offset in self._segments if visible else ():
            for name, (boost, usual, slope) in FIELDS.items():
                if (name, term) not in reader:
                    continue
                postings, scale = reader.postings(name, term), self._scales[name]
                while postings.is_active():
                    if (number := offset + postings.id()) in visible:
                        if number not in scale:
                            length = reader.doc_field_length(number - offset, name)
                            scale[number] = boost / (1 - slope + slope * length / usual)
                        weights[number] += postings.weight() * scale[number]
                    postings.next()
        return array("I", weights), array("d", weights.values())

    def lookup(self, terms: Collection[str], allowed: Collection[str] | None) -> Matches:
        found, within = Matches(), None if allowed is None else frozenset(allowed)
        found.total = len(self._visible(within))
        weights = {term: dict(zip(*self._weights(term, within), strict=True)) for term in terms}
        found.frequency = {term: each for term, each in weights.items() if each}
        return found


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
            if paths.read_text(token) == VERSION + self._table.token and not afresh:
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
                texts = {name: fields.TEXT(analyzer=Terms(), phrase=False) for name in FIELDS}
                whoosh.index.create_in(
                    self._folder,
                    fields.Schema(key=fields.STORED, path=fields.ID, place=fields.ID, **texts),
                )
            if changed:
                paths.write_atomic(token, b"")  # a crash from here on means a rebuild
                with whoosh.index.open_dir(self._folder).writer(limitmb=256) as writer:
                    with writer.searcher() as searcher:
                        for path in filter(known.__contains__, changed):
                            writer.delete_by_term("path", path, searcher)
                    for path in changed:
                        for key, place, texts in documents(self._table, path):
                            writer.add_document(key=key, path=path, place=place, **texts)
                paths.write_atomic(listing, json.dumps(stamps).encode())
            paths.write_atomic(token, (VERSION + self._table.token).encode())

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

    def close(self) -> None:
        if self._snapshot:
            self._snapshot.reader.close()
