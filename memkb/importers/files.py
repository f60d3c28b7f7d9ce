"""Read a notes file, for an import and again to show the source of its lessons."""

from pathlib import Path

from memkb.errors import FormatError
from memkb.util.encoding import MAX_NOTE_BYTES, SavedText, with_line_feeds
from memkb.util.redact import redact

NOTES = "notes"  # stands in the evidence of a note where a transcript's client would
_CHARS_FOR_A_NUL = 100  # with more NULs than that, a file is binary


def read(path: Path) -> SavedText:
    with path.open("rb") as file:
        # One byte more than the limit is enough for the file to be refused.
        saved = with_line_feeds(file.read(MAX_NOTE_BYTES + 1), is_foreign=True)
    if saved.text.count("\0") > len(saved.text) // _CHARS_FOR_A_NUL:
        raise FormatError("it is not a text file")
    return saved


def source_lines(path: Path, lines: tuple[int, int]) -> list[str]:
    """Some lines of a notes file, redacted. None of them, if it can no longer be read as text."""
    first, last = lines
    try:
        text = read(path).text
    except FormatError:
        return []
    return [redact(line) for line in text.split("\n")[first - 1 : last]]
