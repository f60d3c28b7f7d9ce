"""Projections of a base's files. Each can be thrown away and made again."""

import os
import shutil
from collections.abc import Callable

from memkb.model import Json
from memkb.store.base import Base


def refresh(base: Base, progress: Callable[[int, int], None] | None = None) -> Json:
    """Bring every index in step with the files."""
    from memkb.index import fulltext, table, vectors

    current = table.Table(base)
    words = fulltext.WhooshIndex(current)
    words.lookup((), None)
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
    return refresh(base, progress)
