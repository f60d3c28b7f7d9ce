"""The files in team/, which tell the team what else only one clone knows.

Each is named after its content and never edited, so no two requests or branches can conflict.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Literal, TypeVar

from memkb.errors import FormatError
from memkb.store.files import Files
from memkb.util import jsonio
from memkb.util.types import Json

Kind = Literal["counts", "request"]
COUNTS: Kind = "counts"
REQUEST: Kind = "request"
_HASH_CHARS = 12
Value = TypeVar("Value")


def file(kind: Kind, lessons: Mapping[str, object], **head: str) -> dict[str, bytes]:
    """The path and content of a file about some lessons, by their ids. Nothing if there are none."""
    if not lessons:
        return {}
    # No option of `json.dumps` gives each lesson a line of its own, and no more than one.
    start = "".join(f'"{key}": {json.dumps(value)}, ' for key, value in head.items())
    lines = [f"{json.dumps(name)}: {json.dumps(lessons[name])}" for name in sorted(lessons)]
    text = "{" + start + '"lessons": {\n' + ",\n".join(lines) + "\n}}\n"
    digest = hashlib.sha256(text.encode()).hexdigest()[:_HASH_CHARS]
    return {f"team/{kind}-{digest}.json": text.encode()}


def is_of(kind: Kind, path: str) -> bool:
    return path.startswith(f"team/{kind}-") and path.endswith(".json")


def parse(data: bytes | OSError) -> Json:
    """A file's content. Only `lessons` is checked, so read anything else with `field`."""
    if isinstance(data, OSError):
        raise FormatError(f"it cannot be read: {data.strerror}")
    content = jsonio.loads_shallow(data)
    match content:
        case {"lessons": dict(lessons)} if all(isinstance(row, dict) for row in lessons.values()):
            return dict(content)
    raise FormatError("it has no `lessons`")


def read(files: Files, kind: Kind) -> Iterator[Json]:
    """The content of each file of a kind. A damaged one is left for `check` to name."""
    paths = sorted(path for path in files.stamps("team") if is_of(kind, path))
    for data in files.read(paths).values():
        try:
            yield parse(data)
        except FormatError:
            continue


def field(row: Json, key: str, empty: Value) -> Value:
    """A row's value, or `empty` if it is missing or of another type. Anyone can edit a file."""
    value = row.get(key)
    if isinstance(value, type(empty)):
        return value
    return empty
