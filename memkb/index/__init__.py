"""Projections of a base's files. Each can be thrown away and made again."""

import os
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from memkb.env import config
from memkb.errors import MemkbError
from memkb.store.base import Base
from memkb.util.types import Json

if TYPE_CHECKING:
    from memkb.index.ranking import TextIndex
    from memkb.store.table import Table


def open_text(table: "Table") -> "TextIndex":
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


def refresh(
    base: Base, progress: Callable[[int, int], None] | None = None, afresh: bool = False
) -> Json:
    """Bring every index in step with the files."""
    from memkb.index import vectors
    from memkb.store import table

    current = table.Table(base)
    words = open_text(current)
    words.update(afresh)
    words.close()
    if semantic := vectors.is_ready():
        vectors.update(current, progress=progress)
    return {
        "path": base.root,
        "lessons": len(current.ids()),
        "semantic": semantic,
        "warnings": current.warnings(),
    }


def rebuild(base: Base, progress: Callable[[int, int], None] | None = None) -> Json:
    for entry in os.scandir(base.cache) if os.path.isdir(base.cache) else ():
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        elif not entry.name.endswith(".lock"):
            os.unlink(entry)
    return refresh(base, progress, afresh=True)
