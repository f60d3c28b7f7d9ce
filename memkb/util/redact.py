"""Take secrets and home directories out of text before it is written or sent anywhere."""

import bisect
import itertools
import re
from collections.abc import Iterable, Sequence

from memkb.util.homes import without_homes
from memkb.util.secrets import secrets

_FEW = 8  # texts that are searched one by one
_MAX_KNOWN = 1000
_MASK = "[REDACTED:secret]"


def fingerprint(value: str) -> str:
    """Enough to know a secret again by: its length, its first character and a short hash."""
    import hashlib

    digest = hashlib.sha256(b"memkb" + value.encode("utf-8", "replace")).hexdigest()[:10]
    return f"{len(value)} {ord(value[0])} {digest}"


def _is_telling(value: str) -> bool:
    """A plain word was a secret only where it stood."""
    return len(value) >= 6 and not (value.isalpha() and value.islower())


def _suspects(texts: Sequence[str]) -> set[int]:
    """Which of many texts may hold a secret. One search of all is far quicker than one of each."""
    gap = "\n;\n"
    starts = list(itertools.accumulate(len(text) + len(gap) for text in texts))
    return {
        number
        for start, end, _ in secrets(gap.join(texts))
        for number in range(bisect.bisect(starts, start), bisect.bisect(starts, end) + 1)
    }


class Redactor:
    """Remembers each secret that it has seen, and hides it wherever it recurs.

    `user` is as for `without_homes`, and `fingerprints` are of secrets that were seen earlier.
    """

    def __init__(self, user: str | None = None, fingerprints: Iterable[str] = ()) -> None:
        self._user, self._earlier = user, set(fingerprints)
        self.known: dict[str, str] = {}  # each value's mask

    @property
    def fingerprints(self) -> list[str]:
        return sorted({*self._earlier, *map(fingerprint, self.known)})

    def learn(self, text: str) -> str:
        """The text without the secrets that it gives away by itself."""
        parts, done = [], 0
        for start, end, kind in secrets(text):
            parts += [text[done:start], f"[REDACTED:{kind}]"]
            done, value = end, text[start:end].rstrip(".:")
            if _is_telling(value) and len(self.known) < _MAX_KNOWN:
                self.known.setdefault(value, parts[-1])
        return "".join([*parts, text[done:]])

    def _recognise(self, text: str) -> None:
        for size, first in {tuple(map(int, each.split()[:2])) for each in self._earlier}:
            rests = re.findall(rf"(?s){re.escape(chr(first))}(?=(.{{{size - 1}}}))", text)
            for value in {chr(first) + rest for rest in rests}:
                if fingerprint(value) in self._earlier:
                    self.known.setdefault(value, _MASK)

    def redact(self, *texts: str) -> list[str]:
        suspects = _suspects(texts) if len(texts) > _FEW else range(len(texts))
        cleaned = [self.learn(text) if n in suspects else text for n, text in enumerate(texts)]
        if self.known or self._earlier:
            self._recognise(whole := "\n".join(cleaned))
            for value in sorted(filter(whole.__contains__, self.known), key=len, reverse=True):
                cleaned = [text.replace(value, self.known[value]) for text in cleaned]
        return [without_homes(text, self._user) for text in cleaned]


def redact_together(*texts: str) -> list[str]:
    """Redact texts that belong together: a secret given in one is hidden where another echoes it."""
    return Redactor().redact(*texts)


def redact(text: str, user: str | None = None) -> str:
    return Redactor(user).redact(text)[0]
