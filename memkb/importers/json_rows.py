"""Find the rows of a JSON or JSONL file, each with the lines on which it stands."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memkb.errors import FormatError
from memkb.util import jsonio

_LIST_KEYS = ("records", "lessons", "artifacts")  # under which an object may hold the rows
_OBJECT_ON_ONE_LINE = re.compile(r"\s*\{.*\}[ \t]*\n")
_NEXT_VALUE = re.compile(r"[^\s,]")
_STORE_VERSION = 1


class JsonRow(NamedTuple):
    value: Any
    span: tuple[int, int]  # its first line and its last


def _of_array(text: str, values: list[Any], search_from: int) -> Iterator[JsonRow]:
    """The rows of the first array after an offset, whose `values` have been parsed already."""
    decoder = json.JSONDecoder(strict=False)
    end = text.index("[", search_from) + 1
    line = 1
    counted = 0
    for value in values:
        opening = _NEXT_VALUE.search(text, end)
        start = opening.start() if opening else end
        _, end = decoder.raw_decode(text, start)
        line += text.count("\n", counted, start)
        counted = start
        yield JsonRow(value, (line, line + text.count("\n", start, end)))


def _of_document(text: str, document: Any) -> list[JsonRow]:
    if isinstance(document, list):
        return list(_of_array(text, document, 0))
    if isinstance(document, dict):
        version = document.get("version", _STORE_VERSION)
        if "records" in document and version != _STORE_VERSION:
            raise FormatError(
                f"it is a memory store of version {version}, and memkb reads version {_STORE_VERSION}"
            )
        for key in _LIST_KEYS:
            if isinstance(document.get(key), list):
                return list(_of_array(text, document[key], text.find(f'"{key}"')))
    return [JsonRow(document, (1, text.rstrip().count("\n") + 1))]


def _of_lines(text: str, warnings: list[tuple[int, str]]) -> list[JsonRow]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            rows.append(JsonRow(jsonio.loads_shallow(line.encode()), (number, number)))
        except FormatError as error:
            warnings.append((number, str(error)))
    return rows


def rows_in(text: str, warnings: list[tuple[int, str]]) -> list[JsonRow]:
    """The rows of a file. A broken line of JSONL adds a warning, and a broken document raises."""
    try:
        document = jsonio.loads_shallow(text.encode())
    except FormatError as error:
        if _OBJECT_ON_ONE_LINE.match(text):
            return _of_lines(text, warnings)
        raise FormatError(f"{error}, line {error.line}") from None
    return _of_document(text, document)
