"""The table of known errors, and a quick search for them in an output."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from importlib import resources

from memkb.env.config import parse_toml
from memkb.errors import FormatError, MemkbError
from memkb.lesson import formats, trigger
from memkb.lesson.action import Action, shell_name
from memkb.lesson.model import Change, Lesson, Trigger
from memkb.util.types import Json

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
KINDS = (*INTRINSIC, *SITUATIONAL, *REFUSED, "unknown")
TABLES = ("shells", "windows", "systems", "clients", "tools", "general")  # in order of precedence
_CULPRIT = r"""[`'"‘“]?(?P<culprit>[^\s`'"‘’“”,;]*[^\s`'"‘’“”,;:.)])[`'"’”]?"""
# An innermost group that is not repeated, or an optional letter.
_CHOICE = re.compile(
    r"(?<!\\)(?:\(\?:((?:[^()\\[]|\\[^|]|\[[\w -]+\])+)\)|([a-z])(?=\?))(\??)(?![?*+{])"
)
_LETTERS = bytes(c if chr(c).isascii() and chr(c).isalpha() else 32 for c in range(256)).lower()


@dataclass(frozen=True, eq=False)
class Pattern:
    """One wording of a row's error, with all that the row says. The manual explains the keys."""

    kind: str
    source: str = ""
    wordings: tuple[str, ...] = ()  # of the whole row
    name: str = ""
    says: str = ""
    cause: str = ""
    advice: str = ""
    trigger: Trigger | None = None
    change: Change | None = None
    needs_trigger: bool = False
    call: str = ""
    shell: str = ""
    platform: str | bool = False
    system: str = ""  # the platform that it shows, where a transcript does not tell
    machine: bool = False
    waits: bool = False

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source.replace("<x>", _CULPRIT), re.IGNORECASE | re.MULTILINE)

    @property
    def is_conditional(self) -> bool:
        """Its error has other causes too, so the call must tell."""
        return self.needs_trigger or bool(self.call) or isinstance(self.platform, str)

    def explains(self, action: Action, platform: str) -> bool:
        if isinstance(self.platform, str) and self.platform != platform:
            return False
        if self.shell == "powershell" and action.shell != self.shell:
            return False
        if self.call and not re.search(self.call, action.text):
            return False
        return not (self.needs_trigger and self.trigger) or trigger.fits(self.trigger, action)

    @property
    def error_pattern(self) -> str:
        """All of the row's wordings, for a lesson to know its error by."""
        either = "|".join(self.wordings).replace("<x>", r"\S+")
        return "(?i)" + re.sub(r"\(\?P<\w+>", "(?:", either)


@dataclass(frozen=True, slots=True)
class KnownError:
    pattern: Pattern
    line: str
    groups: dict[str, str]  # what the pattern's named groups have matched

    @property
    def culprit(self) -> str:
        return self.groups.get("culprit", "")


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
        self.names = {pattern.name for pattern in patterns}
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

    def search(
        self, text: str, action: Action | None = None, platform: str = ""
    ) -> list[KnownError]:
        """Each line that a pattern knows, in order, with the first pattern that does.

        With no `action`, patterns that must see the call are left out.
        """
        possible = [each for each in self._possible(text) if action or not each.is_conditional]
        lines = dict.fromkeys([line.strip()[:500] for line in text.split("\n")] if possible else ())
        everything = "\n".join(lines)  # one search rules most patterns out
        possible = [each for each in possible if each.regex.search(everything)]
        hits = []
        for line in lines if possible else ():
            for pattern in possible:
                found = pattern.regex.search(line)
                if found and not (
                    action and pattern.is_conditional and not pattern.explains(action, platform)
                ):
                    hits.append(KnownError(pattern, line, found.groupdict("")))
                    break
        return hits


def _row_patterns(row: Json, is_own: bool) -> list[Pattern]:
    kind, given = str(row.get("kind")).lower(), row.get("match")
    if kind not in KINDS or not given:
        raise FormatError(f"it needs `match` and a `kind`: one of {', '.join(KINDS)}")
    texts = {
        key: str(row.get(key, "")) for key in ("name", "says", "cause", "advice", "call", "system")
    }
    if texts["advice"] and not (texts["name"] and texts["says"]):
        raise FormatError("with `advice` it needs a `name`, and `says` for the lesson's title")
    wordings = tuple(map(str, given if isinstance(given, list) else [given]))
    for source in (*wordings, texts["call"]) if is_own else ():
        try:
            re.compile(source.replace("<x>", _CULPRIT))
        except (re.error, RecursionError, OverflowError) as error:
            raise FormatError(f"{source!r} is no regular expression ({error})") from None
    platform = row.get("platform", False)
    facts: Json = texts | {key: bool(row.get(key)) for key in ("needs_trigger", "machine", "waits")}
    facts |= {
        # Checking a trigger compiles its pattern, which tests do for the built-in ones.
        "trigger": formats.read_trigger(row.get("trigger")) if is_own else row.get("trigger"),
        "change": formats.read_change(row.get("change")),
        "shell": shell_name(str(row.get("shell", ""))),
        "platform": platform.lower() if isinstance(platform, str) else bool(platform),
    }
    return [Pattern(kind, source, wordings, **facts) for source in wordings]


def _parse(data: bytes, name: str, is_own: bool) -> list[Pattern]:
    patterns = []
    rows = parse_toml(data, name).get("pattern", [])
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        try:
            patterns += _row_patterns(row if isinstance(row, dict) else {}, is_own)
        except FormatError as error:
            raise MemkbError(f"{name}, pattern {number}: {error}. Correct it.") from None
    return patterns


def table(name: str) -> bytes:
    return resources.files(__package__).joinpath(f"{name}.toml").read_bytes()


def load(own: bytes = b"") -> Patterns:
    """The built-in tables, behind the contents of a base's patterns.toml."""
    return _load(own)


@functools.cache
def _load(own: bytes) -> Patterns:
    built_in = [pattern for name in TABLES for pattern in _parse(table(name), name, False)]
    return Patterns(_parse(own, "patterns.toml", True) + built_in)


def is_well_known(lesson: Lesson) -> bool:
    """Is it still the lesson of one of the built-in rows?"""
    return bool(lesson.rule) and not lesson.by_model and lesson.rule in load().names
