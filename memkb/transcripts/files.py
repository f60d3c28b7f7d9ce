"""Open a transcript however it was stored, and read its lines within limits."""

import codecs
import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from memkb.errors import FormatError
from memkb.transcripts.discover import PACKED
from memkb.util.text import MIB

MAX_BYTES = 256 * MIB  # of a line, or of a transcript that is one document
_MAX_UNPACKED = 4096 * MIB
_USUAL_LINE = 16 * MIB


def _scratch_copy(blocks: Iterable[bytes]) -> IO[bytes]:
    """A temporary file, as the readers seek and a stream cannot."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    copy.writelines(blocks)
    copy.seek(0)
    return copy


def _unpacked(file: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        while block := reader.read(MIB):
            if reader.tell() > _MAX_UNPACKED:
                raise FormatError("unpacked, it is larger than the limit of 4 GiB")
            yield block
    except zstandard.ZstdError as error:
        raise FormatError(f"it cannot be unpacked ({error}); restore it from a copy") from None


def _as_utf8(file: IO[bytes], encoding: str) -> Iterator[bytes]:
    blocks = iter(lambda: file.read(MIB), b"")
    for text in codecs.iterdecode(blocks, encoding, "replace"):
        yield text.encode()


def open_plain(path: Path) -> IO[bytes]:
    """A transcript's file, unpacked and in UTF-8."""
    file: IO[bytes] = path.open("rb", buffering=MIB)
    if path.suffix.lower() == PACKED:
        with file as packed:
            file = _scratch_copy(_unpacked(packed))
    # JSON is always Unicode, and its first four bytes say in which form.
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    if encoding.startswith("utf-8"):
        return file
    with file:
        return _scratch_copy(_as_utf8(file, encoding))


def _long_line(file: IO[bytes], start: int) -> bytes | None:
    """The line that is being read, or None if it is too long. It is measured before it is held."""
    while part := file.readline(MIB):
        if part.endswith(b"\n"):
            break
    size = file.tell() - start
    if size > MAX_BYTES:
        return None
    file.seek(start)
    return file.read(size)


def lines_of(file: IO[bytes]) -> Iterator[bytes | None]:
    """Each line, or None for one past the limit."""
    while line := file.readline(_USUAL_LINE):
        if len(line) < _USUAL_LINE or line.endswith(b"\n"):
            yield line
        else:
            yield _long_line(file, start=file.tell() - len(line))
