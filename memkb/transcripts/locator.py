"""Find the line on which a value stands in a JSON document, as the parser does not tell."""

import re

_QUOTED_KEY = re.compile(r'"\w+"')
# Every writer of JSON leaves these characters as they are. Any other may be escaped.
_VERBATIM = re.compile(r"[ !#-%(-.0-;=?-\[\]-~]+")
_OPENING_CHARS = 80


def _needle(text: str) -> bytes:
    """A part of a text that looks the same in the document."""
    if _QUOTED_KEY.fullmatch(text):
        return text.encode()
    runs: list[str] = _VERBATIM.findall(text[:_OPENING_CHARS])
    return max(runs, key=len, default="").encode()


class Locator:
    """It moves forward only, so values must be asked for in the document's order."""

    def __init__(self, source: bytes) -> None:
        # A document on one line needs no search.
        has_several_lines = b"\n" in source[: -len(b"\r\n")]
        self._source = source if has_several_lines else b""
        self._offset = 0
        self._line = 1

    def __call__(self, text: str) -> int:
        """The next line that holds a text or a quoted key. If none does, the last one found."""
        needle = _needle(text)
        found = self._source.find(needle, self._offset)
        if needle and found >= 0:
            self._line += self._source.count(b"\n", self._offset, found)
            self._offset = found + 1
        return self._line
