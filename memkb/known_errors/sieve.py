"""Which words must a line hold for a pattern to match it?

Compiling and trying several hundred patterns on every output would be most of an ingest. So each
pattern is read for the whole words that it cannot match without, and is tried only on a text that
has them. The reading errs on the side of asking for less.
"""

import re

# A line that a pattern matches holds at least one word of each of its groups.
Needs = list[set[bytes]]

_UNKNOWN = "~"  # stands for a part of a pattern that may match letters
_NEVER_LETTERS = re.compile(r"<x>|\\[bs]|\\[^\w\s]|\\d[+*]?")
_MAYBE_LETTERS = re.compile(r"\\x\w\w|\\\w|\[[^]]*\]|\{[\d,]+\}")
_CHOICE_OF_WORDS = re.compile(r"(?<![^ ^])\(\?:([a-z|]+)\)(?![^ $])")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_OPTIONAL_SPACE = re.compile(r" [?*]")
_WHOLE_WORD = re.compile(r"(?<![a-z~*+?])[a-z]+(?![a-z~*+?]|\.[*+?])")
# An innermost group that is not repeated, or an optional letter.
_CHOICE = re.compile(
    r"(?<!\\)(?:\(\?:(?P<ways>(?:[^()\\[]|\\[^|]|\[[\w -]+\])+)\)|(?P<letter>[a-z])(?=\?))"
    r"(?P<optional>\??)(?![?*+{])"
)
_MAX_CHOICES = 4  # that are spelled out, one after another
_SPACE = ord(" ")
_LETTERS = bytes(code if bytes([code]).isalpha() else _SPACE for code in range(256)).lower()


def words_of(text: str) -> set[bytes]:
    """A text's runs of ASCII letters, in lower case. As bytes, a table splits them quickly."""
    return set(text.encode("ascii", "replace").translate(_LETTERS).split())


def _choices_of_words(bare: str) -> Needs:
    """The groups such as `(?:flag|option)` that stand as a word, and within no other group."""
    groups = []
    for found in _CHOICE_OF_WORDS.finditer(bare):
        before = bare[: found.start()]
        if before.count("(") == before.count(")"):
            groups.append({word.encode() for word in found[1].split("|")})
    return groups


def _needs(source: str) -> Needs:
    bare = _MAYBE_LETTERS.sub(_UNKNOWN, _NEVER_LETTERS.sub(" ", source.lower()))
    choices = _choices_of_words(bare)
    while _INNERMOST_GROUP.search(bare):
        bare = _INNERMOST_GROUP.sub(_UNKNOWN, bare)
    # The whole pattern is a choice, so no word is needed by all of it.
    if "|" in bare:
        return []
    words = _WHOLE_WORD.findall(_OPTIONAL_SPACE.sub(_UNKNOWN, bare))
    # A pattern is filed under its first group, and the longest word is likely the rarest.
    words.sort(key=len, reverse=True)
    return [{word.encode()} for word in words] + choices


def spellings(source: str, depth: int = _MAX_CHOICES) -> list[Needs]:
    """What a pattern needs or, if that is nothing, what each way to take its first choice needs."""
    needs = _needs(source)
    if needs or not depth:
        return [needs]
    choice = _CHOICE.search(source)
    if choice is None:
        return [needs]
    ways = (choice["ways"] or choice["letter"]).split("|")
    if choice["optional"]:
        ways.append("")
    found = []
    for way in ways:
        found += spellings(source[: choice.start()] + way + source[choice.end() :], depth - 1)
    return found
