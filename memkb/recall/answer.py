"""The one recall function: exact matches, then ranked lessons, then reference docs, or silence."""

import math
import os
import re
from collections.abc import Iterator, Sequence

from memkb import index
from memkb.env import journal
from memkb.index import analyzer, ranking, rerank, vectors, wording
from memkb.index.documents import REFERENCE
from memkb.index.ranking import FLOOR
from memkb.lesson import card, marker, pattern, trigger, trust
from memkb.lesson.action import Action
from memkb.lesson.model import Lesson
from memkb.lesson.scope import Situation
from memkb.shell import signature
from memkb.shell.words import rough_words
from memkb.store.table import Table
from memkb.util.text import ends, plain, tokens, visible
from memkb.util.types import Json

_QUERY_CHARS = 1 << 21  # of a longer text, the head and the tail are used
_CANDIDATES = 20
_RUNNER_UP = 0.85  # of the best confidence: anything less is only in the same field
_REFERENCE_FLOOR = 0.8
_SAME_ERROR = 0.9  # the least confidence of a lesson whose error the query has in other names
_MOST_ALTERNATIVES = 4  # beside the best lesson for an error; of more, any choice is arbitrary
_CROWD = 300  # the most lessons with one error among which the best is chosen


class Found:
    """A candidate for an answer. `dropped` says why it is not in it."""

    def __init__(
        self,
        table: Table,
        lesson: Lesson,
        tier: int,
        score: float,
        why: str,
        terms: Sequence[str] = (),
        dropped: str = "",
        shared_error: str = "",
    ) -> None:
        self.table, self.lesson, self.tier, self.score, self.why = table, lesson, tier, score, why
        self.terms, self.dropped = list(terms), dropped
        self.likeness = 0.0  # the confidence that its words alone give
        self.shared_error = shared_error  # the wording that it has in common with the query's error

    @property
    def merit(self) -> float:
        """Tells lessons with one error apart: the closest in words, else the most often seen."""
        return self.likeness + 0.02 * math.log(max(self.lesson.seen, 1))

    @property
    def path(self) -> str:
        return os.path.join(self.table.base.root, *self.lesson.path.split("/"))


def prepare(text: str) -> str:
    """A query without colours and recalled text; of a huge one, its ends and its errors."""
    text = marker.strip(plain(ends(text, _QUERY_CHARS))).encode("utf-8", "replace").decode()
    if len(text) <= 20_000:
        return text
    lines = text.split("\n")
    alarms = re.compile(
        r"\berror|Error|ERR|[Ff]atal|FATAL|xception|not found|denied|unknown|No such|nvalid"
    )
    first = {
        re.sub(r"\d+", "", lines[n][:300]): n
        for n in reversed(range(len(lines)))
        if alarms.search(lines[n], 0, 2000)
    }
    marked = sorted(first.values())
    kept = {n + step for n in (*marked[:20], *marked[-20:]) for step in (-1, 0, 1, 2)}
    kept |= {*range(10), *range(len(lines) - 10, len(lines))}
    return "\n".join(ends(lines[n], 4000) for n in sorted(kept) if 0 <= n < len(lines))


def is_telling(lesson: Lesson, error: str, words: set[str]) -> bool:
    """Many tools say "permission denied". It means this lesson only if the tool is named too."""
    culprit = not rough_words(lesson.failed).isdisjoint(w.strip(":,.") for w in rough_words(error))
    rare = set(analyzer.terms(error)) - ranking.common_terms().keys()
    return (
        lesson.tool in words
        or (culprit and bool(rare))
        or (signature.sounds_wrong(error) and len(rare) > 3 - 2 * ("'" in error))
    )


