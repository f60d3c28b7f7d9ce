"""Split technical text into search terms: names whole and in parts, prose stemmed, CJK in pairs."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Iterator

with warnings.catch_warnings():  # Whoosh 2.7.4 has invalid escapes, reported on first compile
    warnings.simplefilter("ignore")
    from whoosh.lang import porter2

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_ASCII_TOKEN = r"(?:(?<![\w-])--?(?=[A-Za-z]))?\w+(?:[./:@-]{1,2}\w+)*(?:\+\+|#(?!\w))?"
PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
STOP = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could did do does doing done each for from had has have having he her here him his how i if in
    into is it its just let lets me more most my need needs now of off on once only or other our out
    over own please s same she should so some such t than that the their them then there these they
    this those through to too under until up us very via want was we were what whatever when where
    whether which whichever while who whom why will with would you your don doesn didn isn ll ve re
    m d""".split()
)


@functools.lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return str(porter2.stem(word))


@functools.lru_cache(maxsize=1 << 16)
def word_terms(token: str) -> tuple[str, ...]:
    """The terms of one token; a name of several parts comes first, whole."""
    if not token.isascii():
        folded = "".join(
            c for c in unicodedata.normalize("NFKD", token) if not unicodedata.combining(c)
        )
        if not folded.isascii():
            return tuple(filter(None, re.split(r"[\W_]+", folded.casefold())))
        token = folded
    lower = token.lower()
    if len(token) > 80 or (len(token) > 6 and re.fullmatch(r"[0-9a-f-]*\d[0-9a-f-]*", lower)):
        return ()  # a hash or an id
    if token.isdigit():
        return (token,) if len(token) == 3 else ()  # a status or exit code
    if len(token) == 2 and token[0] == "-":
        return (token,)
    pieces = [piece for piece in re.split(r"[\W_]+", token) if piece]
    parts = [part.lower() for piece in pieces for part in PART.findall(piece)]
    stems = [
        stem(part) for part in parts if part not in STOP and len(part) > 1 and not part.isdigit()
    ]
    if parts == [lower]:
        return tuple(stems)
    if not stems and token[0].isdigit():
        return ()
    names = [piece.lower() for piece in pieces if len(PART.findall(piece)) > 1]
    files = [segment.lower() for segment in token.split("/")[-1:] if "." in segment]
    return tuple(dict.fromkeys([lower, *files, *names, *stems]))


def tokens(text: str) -> Iterator[tuple[str, ...]]:
    """The terms of each token of a text, in order."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for run in re.findall(f"[{_CJK}]+", text):
            yield from ((run[at : at + 2],) for at in range(max(1, len(run) - 1)))
        text = re.sub(f"[{_CJK}]+", " ", text)
    yield from filter(None, map(word_terms, re.findall(_ASCII_TOKEN, text)))


def terms(text: str) -> list[str]:
    return [term for token in tokens(text) for term in token]
