"""Find the secrets in a text: by their shape, by the name beside them, and by a command's flags.

Each search also gets `lower`, the text in lower case, with every character at the same offset.
"""

import bisect
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from memkb.util import secret_shapes as shapes
from memkb.util.secret_shapes import FlagValue

_NOT_SECRET = re.compile(shapes.NOT_SECRET)
_COLOUR = r"(?:\x1b|\\u001[bB]|<U\+001B>)\[[\d;]*[mK]"  # also as JSON and as memkb spell it
_NAME_REACH = 24  # characters on each side of a name's cue
_PROSE_OR_CODE = r"[A-Za-z][a-z_. ]*|\W*|[\w.]+[(\[<].*"
_MIN_PIN_DIGITS = 4

# The next word of a command, past blanks and the ends of continued lines, also where JSON holds it.
_WORD = r"""(?:[ \t]|[\\`^]\r?\n|\\\\\\n)+((?:'[^']{0,2000}'|"[^"]{0,2000}"|>&|[^\s;|&`\\]|\\(?![\r\n]|\\\\n))+)"""
_MAX_WORDS = 100
# After one of these, a program's name is a value and starts no command: `--name mongo -p 1:2`.
_TAKES_A_NAME = r"(?:--name|-path|-name|--exclude)[ =]\S*$"
_TAKES_A_NAME_REACH = 40
_CLUSTER = "-[sSkLfviIGgOJjNnqRl46#]*"  # curl's short flags that take no value
_QUOTES = "\\'\""  # with the backslash that JSON puts before one
_END_OF_QUOTED = r"""['"\\]"""
_END_OF_BARE = r"""['"\\),]"""


