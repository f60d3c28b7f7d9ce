"""Rank documents by a confidence that means the same in a base of 3 lessons as in one of 10,000.

The site ranks in the browser, by publish/assets/memkb-rank.js. A change here is made there too.
"""

from __future__ import annotations

import functools
import heapq
import math
import os
import re
from typing import TYPE_CHECKING

from memkb.env import paths
from memkb.index import analyzer
from memkb.shell import signature

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from memkb.index.protocol import Document, Matches, Places, TextIndex

    Weights = dict[str, float]  # by term
    Address = tuple[int, Document]  # the number of an index, and a document of that index

FLOOR = 0.735  # the least confidence of a lesson that an agent is given

# These tell what is wrong in a pasted log from the rest of it.
LOGGED = r"^.{0,40}(?:\b(?:INFO|DEBUG|TRACE)\b|\[(?:info|debug|trace)\])"
CHATTER = rf"^\s+(?:at |File )|{LOGGED}"
ALL_IS_WELL = r"(?i)\b(?:no|zero|0|without)(?: [\w/-]+){0,2} errors?\b(?!:)"
_OUTRIGHT_ERROR = r"(?i)error|fatal|exception|panic"

_SHORTEST_LOG = 4  # lines
_MAX_LINE_CHARS = 1000
_MAX_ERRORS = 8  # of a log, that get views of their own
_ERRORS_AT_EACH_END = 3
_MAX_TERMS = 80  # of one view
_PARTS_EXPONENT = -0.7  # a name of n terms gives each the weight n ** this
_TRUST_IN_PASSAGE = 0.95
_TRUST_IN_LINE = 0.85

# A small base cannot show which words are common, so rarity starts from these shares of lessons.
_SHARES_OF_BLOCKS = (0.6, 0.3)  # for the two blocks of common_words.txt
_SHARE_OF_OTHER_TERMS = 0.01
_PRIOR_LESSONS = 100  # how many lessons' worth those shares count for
_COMMONEST = 0.9
_RAREST = 0.002  # no term counts as rarer than this, so that scores do not grow with the base

_BASELINE_RANK = 10  # a document's score counts by how far it exceeds half of this one's
_UNKNOWN_TERM = 0.7  # how far a term that no document holds lengthens a query
_PADDING = 2  # lengthens every query, as one more term of this weight would
_LEAST_LENGTH = 4.5  # the weight of about one rare word; a query of less says too little
_MOST_TIES = 20  # times the limit: the documents of one view that are kept, if many score alike


class Hit:
    """A document that a query has found. It is no NamedTuple, as those slow a prompt's hook."""

    def __init__(
        self, source: int, document: Document, key: str, confidence: float, terms: list[str]
    ) -> None:
        self.source = source  # which of the indexes
        self.document = document
        self.key = key
        self.confidence = confidence
        self.terms = terms  # those that it matched, most telling first


@functools.cache
def common_terms() -> dict[str, float]:
    """The share of all lessons that would hold each common term."""
    text = paths.read_text(os.path.join(os.path.dirname(__file__), "common_words.txt"))
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    blocks = "\n".join(lines).split("\n\n")
    shares: dict[str, float] = {}
    for block, share in zip(blocks, _SHARES_OF_BLOCKS, strict=True):
        shares |= dict.fromkeys(block.split(), share)
    return shares


def rare_terms(text: str) -> set[str]:
    """The terms of a text, but for the common ones."""
    return {term for term in analyzer.terms(text) if term not in common_terms()}


def overlap(one: str, other: str) -> float:
    """How far two titles name the same things, from 0 to 1. Common words do not count."""
    ours = rare_terms(one)
    theirs = rare_terms(other)
    if not ours or not theirs:
        return 0
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs))


class _View:
    """A query, or a part of one, that is scored by itself. `trust` scales its confidences."""

    def __init__(self, text: str, trust: float) -> None:
        self.trust = trust
        # A name counts little more than once, however many parts it is also found by.
        self.weights: Weights = {}
        for token in analyzer.tokens(text):
            weight = len(token) ** _PARTS_EXPONENT
            for term in token:
                self.weights[term] = max(self.weights.get(term, 0), weight)
        if len(self.weights) > _MAX_TERMS:
            weighted = list(self.weights.items())
            half = _MAX_TERMS // 2
            self.weights = dict(weighted[:half] + weighted[-half:])


def _error_lines(lines: list[str]) -> list[int]:
    """Where the most telling errors of a log are: first the outright ones at its two ends."""
    first_of_kind: dict[str, int] = {}
    for number, line in enumerate(lines):
        if signature.sounds_wrong(re.sub(ALL_IS_WELL, "", line)):
            # Lines that differ only in their numbers are one error.
            first_of_kind.setdefault(re.sub(r"\d+", "", line), number)
    errors = list(first_of_kind.values())
    outright = [number for number in errors if re.search(_OUTRIGHT_ERROR, lines[number])]
    ordered = outright[:_ERRORS_AT_EACH_END] + outright[-_ERRORS_AT_EACH_END:] + errors
    return list(dict.fromkeys(ordered))[:_MAX_ERRORS]


