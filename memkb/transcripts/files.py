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


def open_plain(path: Path) -> IO[bytes]:
    """The file unpacked, and as UTF-8. JSON is always Unicode, and its first bytes say which form."""
    file: IO[bytes] = path.open("rb", buffering=MIB)
    if path.suffix.lower() == PACKED:
        with file as packed:
            file = _scratch_copy(_unpacked(packed))
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    if encoding.startswith("utf-8"):
        return file
    with file:
        texts = codecs.iterdecode(iter(lambda: file.read(MIB), b""), encoding, "replace")
        return _scratch_copy(text.encode() for text in texts)


def lines_of(file: IO[bytes]) -> Iterator[bytes | None]:
    """Each line, or None for one past the limit, which is never held whole."""
    while line := file.readline(_USUAL_LINE):
        if len(line) == _USUAL_LINE and not line.endswith(b"\n"):
            start = file.tell() - len(line)
            while (line := file.readline(MIB)) and not line.endswith(b"\n"):
                pass
            if (size := file.tell() - start) > MAX_BYTES:
                yield None
                continue
            file.seek(start)
            line = file.read(size)
        yield line