class Span(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    kind: str


class _Word(NamedTuple):
    """A word of a command, or a part of one."""

    start: int
    text: str

    def after(self, characters: int) -> "_Word":
        return _Word(self.start + characters, self.text[characters:])


# Patterns are compiled at their first use, as most texts need few of them.
@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _secret_span(found: re.Match[str], kind: str) -> Span:
    groups = found.groupdict()
    for name in shapes.SECRET_GROUPS:
        if groups.get(name):
            return Span(*found.span(name), kind)
    return Span(*found.span(), kind)


def _around(lower: str, cues: str, reach: int) -> Iterator[tuple[int, int]]:
    """The start and the end of each stretch of a text that is near some cue."""
    hits = []
    for cue in cues.split():
        at = lower.find(cue)
        while at >= 0:
            hits.append(at)
            at = lower.find(cue, at + len(cue))
    start = end = 0
    for at in sorted(hits):
        if at - reach > end:
            if end:
                yield start, end
            start = at - reach
        end = at + reach
    if end:
        yield start, end


def _matches(pattern: str, text: str, lower: str, cues: str, reach: int) -> Iterator[re.Match[str]]:
    """The matches of a pattern near some cues. A pattern is far slower than `str.find`."""
    for start, end in _around(lower, cues, reach):
        compiled = _compiled(pattern)
        for found in compiled.finditer(text, start, end):
            # The secret may go on past the end of the stretch.
            yield compiled.match(text, found.start()) or found


@functools.cache
def _shape_cues() -> list[tuple[str, int]]:
    """Each cue with the index of its shape, flat, as every text is searched for all of them."""
    cues = []
    for number, shape in enumerate(shapes.SHAPES):
        cues += [(cue, number) for cue in shape.cues.split()]
    return cues


def _by_shape(text: str, lower: str) -> Iterator[Span]:
    cued = {number for cue, number in _shape_cues() if cue in lower}
    for number in sorted(cued):
        shape = shapes.SHAPES[number]
        for found in _matches(shape.pattern, text, lower, shape.cues, shape.reach):
            span = _secret_span(found, shape.kind)
            if not _NOT_SECRET.match(text[span.start : span.end]):
                yield span


def _is_literal_password(assignment: re.Match[str], value: str) -> bool:
    """Whether a password is one even if it looks like a variable or a port: `'$x1'`, or `1234`."""
    if "{" in value or "[" in value:
        return False
    is_pin = value.isdigit() and len(value) >= _MIN_PIN_DIGITS
    return is_pin or bool(assignment["single_quoted"])


def _only_names_a_secret(assignment: re.Match[str], value: str) -> bool:
    """Whether it is like `existingSecret: db` or `--secret=db-url`."""
    start = assignment.start()
    before = assignment.string[max(0, start - len("existing")) : start].lower()
    if before == "existing":
        return True
    is_secret_flag = before.endswith("--") and assignment[0].startswith("secret=")
    return is_secret_flag and re.fullmatch(shapes.PLAIN_NAME, value) is not None


def _assigns_a_secret(assignment: re.Match[str], value: str) -> bool:
    is_password = assignment[0].lower().startswith("pass")
    if is_password and _is_literal_password(assignment, value):
        return True
    if _NOT_SECRET.match(value) or _only_names_a_secret(assignment, value):
        return False
    is_quoted = assignment["bare"] is None
    if assignment["sign"] == "=" or (is_password and is_quoted):
        return True
    # After a colon or a spaced `=`, a plain word is prose or code: "invalid token: expired".
    return not re.fullmatch(_PROSE_OR_CODE, value)


def _by_name(text: str, lower: str) -> Iterator[Span]:
    for name in _matches(shapes.NAMES, text, lower, shapes.NAME_CUES, _NAME_REACH):
        beside = _compiled(shapes.BESIDE).match(text, name.start())
        if beside and not _NOT_SECRET.match(beside["secret"]):
            yield _secret_span(beside, "secret")
        if assignment := _compiled(shapes.ASSIGNED).match(text, name.start()):
            span = _secret_span(assignment, "secret")
            if _assigns_a_secret(assignment, text[span.start : span.end]):
                yield span


def _words_from(text: str, at: int) -> list[_Word]:
    """The words of the command that goes on from a place."""
    words: list[_Word] = []
    while len(words) < _MAX_WORDS:
        found = _compiled(_WORD).match(text, at)
        if not found:
            break
        words.append(_Word(found.start(1), found[1]))
        at = found.end()
    return words


def _commands(program: str, text: str, lower: str) -> Iterator[list[_Word]]:
    """The arguments of each command in a text that runs a program."""
    name = program.replace(" ", r"(?:\.exe)? +")
    for found in _compiled(rf"(?<![\w-]){name}(?:\.exe)?(?= )").finditer(lower):
        nearby = max(0, found.start() - _TAKES_A_NAME_REACH)
        if _compiled(_TAKES_A_NAME).search(lower, nearby, found.start()):
            continue
        words = _words_from(text, found.end())
        if words and words[0].text not in shapes.OTHER_PROGRAMS:
            yield words


def _flag_pattern(program: str, flag: str) -> str:
    """The pattern for a flag at the start of a word, up to where an attached value would begin."""
    if flag.startswith("--"):
        return f"{flag}="
    if program in shapes.CLUSTERING:
        return _CLUSTER + flag.removeprefix("-")
    return flag


def _values(program: str, words: list[_Word], flag: str, role: FlagValue) -> Iterator[_Word]:
    """Each value that a command gives to a flag."""
    pattern = _compiled(_flag_pattern(program, flag))
    for word, following in zip(words, [*words[1:], None], strict=True):
        found = pattern.match(word.text)
        if found and found.end() < len(word.text):
            yield word.after(found.end())
            continue
        takes_the_next = (found or word.text == flag) and role != "attached"
        if takes_the_next and following and not following.text.startswith("-"):
            yield following


def _unquoted(word: _Word) -> _Word:
    """What a word holds between its quotes, or else before its first quote or closing mark."""
    quote_size = len(word.text) - len(word.text.lstrip(_QUOTES))
    inner = word.after(quote_size)
    end = _END_OF_QUOTED if quote_size else _END_OF_BARE
    return _Word(inner.start, re.split(end, inner.text)[0])


def _secret_in_login(word: _Word) -> _Word:
    login = _unquoted(word)
    user, colon, password = login.text.partition(":")
    if password or not colon:
        return login.after(len(user + colon))
    quote_size = login.start - word.start
    rest = word.after(quote_size + len(login.text))
    if len(rest.text) <= quote_size:
        # Only the closing quote is left, so a key stands in place of the user: `-u KEY:`.
        return _Word(login.start, user)
    # The password has quotes of its own: `-u user:'secret'`.
    return _unquoted(rest)


def _secret_in(word: _Word, role: FlagValue) -> _Word:
    """The secret part of a flag's value, which may be empty."""
    if role == "login":
        return _secret_in_login(word)
    value = _unquoted(word)
    if role == "cookie":
        name, equals, _ = value.text.partition("=")
        return value.after(len(name + equals))
    return value


def _in_command(program: str, words: list[_Word], roles: dict[str, FlagValue]) -> Iterator[Span]:
    for flags, role in roles.items():
        kind = "cookie" if role == "cookie" else "password"
        for flag in flags.split():
            for value in _values(program, words, flag, role):
                secret = _secret_in(value, role)
                if secret.text and not _NOT_SECRET.match(secret.text):
                    yield Span(secret.start, secret.start + len(secret.text), kind)


def _by_flag(text: str, lower: str) -> Iterator[Span]:
    for programs, roles in shapes.FLAGS.items():
        for program in programs.split("|"):
            if program.partition(" ")[0] not in lower:
                continue
            for words in _commands(program, text, lower):
                yield from _in_command(program, words, roles)


def _in_plain(text: str) -> list[Span]:
    # Lowering a character outside ASCII can change the length, and so every later offset.
    lower = text.encode("ascii", "replace").decode().lower()
    # `_path` is very common, and would count as the cue `_pat` (a personal access token).
    lower = lower.replace("_path", "_____")
    spans = [*_by_shape(text, lower), *_by_flag(text, lower), *_by_name(text, lower)]
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged


def _in_colour(text: str) -> list[Span]:
    """The secrets of the text as a terminal shows it, at their places in the text as it is."""
    places = []  # of each colour code, in the text without them
    skipped = [0]  # the characters that the first n codes take
    for code in _compiled(_COLOUR).finditer(text):
        places.append(code.start() - skipped[-1])
        skipped.append(skipped[-1] + len(code[0]))
    spans = []
    for start, end, kind in _in_plain(_compiled(_COLOUR).sub("", text)):
        # A code at either edge of a secret stays outside it.
        start += skipped[bisect.bisect_right(places, start)]
        end += skipped[bisect.bisect_left(places, end)]
        spans.append(Span(start, end, kind))
    return spans


def secrets(text: str) -> list[Span]:
    """Where a text has secrets, in order and without overlaps."""
    if "\x1b" in text or "001b" in text or "001B" in text:
        return _in_colour(text)
    return _in_plain(text)