def _exact(table: Table, text: str) -> Iterator[Found]:
    lines, words = [line for line in text.split("\n") if line.strip()], rough_words(text)
    for line in dict.fromkeys(map(signature.normalise, lines[:100] + lines[100:][-100:])):
        for lesson in table.with_error(line) if line else ():
            if lesson.path.startswith("lessons/") and is_telling(lesson, line, words):
                yield Found(
                    table,
                    lesson,
                    1,
                    1.0 if lesson.tool in words else 0.99,
                    "its error is in the query",
                    shared_error=wording.of(line),
                )
    for lesson in table.with_needle("output", text):
        if pattern.matches(lesson.error_pattern, text):
            # A pattern knows a kind of error, so a lesson with the very line goes before it.
            yield Found(table, lesson, 1, 0.98, "its error pattern matches the query")
    for lesson in table.watching(sorted(words)[:900]):
        assert lesson.trigger
        if not lesson.trigger.keys() & {"missing", "cwd", "shell"} and all(
            n in text for n in trigger.needs(lesson.trigger)
        ):
            pieces = [piece.removeprefix("$ ") for line in lines for piece in line.split("`")]
            if any(
                trigger.fits(lesson.trigger, Action(p))
                for p in pieces
                if lesson.trigger["program"] in p
            ):
                yield Found(table, lesson, 1, 1.0, "its trigger fits a command in the query")


def _ruled_out(lesson: Lesson, situation: Situation, terms: set[str]) -> str:
    """Conditions in words are held against the query.

    A phrase may be worded otherwise, so only one word rules a lesson out by its absence.
    """

    def said(condition: str) -> bool:
        wanted = set(analyzer.terms(condition))
        return (
            bool(wanted)
            and situation.meets(condition) is None
            and wanted <= terms | {p.partition(":")[2] for p in situation.places}
        )

    if reason := situation.rules_out(lesson.card):
        return reason
    if avoided := next(filter(said, lesson.avoid_when), ""):
        return f"its avoid_when says {avoided}"
    met = (
        situation.meets(each) or said(each) or len(each.split()) > 1 for each in lesson.applies_when
    )
    return (
        "none of its applies_when conditions holds" if lesson.applies_when and not any(met) else ""
    )


def _weigh(
    table: Table, words: ranking.TextIndex, lesson: Lesson, hit: ranking.Hit | None, text: str
) -> Found:
    """A candidate's confidence from its words, from their order, and from its error."""
    if hit is None:
        return Found(table, lesson, 2, 0, "no words")
    why = f"words {hit.confidence:.2f}: {' '.join(hit.terms[:8])}"
    found = Found(table, lesson, 2, hit.confidence, why, hit.terms)
    if found.score > FLOOR / 2 and (quoted := ranking.quotation(text, words.text(hit.document))):
        found.score += quoted
        found.why += f"; same wording +{quoted:.2f}"
    found.likeness = found.score
    found.shared_error = wording.shared_error(text, lesson)
    if found.shared_error:
        # Merit orders such lessons, but stays short of the 1 that marks a strong likeness.
        found.score = max(found.score, _SAME_ERROR + 0.09 * min(found.merit, 1))
        found.why += "; same error"
    return found


def _drop_weak(applying: list[Found]) -> None:
    """Hold candidates, which come best first, against the floor and against each other."""
    floor = max([FLOOR, *(_RUNNER_UP * each.score for each in applying if each.tier == 2)])
    if any(each.tier == 1 and each.lesson.failed for each in applying):
        floor = max(floor, 1.0)  # beside the very failure, a likeness must be strong
    by_error: dict[str, list[Found]] = {}
    for each in applying:
        is_best_for_its_error = each.shared_error and each.shared_error not in by_error
        least = FLOOR if is_best_for_its_error else floor
        if each.tier == 2 and each.score < least:
            each.dropped = f"below the floor of {least:.2f}"
        elif each.shared_error:
            by_error.setdefault(each.shared_error, []).append(each)
    for best, *others in by_error.values():
        _drop_alternatives(best, others)


def _drop_alternatives(best: Found, others: list[Found]) -> None:
    """An error alone brings one lesson. The others need a claim of their own, and must be few."""
    claimants = [each for each in others if each.tier == 1 or each.likeness >= FLOOR]
    for each in others:
        if len(claimants) > _MOST_ALTERNATIVES or each not in claimants:
            each.dropped = f"{best.lesson.id} has the same error and fits better"


