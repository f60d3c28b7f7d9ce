"""Turn the bytes of a file that a person has saved into text."""

from typing import NamedTuple

from memkb.errors import FormatError
from memkb.util.text import MIB

MAX_NOTE_BYTES = 10 * MIB
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
# With no sample to judge by, there can be only one legacy encoding. Latin-1 takes what that refuses.
_OWN_ENCODINGS = [*_USUAL_ENCODINGS, "latin_1"]
_FOREIGN_ENCODINGS = [
    *_USUAL_ENCODINGS,
    "utf_16_le",
    "utf_16_be",
    "cp932",
    "gb18030",
    "euc_kr",
    "cp950",
]
_MOST_NULS = 0.25  # of a text's characters
_SAMPLE_CHARS = 1 << 16


class SavedText(NamedTuple):
    """A file's text, with what it takes to write it back as it was saved."""

    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """Any other encoding is a guess, which may be wrong."""
        return self.encoding.startswith("utf_")


def as_saved(data: bytes, is_foreign: bool = False) -> SavedText:
    """The one place that tells the encoding of a file.

    With no sample of the text to judge by, valid UTF-8 is always read as UTF-8, which a base's own
    files need. A foreign file, such as someone's notes, is judged by how its text looks, as only
    that tells more encodings apart.
    """
    from charset_normalizer import from_bytes

    best = from_bytes(
        data,
        steps=1,
        chunk_size=_SAMPLE_CHARS if is_foreign else 0,
        cp_isolation=_FOREIGN_ENCODINGS if is_foreign else _OWN_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise FormatError("it is not text in an encoding that memkb knows; save it as UTF-8")
    if best.encoding == "utf_8" and best.bom:
        return SavedText(str(best), "utf_8_sig")
    # What is added to such a file later may need more than ASCII.
    if best.encoding == "ascii":
        return SavedText(str(best), "utf_8")
    return SavedText(str(best), best.encoding)


def with_line_feeds(data: bytes, is_foreign: bool = False) -> SavedText:
    """A file of limited size, with each of its line endings as a line feed."""
    if len(data) > MAX_NOTE_BYTES:
        raise FormatError("it is larger than the limit of 10 MiB; split it")
    text, encoding = as_saved(data, is_foreign)
    if text.count("\0") > len(text) * _MOST_NULS:
        raise FormatError(
            "it is not a text file, or is UTF-16 with no byte order mark; save it as UTF-8"
        )
    return SavedText(text.replace("\r\n", "\n").replace("\r", "\n"), encoding)


def decode(data: bytes, is_foreign: bool = False) -> str:
    """The text of a lesson, a note or a settings file, with any line ending."""
    return with_line_feeds(data, is_foreign).text
