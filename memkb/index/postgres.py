"""The `postgres` extra: full-text search and pgvector behind the same interface as Whoosh."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from memkb.env import config, project
from memkb.errors import MemkbError
from memkb.index import vectors
from memkb.index.documents import REFERENCE, VERSION, Matches, documents, ranked_text, weights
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
_WHERE = "base = %(base)s and (place = any(%(allowed)s) or %(every)s and place != %(reference)s)"


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        said = redact(str(error).strip().partition("\n")[0])
        raise MemkbError(
            f"PostgreSQL failed: {said}. Check MEMKB_DATABASE_URL, and that pgvector is installed."
        ) from None


def connect() -> psycopg.Connection[Any]:
    return psycopg.connect(
        config.user_setting("database", "url"), autocommit=True, connect_timeout=5
    )


def prepare(db: psycopg.Connection[Any]) -> None:
    """Call this in a transaction. It also keeps other replicas out until that ends."""
    db.execute("select pg_advisory_xact_lock(hashtext('memkb'))")
    if db.execute("select to_regclass('memkb_places') is null").fetchall()[0][0]:
        db.execute(_SCHEMA)


class PostgresIndex:
    def __init__(self, table: Table) -> None:
        self._table, base = table, table.base
        shared = base.remote and base.settings.review == "pr"  # every clone then has the same files
        self._base = f"{project.project_key(base.root)}/{base.prefix}" if shared else base.root
        self._db: psycopg.Connection[Any] | None = None
        self._current = False

    def _open(self) -> psycopg.Connection[Any]:
        if self._db is None or self._db.closed:
            self._db = connect()
        return self._db

    def update(self, afresh: bool = False) -> None:
        stamps, semantic = self._table.stamps(), vectors.is_ready()
        model = vectors.model_folder()[-8:] if semantic else ""
        suffix = f" {VERSION} {self._table.base.settings.project} {model}"
        with explained(), (db := self._open()).transaction():
            prepare(db)
            known = dict(
                db.execute(
                    "select path, stamp from memkb_documents where base = %s", [self._base]
                ).fetchall()
            )
            same = (
                set()
                if afresh
                else {path for path, stamp in stamps.items() if known.get(path) == stamp + suffix}
            )
            db.execute(
                "delete from memkb_documents where base = %s and path = any(%s)",
                [self._base, list(known.keys() - same)],
            )
            embedded = vectors.update(self._table) if semantic and stamps.keys() - same else {}
            rows = (
                (
                    self._base,
                    key,
                    path,
                    stamps[path] + suffix,
                    place,
                    list(terms),
                    Jsonb(terms),
                    vectors.as_text(embedded[path]) if path in embedded else None,
                )
                for path in sorted(stamps.keys() - same)
                for key, place, texts in documents(self._table, path)
                for terms in [weights(texts)]
            )
            db.cursor().executemany(
                "insert into memkb_documents values (%s, %s, %s, %s, "
                "%s, array_to_tsvector(%s::text[]), %s, %s::vector)",
                rows,
            )
        self._current = True

    def _select(self, query: str, allowed: Collection[str] | None, **values: object) -> list[Any]:
        values |= {
            "base": self._base,
            "allowed": [p.replace("\0", "") for p in allowed or ()],
            "every": allowed is None,
            "reference": REFERENCE,
        }
        with explained():
            if self._current:
                with contextlib.suppress(psycopg.OperationalError, psycopg.errors.UndefinedTable):
                    if (
                        self._open()
                        .execute(
                            "select 1 from memkb_documents where base = %s limit 1", [self._base]
                        )
                        .fetchall()
                    ):
                        return self._open().execute(query, values).fetchall()
            self.update()  # for the first time, or as the database has been restarted or emptied
            return self._open().execute(query, values).fetchall()

    def lookup(self, terms: Collection[str], allowed: Collection[str] | None) -> Matches:
        [(total,)] = self._select(f"select count(*) from memkb_documents where {_WHERE}", allowed)
        found = Matches(total, {})
        wanted = " | ".join(
            "'" + term.replace("\\", "\\\\").replace("'", "''") + "'" for term in terms
        )
        query = (
            "select term, key, (weights ->> term)::float from memkb_documents, unnest(%(terms)s::text[]) "
            f"term where {_WHERE} and words @@ %(wanted)s::tsquery and weights ? term"
        )
        for term, key, weight in (
            self._select(query, allowed, terms=list(terms), wanted=wanted) if terms else ()
        ):
            found.frequency.setdefault(term, {})[key] = weight
        return found

    def similarities(
        self, text: str, allowed: Collection[str] | None, most: int
    ) -> dict[str, float]:
        query = (
            "select path, 1 - (embedding <=> %(vector)s::vector) from memkb_documents "
            f"where {_WHERE} and embedding is not null order by 2 desc limit 2000"
        )
        return dict(self._select(query, allowed, vector=vectors.as_text(vectors.embed(text))))

    def key(self, document: str) -> str:
        return document

    def text(self, document: str) -> str:
        return "".join(ranked_text(texts) for _, _, texts in documents(self._table, document))

    def close(self) -> None:
        if self._db:
            self._db.close()
