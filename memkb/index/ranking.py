"""BM25F scores, and a confidence that means the same in a base of 3 lessons as in one of 10,000.

The site ranks in the browser, by publish/assets/memkb-rank.js. A change here is made there too.
"""

import functools
import heapq
import math
import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

from memkb.env import paths
from memkb.index import analyzer
from memkb.index.documents import Matches
from memkb.shell import signature

FLOOR = 0.735
_SATURATION = 2.5  # BM25's k1
_PRIOR_LESSONS = 100  # how many lessons' worth the list of common words counts for
_RAREST = 0.002  # no term counts as rarer than this, so that scores do not grow with the base
LOGGED = r"^.{0,40}(?:\b(?:INFO|DEBUG|TRACE)\b|\[(?:info|debug|trace)\])"
CHATTER = rf"^\s+(?:at |File )|{LOGGED}"
ALL_IS_WELL = r"(?i)\b(?:no|zero|0|without)(?: [\w/-]+){0,2} errors?\b(?!:)"
_TELLING = 4.5  # the weight of about one rare word; a query of less says too little
_MAX_TERMS = 80  # of one view of a query


class TextIndex(Protocol):
    def update(self, afresh: bool = False) -> None: ...

    def lookup(self, terms: Collection[str], allowed: Collection[str] | None) -> Matches: ...

    def similarities(
        self, text: str, allowed: Collection[str] | None, most: int
    ) -> dict[str, float]:
        """The cosine of each lesson by path, after embedding up to `most` that lack a vector."""

    def key(self, document: Any) -> str: ...

    def text(self, document: Any) -> str:
        """That which a lesson is ranked by."""

    def close(self) -> None: ...


class Hit(NamedTuple):
    source: int  # which of the indexes
    document: Any
    key: str
    confidence: float
    terms: list[str]  # those that it matched, most telling first


@functools.cache
def common_terms() -> dict[str, float]:
    """The share of all lessons that would hold each common term."""
    text = paths.read_text(os.path.join(os.path.dirname(__file__), "common_words.txt"))
    blocks = re.sub(r"(?m)^#.*\n", "", text.replace("\r", "")).split("\n\n")
    return {
        term: share
        for block, share in zip(blocks[::-1], (0.3, 0.6), strict=True)
        for term in block.split()
    }


def _weights(text: str) -> dict[str, float]:
    """A name counts about once, however many parts it is also found by."""
    weights: dict[str, float] = {}
    for token in analyzer.tokens(text):
        for term in token:
            weights[term] = max(weights.get(term, 0), len(token) ** -0.7)
    terms = list(weights)
    kept = (
        terms if len(terms) <= _MAX_TERMS else terms[: _MAX_TERMS // 2] + terms[-_MAX_TERMS // 2 :]
    )
    return {term: weights[term] for term in kept}


def _views(text: str) -> list[tuple[dict[str, float], float]]:
    """The whole query and, for a pasted log, the lines around each error in it."""
    lines = [line[:1000] for line in text.split("\n") if line.strip()]
    said = [line for line in lines if not re.search(LOGGED, line)]
    views = [(_weights("\n".join(said) or text), 1.0)]
    if len(lines) > 3:
        first: dict[str, int] = {}
        for number, line in enumerate(lines):
            if signature.sounds_wrong(re.sub(ALL_IS_WELL, "", line)):
                first.setdefault(re.sub(r"\d+", "", line), number)
        plain = [
            n for n in first.values() if re.search(r"(?i)error|fatal|exception|panic", lines[n])
        ]
        errors = list(dict.fromkeys([*plain[:3], *plain[-3:], *first.values()]))[:8]
        around = [
            [x for x in lines[max(0, n - 1) : n + 3] if x == lines[n] or not re.search(CHATTER, x)]
            for n in errors
        ]
        texts = ["\n".join(each) for each in around]
        views += [(_weights(each), 0.95) for each in dict.fromkeys([*texts, "\n".join(texts)])]
        views += [(_weights(lines[n]), 0.85) for n in errors if n in plain]
    return views


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"""(?<!\w)(['"])[\w./@-]{1,60}\1""", " ", text.lower()))


def quotation(query: str, text: str) -> float:
    """Confidence to add where a lesson holds words of the query in the same order, as it does a
    pasted error. Quoted names and numbers may differ, and common words alone count for nothing."""
    held = _words(text[:60_000])
    triples = set(zip(held, held[1:], held[2:], strict=False))
    best = 0
    for line in query.split("\n")[:400]:
        words, run = _words(line[:2000]), 0
        for end, triple in enumerate(zip(words, words[1:], words[2:], strict=False), 3):
            run = (run + 1 if run else 3) if triple in triples else 0
            if run > best and any(
                t not in common_terms() for t in analyzer.terms(" ".join(words[end - run : end]))
            ):
                best = run
    return 0.07 * min(max(0, best - 3), 4)


def overlap(one: str, other: str) -> float:
    """How far two titles name the same things, from 0 to 1. Common words do not count."""
    ours = set(analyzer.terms(one)) - common_terms().keys()
    theirs = set(analyzer.terms(other)) - common_terms().keys()
    if not ours or not theirs:
        return 0
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs))


def rank(
    indexes: Sequence[TextIndex], text: str, allowed: Collection[str] | None, limit: int
) -> list[Hit]:
    """The best documents of several indexes, taken as one collection.

    Confidence is a document's BM25F score less half the tenth's, over the length of the query's
    own vector of term weights. A word that no document holds lengthens that vector too.
    """
    views = _views(text)
    found = [
        index.lookup({term for view, _ in views for term in view}, allowed) for index in indexes
    ]
    total = sum(matches.total for matches in found)

    @functools.cache
    def rarity(term: str) -> tuple[float, bool]:
        holders = sum(len(matches.frequency.get(term, ())) for matches in found)
        share = (holders + _PRIOR_LESSONS * common_terms().get(term, 0.01)) / (
            total + _PRIOR_LESSONS
        )
        return -math.log(max(min(share, 0.9), _RAREST)), holders > 0

    best: dict[tuple[int, Any], tuple[float, dict[str, float]]] = {}
    for view, trust in views:
        weights = {term: weight * rarity(term)[0] for term, weight in view.items()}
        length = math.hypot(2, *(w if rarity(term)[1] else 0.7 * w for term, w in weights.items()))
        leaders = []
        for number, matches in enumerate(found):
            scores: dict[Any, float] = defaultdict(float)
            for term, weight in weights.items():
                for document, frequency in matches.frequency.get(term, {}).items():
                    scores[document] += weight * frequency / (frequency + _SATURATION)
            cutoff = min(heapq.nlargest(max(limit, 10), scores.values()), default=0)
            leaders += [
                (score, number, document) for document, score in scores.items() if score >= cutoff
            ]
        leaders.sort(key=lambda leader: -leader[0])
        tenth = leaders[9][0] if len(leaders) > 9 else 0
        for score, number, document in leaders[: 20 * limit]:
            confidence = round(trust * (score - tenth / 2) / max(length, _TELLING), 4)
            if confidence > best.get((number, document), (-math.inf,))[0]:
                best[number, document] = confidence, weights
    hits = []
    for (number, document), (confidence, weights) in best.items():
        matched = (term for term in weights if document in found[number].frequency.get(term, ()))
        hits.append(
            Hit(
                number,
                document,
                indexes[number].key(document),
                confidence,
                sorted(matched, key=lambda t: -weights[t]),
            )
        )
    return sorted(hits, key=lambda hit: (-hit.confidence, hit.source, hit.key))[:limit]
