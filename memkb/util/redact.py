"""Take secrets and home directories out of text before it is written or sent anywhere."""

import bisect
import itertools
import re
from collections.abc import Collection, Iterable, Sequence

from memkb.util.homes import without_homes
from memkb.util.secrets import secrets

_FEW_TEXTS = 8  # up to this, they are searched one by one
_GAP = "\n;\n"  # between texts that are searched together; it ends a line and a command
_MAX_KNOWN = 1000
_MIN_TELLING_CHARS = 6
_DIGEST_CHARS = 10


def _mask(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def fingerprint(value: str) -> str:
    """Enough to know a secret again by: its length, its first character and a short hash."""
    import hashlib

    digest = hashlib.sha256(b"memkb" + value.encode("utf-8", "replace")).hexdigest()
    return f"{len(value)} {ord(value[0])} {digest[:_DIGEST_CHARS]}"


def _lookalikes(text: str, fingerprints: Iterable[str]) -> set[str]:
    """Each stretch of a text with the length and the first character of some fingerprint."""
    outlines = set()
    for each in fingerprints:
        length, code_point, *_ = each.split()
        outlines.add((int(length), chr(int(code_point))))
    found = set()
    for size, first in outlines:
        # The rest is matched by looking ahead, as stretches may overlap.
        for rest in re.findall(rf"(?s){re.escape(first)}(?=(.{{{size - 1}}}))", text):
            found.add(first + rest)
    return found


def _is_telling(value: str) -> bool:
    """Whether a value is a secret wherever it recurs. A plain word was one only where it stood."""
    is_plain_word = value.isalpha() and value.islower()
    return len(value) >= _MIN_TELLING_CHARS and not is_plain_word


def _suspects(texts: Sequence[str]) -> Collection[int]:
    """The indexes of the texts that may hold a secret."""
    if len(texts) <= _FEW_TEXTS:
        return range(len(texts))
    # One search of all is far quicker than one of each.
    ends = list(itertools.accumulate(len(text) + len(_GAP) for text in texts))
    suspects: set[int] = set()
    for span in secrets(_GAP.join(texts)):
        first = bisect.bisect(ends, span.start)
        last = bisect.bisect(ends, span.end)
        suspects.update(range(first, last + 1))
    return suspects


class Redactor:
    """Remembers each secret that it has seen, and hides it wherever it recurs.

    `user` is as for `without_homes`, and `fingerprints` are of secrets that were seen earlier.
    """

    def __init__(self, user: str | None = None, fingerprints: Iterable[str] = ()) -> None:
        self._user = user
        self._earlier = set(fingerprints)
        self.known: dict[str, str] = {}  # each value's mask

    @property
    def fingerprints(self) -> list[str]:
        return sorted({*self._earlier, *map(fingerprint, self.known)})

    def learn(self, text: str) -> str:
        """The text without the secrets that it gives away by itself, which are then known."""
        parts = []
        done = 0
        for start, end, kind in secrets(text):
            parts += [text[done:start], _mask(kind)]
            done = end
            # A sentence's own mark after the value will not be there when it recurs.
            value = text[start:end].rstrip(".:")
            if _is_telling(value) and len(self.known) < _MAX_KNOWN:
                self.known.setdefault(value, _mask(kind))
        return "".join([*parts, text[done:]])

    def _without_known(self, texts: list[str]) -> list[str]:
        whole = "\n".join(texts)
        for value in _lookalikes(whole, self._earlier):
            if fingerprint(value) in self._earlier:
                self.known.setdefault(value, _mask("secret"))
        present = [value for value in self.known if value in whole]
        # The longest goes first, as one secret may be a part of another.
        for value in sorted(present, key=len, reverse=True):
            texts = [text.replace(value, self.known[value]) for text in texts]
        return texts

    def redact(self, *texts: str) -> list[str]:
        """The texts without secrets and home folders."""
        suspects = _suspects(texts)
        cleaned = []
        for number, text in enumerate(texts):
            if number in suspects:
                text = self.learn(text)
            cleaned.append(text)
        if self.known or self._earlier:
            cleaned = self._without_known(cleaned)
        return [without_homes(text, self._user) for text in cleaned]


def redact(text: str, user: str | None = None) -> str:
    return Redactor(user).redact(text)[0]
