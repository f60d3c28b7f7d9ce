"""Tell a transcript's format from its content."""

import codecs
import itertools
import json
import os
from typing import IO, NamedTuple

from memkb.errors import FormatError, TooDeepError
from memkb.transcripts.adapter import Adapter
from memkb.transcripts.files import MAX_BYTES, lines_of
from memkb.transcripts.registry import adapter_for
from memkb.util import jsonio
from memkb.util.types import Json

_LINES_TRIED = 200  # a transcript may open with rows that no adapter knows
_DOCUMENT_KEYS = ("messages", "steps", "trajectory")  # a record with one holds a whole session
_UNKNOWN = "it is no transcript in a format that memkb knows (see the manual's Learning page)"


class Format(NamedTuple):
    adapter: type[Adapter]
    document: Json | None = None  # None for JSONL
    source: bytes = b""  # the document's text, if that takes several lines


def _of_line(line: bytes) -> Format | None:
    if not line.startswith(b"{"):
        return None
    try:
        record = jsonio.loads_shallow(line)
    except FormatError:
        return None
    adapter = adapter_for(record)
    if not adapter:
        return None
    if record.keys().isdisjoint(_DOCUMENT_KEYS):
        return Format(adapter)
    return Format(adapter, record)


def _opens_with_whole_value(data: bytes) -> bool:
    try:
        json.JSONDecoder(strict=False).raw_decode(data.decode("utf-8", "replace").lstrip())
    except ValueError:
        return False
    return True


def _of_whole_file(file: IO[bytes]) -> Format:
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise FormatError("it is larger than the limit of 256 MiB for a single document")
    file.seek(0)
    data = file.read().removeprefix(codecs.BOM_UTF8)
    try:
        record = jsonio.loads_shallow(data)
    except FormatError as error:
        # If a whole value has more after it, this is JSONL of some other kind, and nothing is broken.
        if not isinstance(error, TooDeepError) and _opens_with_whole_value(data):
            raise FormatError(_UNKNOWN) from None
        raise FormatError(f"{error}, line {error.line}") from None
    adapter = adapter_for(record)
    if not adapter:
        raise FormatError(_UNKNOWN)
    return Format(adapter, record, data)


def format_of(file: IO[bytes]) -> Format:
    """The format of a file that has just been opened. Raises FormatError if it is no transcript."""
    first_byte = b""
    for line in itertools.islice(lines_of(file), _LINES_TRIED):
        if line is None:
            raise FormatError("one of its lines is larger than the limit of 256 MiB")
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        first_byte = first_byte or line[:1]
        if found := _of_line(line):
            return found
    if not first_byte:
        raise FormatError("it is empty")
    if first_byte != b"{":
        raise FormatError(_UNKNOWN)
    return _of_whole_file(file)