class Recall:
    """Answers from some tables."""

    def __init__(
        self,
        tables: Sequence[Table],
        embed: int = 500,
    ) -> None:
        self.tables = tables
        self._embed = embed  # the most lessons to embed while a query waits
        self._indexes = [index.open_text(table) for table in tables]

    def close(self) -> None:
        for each in self._indexes:
            each.close()

    def _ranked(self, text: str, allowed: set[str] | None, limit: int) -> list[Found]:
        hits = {
            (hit.source, hit.key): hit for hit in ranking.rank(self._indexes, text, allowed, limit)
        }
        cosines: dict[tuple[int, str], float] = {}
        for number, each in enumerate(self._indexes) if vectors.is_ready() else ():
            cosines |= {
                (number, path): value
                for path, value in each.similarities(text, allowed, self._embed).items()
            }
        nearest = sorted(cosines, key=lambda key: -cosines[key])[:5]
        candidates = []
        for number, path in dict.fromkeys([*hits, *nearest]):
            if not (lesson := self.tables[number].at(path)):
                continue
            hit = hits.get((number, path))
            found = _weigh(self.tables[number], self._indexes[number], lesson, hit, text)
            if (cosine := cosines.get((number, path))) is not None:
                found.score = fuse(found.score, cosine)
                found.why += f"; meaning {cosine:.2f}"
            if hit or found.score > FLOOR / 2:
                candidates.append(found)
        return candidates

    def lessons(
        self, text: str, situation: Situation | None, limit: int = _CANDIDATES
    ) -> list[Found]:
        """Candidates, best first, with no floor. Without a situation, every lesson may be one."""
        found: dict[str, Found] = {}
        exact = (each for table in self.tables for each in _exact(table, text))
        allowed = situation.places if situation else None
        ranked = self._ranked(text, allowed, limit)
        if limit < _CROWD and sum(bool(each.shared_error) for each in ranked) > limit / 2:
            ranked = self._ranked(text, allowed, _CROWD)  # the best may lie past the limit
        for each in (*exact, *ranked):
            first = found.setdefault(each.lesson.id, each)
            first.terms = first.terms or each.terms
            first.likeness = first.likeness or each.likeness
        terms, standings = (
            set(analyzer.terms(f"{text} {situation.platform if situation else ''}")),
            trust.of(*found),
        )
        for each in found.values():
            each.dropped = _ruled_out(each.lesson, situation, terms) if situation else ""
            if (weight := standings[each.lesson.id].weight) != 1:
                each.score, each.why = each.score * weight, f"{each.why}; outcomes ×{weight:.2f}"
            newer = (card for table in self.tables for card in table.superseding(each.lesson.id))
            if situation and (newer_id := situation.superseding(newer)):
                each.dropped = f"{newer_id} supersedes it"
        mine = [
            each
            for each in found.values()
            if each.lesson.scope != "repo" or not situation or each.lesson.place in situation.places
        ]
        return sorted(mine, key=lambda each: (each.tier, -each.score, -each.merit, each.lesson.id))

    def _references(self, text: str, best: Lesson | None) -> Iterator[Found]:
        """A lesson's tool joins the query, so that the cheat sheet of the same command follows it."""
        hits = ranking.rank(self._indexes, f"{text} {best.tool}" if best else text, {REFERENCE}, 3)
        for hit in hits:
            path, _, number = hit.key.rpartition("#")
            for title, body in self.tables[hit.source].sections(path)[int(number) :][:1]:
                section = Lesson(hit.key.removeprefix("reference/"), title, body, path)
                same_tool = (
                    best is not None
                    and best.tool.lower() in title.lower().replace(":", " ").split()
                )
                floor = max(
                    _REFERENCE_FLOOR / 2 if same_tool else _REFERENCE_FLOOR,
                    _RUNNER_UP * hits[0].confidence,
                )
                why, weak = (
                    f"words {hit.confidence:.2f}: {' '.join(hit.terms[:8])}",
                    hit.confidence < floor,
                )
                yield Found(
                    self.tables[hit.source],
                    section,
                    3,
                    hit.confidence,
                    why,
                    dropped=f"below the floor of {floor:.2f}" * weak,
                )

    def context(
        self,
        text: str,
        situation: Situation,
        budget: int,
        limit: int,
        explain: bool = False,
    ) -> Json:
        """`text` of the answer, marker included, is within the budget."""
        text = prepare(text)
        found = self.lessons(text, situation)
        _drop_weak([each for each in found if not each.dropped])
        passing = [each for each in found if each.tier == 2 and not each.dropped]
        if order := rerank.scores(
            text,
            [f"{each.lesson.title}\n{each.lesson.error}\n{each.lesson.tip}" for each in passing],
        ):
            for each, score in zip(passing, order, strict=True):
                each.why += f"; rerank {score:.2f}"
            places = {id(each): -score for each, score in zip(passing, order, strict=True)}
            found.sort(key=lambda each: (each.tier, bool(each.dropped), places.get(id(each), 0)))
        found += self._references(
            text, next((each.lesson for each in found if not each.dropped), None)
        )
        items = _pack(found, budget, limit)
        answer = marker.wrap("\n\n".join(item["text"] for item in items)) if items else ""
        candidates = [each.lesson.id for each in found if each.tier < 3][:10]
        journal.note(
            "recalls",
            project=situation.project,
            candidates=candidates,
            selected=[i["id"] for i in items if i["tier"] < 3],
        )
        result: Json = {"items": items, "tokens": tokens(answer), "text": answer}
        if explain:
            result["explain"] = [
                {
                    "id": e.lesson.id,
                    "tier": e.tier,
                    "score": round(e.score, 3),
                    "returned": not e.dropped,
                    "why": "; ".join(filter(None, [e.dropped, e.why])),
                }
                for e in found
            ]
        return result