def _passage(lines: list[str], number: int) -> str:
    """An error's line, with the one before and the two after it unless they are chatter."""
    error = lines[number]
    near = lines[max(0, number - 1) : number + 3]
    return "\n".join(line for line in near if line == error or not re.search(CHATTER, line))


def _views(text: str) -> list[_View]:
    """The whole query and, for a pasted log, each error in it with and without its neighbours."""
    lines = [line[:_MAX_LINE_CHARS] for line in text.split("\n") if line.strip()]
    not_logged = "\n".join(line for line in lines if not re.search(LOGGED, line))
    views = [_View(not_logged or text, trust=1.0)]
    if len(lines) < _SHORTEST_LOG:
        return views
    errors = _error_lines(lines)
    passages = [_passage(lines, number) for number in errors]
    for passage in dict.fromkeys([*passages, "\n".join(passages)]):
        views.append(_View(passage, _TRUST_IN_PASSAGE))
    for number in errors:
        if re.search(_OUTRIGHT_ERROR, lines[number]):
            views.append(_View(lines[number], _TRUST_IN_LINE))
    return views


class _Collection:
    """The matches of a query's terms in several indexes, taken as one collection."""

    def __init__(self, matches: list[Matches], terms: set[str]) -> None:
        self._matches = matches
        self._total = sum(each.total for each in matches)
        self._holder_counts = dict.fromkeys(terms, 0)
        for each in matches:
            for term in terms:
                self._holder_counts[term] += each.count(term)

    def _rarity(self, term: str) -> float:
        expected = _PRIOR_LESSONS * common_terms().get(term, _SHARE_OF_OTHER_TERMS)
        share = (self._holder_counts[term] + expected) / (self._total + _PRIOR_LESSONS)
        return -math.log(max(min(share, _COMMONEST), _RAREST))

    def weights(self, view: _View) -> Weights:
        """Each term's weight in a view, times its rarity here."""
        return {term: weight * self._rarity(term) for term, weight in view.weights.items()}

    def _length(self, weights: Weights) -> float:
        """The length of a query's vector, to which a term that no document holds adds too."""
        sides = []
        for term, weight in weights.items():
            if self._holder_counts[term]:
                sides.append(weight)
            else:
                sides.append(_UNKNOWN_TERM * weight)
        return max(math.hypot(_PADDING, *sides), _LEAST_LENGTH)

    def _leaders(self, weights: Weights, count: int) -> dict[Address, float]:
        """The scores of each index's best documents, and of all that tie with the last of those."""
        leaders = {}
        for source, matches in enumerate(self._matches):
            scores = matches.scores(weights)
            least = min(heapq.nlargest(count, scores.values()), default=0)
            for document, score in scores.items():
                if score >= least:
                    leaders[source, document] = score
        return leaders

    def confidences(self, weights: Weights, limit: int) -> Iterator[tuple[Address, float]]:
        """For the best documents: the BM25F score less half the tenth's, over the query's length."""
        scores = self._leaders(weights, max(limit, _BASELINE_RANK))
        best_first = sorted(scores, key=lambda address: -scores[address])
        baseline = 0.0
        if len(best_first) >= _BASELINE_RANK:
            baseline = scores[best_first[_BASELINE_RANK - 1]] / 2
        length = self._length(weights)
        for address in best_first[: _MOST_TIES * limit]:
            yield address, (scores[address] - baseline) / length


def rank(
    indexes: Sequence[TextIndex], text: str, allowed: Places, limit: int, by_query: bool = False
) -> list[Hit]:
    """The best documents of several indexes. Each is judged by the view that suits it best."""
    views = _views(text)
    terms: set[str] = set()
    for view in views:
        terms.update(view.weights)
    matches = [index.lookup(terms, allowed, by_query) for index in indexes]
    collection = _Collection(matches, terms)

    best: dict[Address, float] = {}
    weights_of_best: dict[Address, Weights] = {}
    for view in views:
        weights = collection.weights(view)
        for address, in_view in collection.confidences(weights, limit):
            confidence = round(view.trust * in_view, 4)
            if confidence > best.get(address, -math.inf):
                best[address] = confidence
                weights_of_best[address] = weights

    hits = []
    for (source, document), confidence in best.items():
        matched = _matched_terms(matches[source], document, weights_of_best[source, document])
        hits.append(Hit(source, document, indexes[source].key(document), confidence, matched))
    hits.sort(key=lambda hit: (-hit.confidence, hit.source, hit.key))
    return hits[:limit]


def _matched_terms(matches: Matches, document: Document, weights: Weights) -> list[str]:
    held = [term for term in weights if matches.holds(document, term)]
    return sorted(held, key=lambda term: -weights[term])
