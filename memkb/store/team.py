"""The files in team/, which tell the team what else only one clone knows.

Each is named after its content and never edited, so no two requests or branches can conflict.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import TypeVar

from memkb.errors import FormatError
from memkb.store.files import Files
from memkb.util import jsonio
from memkb.util.types import Json

COUNTS, REQUEST = "counts", "request"
Value = TypeVar("Value")


def file(kind: str, lessons: dict[str, Json], **head: str) -> dict[str, bytes]:
    """Its path and content, with a line for each lesson. Nothing if there is none."""
    if not lessons:
        return {}
    start = "".join(f'"{key}": {json.dumps(value)}, ' for key, value in head.items())
    lines = ",\n".join(f"{json.dumps(i)}: {json.dumps(lessons[i])}" for i in sorted(lessons))
    data = f'{{{start}"lessons": {{\n{lines}\n}}}}\n'.encode()
    return {f"team/{kind}-{hashlib.sha256(data).hexdigest()[:12]}.json": data}


def is_of(kind: str, path: str) -> bool:
    return path.startswith(f"team/{kind}-") and path.endswith(".json")


def parse(data: bytes | OSError) -> Json:
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    found = jsonio.loads_shallow(data)
    lessons = found.get("lessons") if isinstance(found, dict) else None
    if not isinstance(lessons, dict) or not all(isinstance(v, dict) for v in lessons.values()):
        raise FormatError("it has no `lessons`")
    return dict(found)


def read(files: Files, kind: str) -> Iterator[Json]:
    """A damaged file is passed over, and `check` names it."""
    paths = sorted(path for path in files.stamps("team") if is_of(kind, path))
    for data in files.read(paths).values():
        try:
            yield parse(data)
        except FormatError:
            continue


def field(row: Json, key: str, empty: Value) -> Value:
    """Anyone can have edited a file, so a value of the wrong type counts as none."""
    value = row.get(key)
    return value if isinstance(value, type(empty)) else empty
