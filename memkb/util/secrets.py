"""Find the secrets in a text: by their shape, by the name beside them, and by a command's flags."""

import bisect
import functools
import re
from collections.abc import Iterator

from memkb.util import secret_shapes as shapes

Span = tuple[int, int, str]  # start, end and kind

_CUES = [(cue, number) for number, rule in enumerate(shapes.PATTERNS) for cue in rule[1].split()]
_NOT_SECRET = re.compile(shapes.NOT_SECRET)
_COLOUR = r"(?:\x1b|\\u001[bB]|<U\+001B>)\[[\d;]*[mK]"  # also as JSON and as memkb spell it
# The next word of a command, past blanks and the ends of continued lines, also where JSON holds it.
_WORD = r"""(?:[ \t]|[\\`^]\r?\n|\\\\\\n)+((?:'[^']{0,2000}'|"[^"]{0,2000}"|>&|[^\s;|&`\\]|\\(?![\r\n]|\\\\n))+)"""
_AS_A_VALUE = (
    r"(?:--name|-path|-name|--exclude)[ =]\S*$"  # before a program's name that starts none
)
_MAX_WORDS = 100


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _span(found: re.Match[str]) -> tuple[int, int]:
    return next((found.span(g) for g in "abc" if found.groupdict().get(g)), found.span())


def _around(lower: str, cues: str, reach: int) -> Iterator[tuple[int, int]]:
    """The stretches of a text near some cue: patterns are far slower than `str.find`."""
    hits = []
    for cue in cues.split():
        at = lower.find(cue)
        while at >= 0:
            hits.append(at)
            at = lower.find(cue, at + len(cue))
    start = end = 0
    for at in sorted(hits):
        if at - reach > end:
            yield start, end
            start = at - reach
        end = at + reach
    yield start, end


def _matches(pattern: str, text: str, lower: str, cues: str, reach: int) -> Iterator[re.Match[str]]:
    compiled = None
    for start, end in _around(lower, cues, reach):
        if end:
            compiled = compiled or _compiled(pattern)
            for found in compiled.finditer(text, start, end):
                yield compiled.match(text, found.start()) or found  # it may go on past `end`


def _by_shape(text: str, lower: str) -> Iterator[Span]:
    for number in sorted({number for cue, number in _CUES if cue in lower}):
        kind, cues, pattern = shapes.PATTERNS[number]
        reach = {"-----end": 13000, "eyj": 2000}.get(
            cues, 600 if "{0," in pattern and kind != "secret" else 90
        )
        for found in _matches(pattern, text, lower, cues, reach):
            start, end = _span(found)
            if not _NOT_SECRET.match(text[start:end]):
                yield start, end, kind


def _by_name(text: str, lower: str) -> Iterator[Span]:
    for name in _matches(shapes.NAMES, text, lower, shapes.NAME_CUES, 24):
        beside = _compiled(shapes.BESIDE).match(text, name.start())
        if beside and not _NOT_SECRET.match(beside["a"]):
            yield *_span(beside), "secret"
        if not (found := _compiled(shapes.ASSIGNED).match(text, name.start())):
            continue
        start, end = _span(found)
        value = text[start:end]
        # After a colon or a spaced `=` a plain word is prose or code: "invalid token: expired".
        wordy = found["how"] != "=" and re.fullmatch(r"[A-Za-z][a-z_. ]*|\W*|[\w.]+[(\[<].*", value)
        password = found[0][:4].lower() == "pass"
        literal = (
            password
            and (found["b"] or (value.isdigit() and len(value) > 3))
            and "{" not in value
            and "[" not in value
        )
        before = text[max(0, found.start() - 8) : found.start()].lower()
        is_plain_flag = before.endswith("--") and found[0].startswith("secret=")
        names_one = before == "existing" or (
            is_plain_flag and re.fullmatch(shapes.PLAIN_NAME, value)
        )
        if literal or (
            ((password and found["c"] is None) or not wordy)
            and not (names_one or _NOT_SECRET.match(value))
        ):
            yield start, end, "secret"


