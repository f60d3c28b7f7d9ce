"""The table of known errors, and a quick search for them in an output."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from importlib import resources

from memkb.env.config import parse_toml
from memkb.errors import MemkbError

# The command is wrong in itself; something around it is wrong; never a lesson by itself.
INTRINSIC = ("program", "flag", "subcommand", "syntax", "usage", "interactive")
SITUATIONAL = ("directory", "dependency", "environment", "setup", "permission")
REFUSED = {
    "transient": "transient",
    "typo": "typo",
    "findings": "code_fix",
    "code": "code_fix",
    "path": "probing",
}
_CULPRIT = r"""[`'"‘“]?(?P<culprit>[^\s`'"‘’“”,;]*[^\s`'"‘’“”,;:.)])[`'"’”]?"""
# An innermost group that is not repeated, or an optional letter.
_CHOICE = re.compile(
    r"(?<!\\)(?:\(\?:((?:[^()\\[]|\\[^|]|\[[\w -]+\])+)\)|([a-z])(?=\?))(\??)(?![?*+{])"
)
_LETTERS = bytes(c if chr(c).isascii() and chr(c).isalpha() else 32 for c in range(256)).lower()


@dataclass(frozen=True)
class Pattern:
    kind: str
    says: str
    platform: bool
    source: str

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source.replace("<x>", _CULPRIT), re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Hit:
    pattern: Pattern
    line: str
    culprit: str


def _words(text: str) -> set[bytes]:
    return set(text.encode("ascii", "replace").translate(_LETTERS).split())


def _needed(source: str) -> list[set[bytes]]:
    """Groups of words such that a matching line holds one of each. Most groups are one word."""
    bare = re.sub(r"<x>|\\[bs]|\\[^\w\s]|\\d[+*]?", " ", source.lower())
    bare = re.sub(r"\\x\w\w|\\\w|\[[^]]*\]|\{[\d,]+\}", "~", bare)
    groups = []
    for found in re.finditer(r"(?<![^ ^])\(\?:([a-z|]+)\)(?![^ $])", bare):
        if bare.count("(", 0, found.start()) == bare.count(")", 0, found.start()):
            groups.append({word.encode() for word in found[1].split("|")})
    while (flat := re.sub(r"\([^()]*\)", "~", bare)) != bare:
        bare = flat
    if "|" in bare:
        return []
    whole = re.findall(r"(?<![a-z~*+?])[a-z]+(?![a-z~*+?]|\.[*+?])", re.sub(r" [?*]", "~", bare))
    return [{word.encode()} for word in sorted(whole, key=len, reverse=True)] + groups


def _spellings(source: str, depth: int = 4) -> list[list[set[bytes]]]:
    """What `_needed` says of a pattern or, if nothing, of each way to take its first choice."""
    if (needed := _needed(source)) or not depth or not (choice := _CHOICE.search(source)):
        return [needed]
    ways = (choice[1] or choice[2]).split("|") + [""] * len(choice[3])
    before, after = source[: choice.start()], source[choice.end() :]
    return [each for way in ways for each in _spellings(before + way + after, depth - 1)]


class Patterns:
    """Patterns in order of precedence, filed under a word that each needs."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self._by_word: dict[bytes, list[tuple[int, Pattern, list[set[bytes]]]]] = defaultdict(list)
        self._foreign, self._always = [], []
        for rank, pattern in enumerate(patterns):
            if all(spellings := _spellings(pattern.source)):
                for needed in spellings:
                    for word in needed[0]:
                        self._by_word[word].append((rank, pattern, needed))
            elif pattern.source.isascii():
                self._always.append((rank, pattern))
            else:
                self._foreign.append((rank, pattern))

    def _possible(self, text: str) -> list[Pattern]:
        words = _words(text)
        found = dict(self._always if text.isascii() else self._always + self._foreign)
        for word in words & self._by_word.keys():
            for rank, pattern, needed in self._by_word[word]:
                if all(not group.isdisjoint(words) for group in needed):
                    found[rank] = pattern
        return [found[rank] for rank in sorted(found)]

    def search(self, text: str) -> list[Hit]:
        """Each line that a pattern knows, in order, with the first pattern that does."""
        hits = []
        if possible := self._possible(text):
            lines = dict.fromkeys(line.strip()[:500] for line in text.split("\n"))
            for line in lines:
                for pattern in possible:
                    if found := pattern.regex.search(line):
                        hits.append(Hit(pattern, line, found.groupdict().get("culprit") or ""))
                        break
        return hits


def _parse(data: bytes, name: str, trusted: bool) -> list[Pattern]:
    patterns = []
    entries = parse_toml(data, name).get("pattern", [])
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        where, kinds = f"{name}, pattern {number}", (*INTRINSIC, *SITUATIONAL, *REFUSED, "unknown")
        kind = str(entry.get("kind")).lower() if isinstance(entry, dict) else ""
        if kind not in kinds or not entry.get("match"):
            raise MemkbError(f"{where} needs `match` and a `kind`: one of {', '.join(kinds)}.")
        says, sources = str(entry.get("says", "{tool} fails")), entry["match"]
        for source in sources if isinstance(sources, list) else [sources]:
            pattern = Pattern(kind, says, bool(entry.get("platform")), str(source))
            try:
                if trusted or pattern.regex:
                    patterns.append(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise MemkbError(
                    f"{where}: {source!r} is no regular expression ({error}). Correct it."
                ) from None
    return patterns


@functools.cache
def load(own: bytes = b"") -> Patterns:
    """The built-in table, behind the contents of a base's patterns.toml."""
    built_in = resources.files(__package__).joinpath("patterns.toml").read_bytes()
    return Patterns(_parse(own, "patterns.toml", False) + _parse(built_in, "built-in", True))
