"""Split technical text into search terms: names whole and in parts, prose stemmed, CJK in pairs."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Iterator

# Whoosh 2.7.4 has invalid escapes, which Python reports when it first compiles them.
with warnings.catch_warnings(action="ignore"):
    from whoosh.lang import porter2

PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")  # `HTTP`, `Server`, `2` of `HTTPServer2`
STOP = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could did do does doing done each for from had has have having he her here him his how i if in
    into is it its just let lets me more most my need needs now of off on once only or other our out
    over own please s same she should so some such t than that the their them then there these they
    this those through to too under until up us very via want was we were what whatever when where
    whether which whichever while who whom why will with would you your don doesn didn isn ll ve re
    m d""".split()
)

_TOKEN = (
    r"(?:(?<![\w-])--?(?=[A-Za-z]))?"  # the dashes of a flag
    r"\w+(?:[./:@-]{1,2}\w+)*"  # a word, or a name such as `os.path.join`
    r"(?:\+\+|#(?!\w))?"  # the end of `C++` or `C#`
)
_CJK_RUN = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
_SEPARATORS = r"[\W_]+"
_HEXADECIMAL = r"[0-9a-f-]*\d[0-9a-f-]*"
_SHORTEST_HASH = 7
_LONGEST_NAME = 80
_STATUS_DIGITS = 3  # of an HTTP status or an exit code; no other number is a term


@functools.lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return str(porter2.stem(word))


def _without_accents(token: str) -> str:
    letters = unicodedata.normalize("NFKD", token)
    return "".join(char for char in letters if not unicodedata.combining(char))


def _pieces(token: str) -> list[str]:
    """What stands between the dots, dashes, slashes and underscores of a token."""
    return [piece for piece in re.split(_SEPARATORS, token) if piece]


def _is_hash_or_id(token: str) -> bool:
    if len(token) > _LONGEST_NAME:
        return True
    return len(token) >= _SHORTEST_HASH and bool(re.fullmatch(_HEXADECIMAL, token.lower()))


def _is_word(part: str) -> bool:
    return len(part) > 1 and part not in STOP and not part.isdigit()


def _name_terms(token: str) -> tuple[str, ...]:
    """A plain word's stem. Of a name, the whole, its file, its camel-case pieces and their stems."""
    whole = token.lower()
    parts = [part.lower() for part in PART.findall(token)]
    stems = [stem(part) for part in parts if _is_word(part)]
    if parts == [whole]:
        return tuple(stems)
    # A version, a time or a size says nothing of what a text is about.
    if token[0].isdigit() and not stems:
        return ()
    found = [whole]
    file_name = whole.rpartition("/")[2]
    if "." in file_name:
        found.append(file_name)
    for piece in _pieces(token):
        if len(PART.findall(piece)) > 1:
            found.append(piece.lower())
    return tuple(dict.fromkeys(found + stems))


@functools.lru_cache(maxsize=1 << 16)
def _token_terms(token: str) -> tuple[str, ...]:
    if not token.isascii():
        token = _without_accents(token)
        # The stemmer is English, so the words of another script stay as they are.
        if not token.isascii():
            return tuple(_pieces(token.casefold()))
    if _is_hash_or_id(token):
        return ()
    if token.isdigit():
        return (token,) if len(token) == _STATUS_DIGITS else ()
    # A short flag keeps its case, as `-p` is not `-P`.
    if len(token) == 2 and token.startswith("-"):
        return (token,)
    return _name_terms(token)


def tokens(text: str) -> Iterator[tuple[str, ...]]:
    """The terms of each token of a text."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        # No space marks where a CJK word ends, so every two neighbours make a term.
        for run in re.findall(_CJK_RUN, text):
            for start in range(max(1, len(run) - 1)):
                yield (run[start : start + 2],)
        text = re.sub(_CJK_RUN, " ", text)
    for token in re.findall(_TOKEN, text):
        if found := _token_terms(token):
            yield found


def terms(text: str) -> list[str]:
    """All the terms of a text, each as often as it occurs."""
    found: list[str] = []
    for token in tokens(text):
        found += token
    return found