def _words(text: str, at: int) -> list[tuple[int, str]]:
    """The words of the command that goes on from a place, each with where it starts."""
    words: list[tuple[int, str]] = []
    while len(words) < _MAX_WORDS and (found := _compiled(_WORD).match(text, at)):
        words.append((found.start(1), found[1]))
        at = found.end()
    return words


def _values(
    words: list[tuple[int, str]], flag: str, role: str, clusters: bool
) -> Iterator[tuple[int, str]]:
    name = (
        f"{flag}="
        if flag.startswith("--")
        else f"-[sSkLfviIGgOJjNnqRl46#]*{flag[1]}"
        if clusters
        else flag
    )
    for (at, word), following in zip(words, [*words[1:], (0, "-")], strict=False):
        found = _compiled(name).match(word)
        if found and found.end() < len(word):
            yield at + found.end(), word[found.end() :]
        elif (found or word == flag) and role != "attached" and following[1][0] != "-":
            yield following


def _secret_in(at: int, word: str, role: str) -> tuple[int, str]:
    """Where the secret part of a flag's value starts, and that part."""
    quote = len(word) - len(word.lstrip("\\'\""))
    value = re.split(r"""['"\\]""" if quote else r"""['"\\),]""", word[quote:])[0]
    if role not in ("login", "cookie"):
        return at + quote, value
    name, mark, secret = value.partition(":" if role == "login" else "=")
    if role == "login" and mark and not secret and len(word) <= len(value) + 2 * quote:
        return at + quote, name
    if role == "login" and mark and not secret:  # only the password is in quotes
        return _secret_in(at + quote + len(value), word[quote + len(value) :], "secret")
    return at + quote + len(name + mark), secret


def _by_flag(text: str, lower: str) -> Iterator[Span]:
    for programs, flags in shapes.FLAGS.items():
        for program in (name for name in programs.split("|") if name.partition(" ")[0] in lower):
            name = program.replace(" ", r"(?:\.exe)? +")
            for found in _compiled(rf"(?<![\w-]){name}(?:\.exe)?(?= )").finditer(lower):
                if _compiled(_AS_A_VALUE).search(lower, max(0, found.start() - 40), found.start()):
                    continue
                words = _words(text, found.end())
                if words and words[0][1] in shapes.OTHER_PROGRAMS:
                    continue
                for names, role in flags.items():
                    clusters = program in shapes.CLUSTERING
                    given = (
                        v for flag in names.split() for v in _values(words, flag, role, clusters)
                    )
                    for start, value in (_secret_in(at, word, role) for at, word in given):
                        if value and not _NOT_SECRET.match(value):
                            yield (
                                start,
                                start + len(value),
                                "cookie" if role == "cookie" else "password",
                            )


def _in_colour(text: str, codes: list[re.Match[str]]) -> list[Span]:
    """Those of the text as a terminal shows it, at their places in the text as it is."""
    places, skipped = [], [0]
    for code in codes:
        places.append(code.start() - skipped[-1])
        skipped.append(skipped[-1] + len(code[0]))
    return [
        (
            start + skipped[bisect.bisect(places, start)],
            end + skipped[bisect.bisect_left(places, end)],
            kind,
        )
        for start, end, kind in _in_plain(_compiled(_COLOUR).sub("", text))
    ]


def _in_plain(text: str) -> list[Span]:
    lower = text.encode("ascii", "replace").decode().lower()  # keeps every offset
    lower = lower.replace("_path", "_____")  # very common, and no `_pat` (a personal access token)
    spans = [*_by_shape(text, lower), *_by_flag(text, lower), *_by_name(text, lower)]
    merged: list[Span] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        else:
            merged.append((start, end, kind))
    return merged


def secrets(text: str) -> list[Span]:
    """In order, and without overlaps."""
    has_codes = "\x1b" in text or "001b" in text or "001B" in text
    codes = list(_compiled(_COLOUR).finditer(text)) if has_codes else []
    return _in_colour(text, codes) if codes else _in_plain(text)
