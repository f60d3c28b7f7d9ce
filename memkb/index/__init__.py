"""The indexes of a base's files. Each can be thrown away and made again."""

from __future__ import annotations

import os
import shutil
from typing import TYPE_CHECKING

from memkb.env import config
from memkb.errors import MemkbError

if TYPE_CHECKING:
    from memkb.index.protocol import Progress, TextIndex
    from memkb.results.recall import IndexedBase
    from memkb.store.base import Base
    from memkb.store.table import Table


def open_text(table: Table) -> TextIndex:
    """The ranked index over a table: Whoosh, unless the user has named a database."""
    if not config.user_setting("database", "url"):
        from memkb.index.whoosh import WhooshIndex

        return WhooshIndex(table)
    try:
        from memkb.index.postgres import PostgresIndex
    except ImportError as error:
        raise MemkbError(
            f"A database needs the `postgres` extra ({error}). Install memkb again with [postgres]."
        ) from None
    return PostgresIndex(table)


def refresh(base: Base, progress: Progress | None = None, afresh: bool = False) -> IndexedBase:
    """Bring every index in step with the files."""
    from memkb.index import vectors
    from memkb.store.table import Table

    table = Table(base)
    text_index = open_text(table)
    text_index.update(afresh)
    text_index.close()
    is_semantic = vectors.is_ready()
    if is_semantic:
        vectors.update(table, progress=progress)
    return {
        "path": base.root,
        "lessons": len(table.ids()),
        "semantic": is_semantic,
        "warnings": table.warnings(),
    }


def _empty(cache: str) -> None:
    if not os.path.isdir(cache):
        return
    for entry in os.scandir(cache):
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        # A lock's file stays, as another process may hold it.
        elif not entry.name.endswith(".lock"):
            os.unlink(entry)


def rebuild(base: Base, progress: Progress | None = None) -> IndexedBase:
    """Throw every index away, and make it again from the files."""
    _empty(base.cache)
    # A database's index does not lie in the cache, so it has to be told to start afresh.
    return refresh(base, progress, afresh=True)
