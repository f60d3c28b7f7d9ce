"""The `postgres` extra: full-text search and pgvector behind the same interface as Whoosh."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from memkb.env import config, project
from memkb.errors import MemkbError
from memkb.index import documents, vectors
from memkb.index.documents import REFERENCE, VERSION, Postings
from memkb.index.protocol import Places
from memkb.store.base import Base
from memkb.store.table import Table
from memkb.util.redact import redact

_SCHEMA = """
create extension if not exists vector;
create table if not exists memkb_state (key text primary key, value text);
create table if not exists memkb_documents (
  base text, key text, path text, stamp text, place text,
  words tsvector, weights jsonb, embedding vector, primary key (base, key));
create index if not exists memkb_words on memkb_documents using gin (words);
create index if not exists memkb_places on memkb_documents (base, place);
"""
_HAS_SCHEMA = "select 1 where to_regclass('memkb_places') is not null"
_HAS_DOCUMENTS = "select 1 from memkb_documents where base = %s limit 1"
_STAMPS = "select path, stamp from memkb_documents where base = %s"
_DELETE = "delete from memkb_documents where base = %s and path = any(%s)"
_INSERT = """
insert into memkb_documents
values (%s, %s, %s, %s, %s, array_to_tsvector(%s::text[]), %s, %s::vector)
"""
_IN_SCOPE = "base = %(base)s and (place = any(%(allowed)s) or %(every)s and place != %(reference)s)"
_COUNT = f"select count(*) from memkb_documents where {_IN_SCOPE}"
_POSTINGS = f"""
select term, key, (weights ->> term)::float from memkb_documents, unnest(%(terms)s::text[]) term
where {_IN_SCOPE} and words @@ %(any_term)s::tsquery and weights ? term
"""
_NEAREST = f"""
select path, 1 - (embedding <=> %(vector)s::vector) from memkb_documents
where {_IN_SCOPE} and embedding is not null order by 2 desc limit 2000
"""
_CONNECT_SECONDS = 5


class _Row(NamedTuple):
    """A row of `memkb_documents`, in the order of its columns."""

    base: str
    key: str
    path: str
    stamp: str
    place: str
    words: list[str]
    weights: Jsonb
    embedding: str | None


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn the database's errors into ones that say what to check, and show no password."""
    try:
        yield
    except psycopg.Error as error:
        first_line = redact(str(error).strip().partition("\n")[0])
        raise MemkbError(
            f"PostgreSQL failed: {first_line}. "
            "Check MEMKB_DATABASE_URL, and that pgvector is installed."
        ) from None


def connect() -> psycopg.Connection[Any]:
    url = config.user_setting("database", "url")
    return psycopg.connect(url, autocommit=True, connect_timeout=_CONNECT_SECONDS)


def prepare(db: psycopg.Connection[Any]) -> None:
    """Make the tables. Call this in a transaction: it keeps other replicas out until that ends."""
    db.execute("select pg_advisory_xact_lock(hashtext('memkb'))")
    if not db.execute(_HAS_SCHEMA).fetchall():
        db.execute(_SCHEMA)


def _name_of(base: Base) -> str:
    """What a base's rows are filed under."""
    # With review by pull request every clone has the same approved files, so they share rows.
    if base.remote and base.settings.review == "pr":
        return f"{project.project_key(base.root)}/{base.prefix}"
    return base.root


def _quoted(term: str) -> str:
    """A term as a `tsquery` takes it literally."""
    escaped = term.replace("\\", "\\\\").replace("'", "''")
    return f"'{escaped}'"


class PostgresIndex:
    """A `TextIndex` in the user's database. It catches up when it is first used."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._name = _name_of(table.base)
        self._db: psycopg.Connection[Any] | None = None
        self._has_caught_up = False

    def _open(self) -> psycopg.Connection[Any]:
        if self._db is None or self._db.closed:
            self._db = connect()
        return self._db

    def _stamps(self) -> dict[str, str]:
        """Each file's stamp, with all else that decides what its rows hold."""
        model = vectors.model_folder()[-8:] if vectors.is_ready() else ""
        made_by = f"{VERSION} {self._table.base.settings.project} {model}"
        return {path: f"{stamp} {made_by}" for path, stamp in self._table.stamps().items()}

    def _rows(self, path: str, stamp: str, vector: bytes | None) -> Iterator[_Row]:
        for entry in documents.entries(self._table, path):
            weights = documents.weights(entry.fields)
            yield _Row(
                base=self._name,
                key=entry.key,
                path=path,
                stamp=stamp,
                place=entry.place,
                words=list(weights),
                weights=Jsonb(weights),
                embedding=vectors.as_text(vector) if vector else None,
            )

    def _insert(self, db: psycopg.Connection[Any], stamps: dict[str, str]) -> None:
        embedded = {}
        if stamps and vectors.is_ready():
            embedded = vectors.update(self._table)

        def rows() -> Iterator[_Row]:
            for path in sorted(stamps):
                yield from self._rows(path, stamps[path], embedded.get(path))

        db.cursor().executemany(_INSERT, rows())

    def update(self, afresh: bool = False) -> None:
        stamps = self._stamps()
        with explained():
            db = self._open()
            with db.transaction():
                prepare(db)
                known = dict(db.execute(_STAMPS, [self._name]).fetchall())
                stale = [path for path in known if afresh or known[path] != stamps.get(path)]
                db.execute(_DELETE, [self._name, stale])
                kept = known.keys() - stale
                self._insert(db, {path: stamps[path] for path in stamps.keys() - kept})
        self._has_caught_up = True

    def _select(self, query: str, allowed: Places, **values: object) -> list[Any]:
        values |= {
            "base": self._name,
            # PostgreSQL's text cannot hold a NUL.
            "allowed": [place.replace("\0", "") for place in allowed or ()],
            "every": allowed is None,
            "reference": REFERENCE,
        }
        with explained():
            if self._has_caught_up:
                # The database may have been restarted or emptied since.
                with contextlib.suppress(psycopg.OperationalError, psycopg.errors.UndefinedTable):
                    if self._open().execute(_HAS_DOCUMENTS, [self._name]).fetchall():
                        return self._open().execute(query, values).fetchall()
            self.update()
            return self._open().execute(query, values).fetchall()

    def lookup(self, terms: Collection[str], allowed: Places, by_query: bool = False) -> Postings:
        """PostgreSQL's own ranking is not BM25F, so its postings are read whatever `by_query` says."""
        [(total,)] = self._select(_COUNT, allowed)
        frequencies: dict[str, dict[str, float]] = {term: {} for term in terms}
        if terms:
            any_term = " | ".join(map(_quoted, terms))
            rows = self._select(_POSTINGS, allowed, terms=list(terms), any_term=any_term)
            for term, key, frequency in sorted(rows):
                frequencies[term][key] = frequency
        postings = Postings(total)
        for term, by_key in frequencies.items():
            postings.add(term, list(by_key), documents.strengths(by_key.values()))
        return postings

    def similarities(self, text: str, allowed: Places, most: int) -> dict[str, float]:
        vector = vectors.as_text(vectors.embed(text))
        return dict(self._select(_NEAREST, allowed, vector=vector))

    def key(self, document: str) -> str:
        return document

    def text(self, document: str) -> str:
        entries = documents.entries(self._table, document)
        return "".join(documents.ranked_text(entry.fields) for entry in entries)

    def close(self) -> None:
        if self._db:
            self._db.close()