def fuse(confidence: float, cosine: float) -> float:
    """Texts that merely share a field reach a cosine near 0.4: more adds confidence, less takes it."""
    return confidence + 0.8 * (cosine - 0.39)


def _reference_forms(section: Lesson) -> Iterator[str]:
    """The section, then fewer and fewer of its paragraphs. A code block is never cut."""
    paragraphs = section.text.split("\n\n")
    for count in range(len(paragraphs), 0, -1):
        body = "\n".join(paragraphs[:count])
        if body.count("```") % 2 == 0 and not body.endswith(":"):
            yield f"Reference: {section.title}\n{body}"


def _pack(found: list[Found], budget: int, limit: int) -> list[Json]:
    items: list[Json] = []
    standings = trust.of(*(each.lesson.id for each in found if not each.dropped and each.tier < 3))
    for each in (each for each in found if not each.dropped):
        lesson = each.lesson
        forms = (
            _reference_forms(lesson)
            if each.tier == 3
            else card.forms(lesson.card, standings[lesson.id])
        )
        fitting = (
            form
            for form in map(visible, forms)
            if tokens(marker.wrap("\n\n".join([*(i["text"] for i in items), form]))) <= budget
        )
        if len(items) >= limit:
            each.dropped = f"past the limit of {limit}"
        elif each.tier == 3 and any(
            other.dropped.startswith("past the budget") for other in found if other.tier < 3
        ):
            each.dropped = "a lesson did not fit, and reference docs never take its place"
        elif text := next(fitting, ""):
            kind = "reference" if each.tier == 3 else "lesson"
            facts = {
                "id": lesson.id,
                "kind": kind,
                "tier": each.tier,
                "score": round(each.score, 3),
                "title": lesson.title,
            }
            items.append(facts | {"text": text, "path": each.path, "origin": lesson.origin or None})
        else:
            each.dropped = f"past the budget of {budget} tokens"
    return items
