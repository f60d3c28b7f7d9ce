"""The one way out: exact matches, then ranked lessons, then reference docs, or else silence."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from memkb import index
from memkb.env import journal
from memkb.index import documents, ranking, vectors, wording
from memkb.lesson import marker, trust
from memkb.lesson.model import Lesson
from memkb.recall import exact, selection
from memkb.recall.candidate import RANKED, REFERENCE, Match, kept
from memkb.util.text import ends, plain, tokens

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from memkb.index.protocol import Places
    from memkb.lesson.model import Card
    from memkb.lesson.scope import Situation
    from memkb.results.recall import ContextAnswer, Explanation
    from memkb.store.table import Table

    Address = tuple[int, str]  # the number of a table, and the path of a lesson in it


_QUERY_CHARS = 1 << 21  # of a longer text, the head and the tail are used
_HUGE_QUERY = 20_000  # characters past which only the ends and the errors are used
_ALARM = r"\berror|Error|ERR|[Ff]atal|FATAL|xception|not found|denied|unknown|No such|nvalid"
_ALARM_WITHIN = 2000  # characters from the start of a line
_ALIKE_CHARS = 300  # lines that start with so many of the same, numbers aside, are one error
_ERRORS_AT_EACH_END = 20
_LINES_AT_EACH_END = 10
_LINE_CHARS = 4000

_CANDIDATES = 20
_CROWD = 300  # the most lessons with one error among which the best is chosen
_NEAREST = 5  # lessons that are candidates by their meaning alone
_REFERENCES = 3
_JOURNALLED = 10  # of the candidates
_TERMS_SHOWN = 8

_PLAUSIBLE = ranking.FLOOR / 2  # a lesson of less confidence is not worth a closer look
_SAME_ERROR = 0.9  # the least confidence of a lesson whose error the query has in other names
_MERIT_SPAN = 0.09  # merit orders such lessons, but keeps them short of the 1 of a strong likeness
# Texts that merely share a field reach about this cosine. More adds confidence, and less takes it.
_NEUTRAL_COSINE = 0.39
_WEIGHT_OF_MEANING = 0.8


def _errors_and_ends(lines: list[str]) -> list[str]:
    """The first and last lines of a huge log, and those around its first and last errors."""
    alarm = re.compile(_ALARM)
    first_of_kind: dict[str, int] = {}
    for number, line in enumerate(lines):
        if alarm.search(line, 0, _ALARM_WITHIN):
            first_of_kind.setdefault(re.sub(r"\d+", "", line[:_ALIKE_CHARS]), number)
    errors = list(first_of_kind.values())
    wanted = {*range(_LINES_AT_EACH_END), *range(len(lines) - _LINES_AT_EACH_END, len(lines))}
    for number in errors[:_ERRORS_AT_EACH_END] + errors[-_ERRORS_AT_EACH_END:]:
        wanted.update(range(number - 1, number + 3))
    return [ends(line, _LINE_CHARS) for number, line in enumerate(lines) if number in wanted]


def prepare(text: str) -> str:
    """A query without colours and recalled text. Of a huge one, only its ends and its errors."""
    text = marker.strip(plain(ends(text, _QUERY_CHARS)))
    # SQLite and Whoosh cannot take a lone surrogate.
    text = text.encode("utf-8", "replace").decode()
    if len(text) <= _HUGE_QUERY:
        return text
    return "\n".join(_errors_and_ends(text.split("\n")))


def _by_words(table: Table, lesson: Lesson, tier: int, hit: ranking.Hit) -> Match:
    why = f"words {hit.confidence:.2f}: {' '.join(hit.terms[:_TERMS_SHOWN])}"
    found = Match(table, lesson, tier, hit.confidence, why)
    found.terms = hit.terms
    return found


def _weigh_outcomes(lessons: list[Match]) -> None:
    standings = trust.of(*(each.lesson.id for each in lessons))
    for each in lessons:
        weight = standings[each.lesson.id].weight
        if weight != 1:
            each.score *= weight
            each.why += f"; outcomes ×{weight:.2f}"


def _once_each(candidates: list[Match]) -> list[Match]:
    """The first candidate for each lesson. An exact match takes over what its words showed."""
    by_id: dict[str, Match] = {}
    for each in candidates:
        first = by_id.setdefault(each.lesson.id, each)
        first.terms = first.terms or each.terms
        first.likeness = first.likeness or each.likeness
    return list(by_id.values())


def _explanation(candidate: Match) -> Explanation:
    why = candidate.why
    if candidate.dropped:
        why = f"{candidate.dropped}; {why}"
    return {
        "id": candidate.lesson.id,
        "tier": candidate.tier,
        "score": round(candidate.score, 3),
        "returned": not candidate.dropped,
        "why": why,
    }


class Recall:
    """Answers queries from the tables of some bases, taken as one collection."""

    def __init__(self, tables: Sequence[Table], embed: int = 500) -> None:
        self.tables = tables
        self._embed = embed  # the most lessons to embed while a query waits
        self._indexes = [index.open_text(table) for table in tables]

    def close(self) -> None:
        for each in self._indexes:
            each.close()

    def _weighed(self, lesson: Lesson, hit: ranking.Hit, text: str) -> Match:
        """A lesson with its confidence from its words, from their order, and from its error."""
        found = _by_words(self.tables[hit.source], lesson, RANKED, hit)
        if found.score > _PLAUSIBLE:
            gain = wording.quotation(text, self._indexes[hit.source].text(hit.document))
            if gain:
                found.score += gain
                found.why += f"; same wording +{gain:.2f}"
        found.likeness = found.score
        found.shared_error = wording.shared_error(text, lesson)
        if found.shared_error:
            found.score = max(found.score, _SAME_ERROR + _MERIT_SPAN * min(found.merit, 1))
            found.why += "; same error"
        return found

    def _cosines(self, text: str, allowed: Places) -> dict[Address, float]:
        """How near each lesson is to a query in meaning. Empty without the `semantic` extra."""
        cosines: dict[Address, float] = {}
        if vectors.is_ready():
            for source, each in enumerate(self._indexes):
                for path, cosine in each.similarities(text, allowed, self._embed).items():
                    cosines[source, path] = cosine
        return cosines

    def _ranked(self, text: str, allowed: Places, limit: int, by_query: bool) -> list[Match]:
        hits = ranking.rank(self._indexes, text, allowed, limit, by_query)
        hit_at = {(hit.source, hit.key): hit for hit in hits}
        cosines = self._cosines(text, allowed)
        nearest = sorted(cosines, key=lambda address: -cosines[address])[:_NEAREST]
        candidates = []
        for source, path in dict.fromkeys([*hit_at, *nearest]):
            lesson = self.tables[source].at(path)
            if lesson is None:
                continue
            if hit := hit_at.get((source, path)):
                found = self._weighed(lesson, hit, text)
            else:
                found = Match(self.tables[source], lesson, RANKED, 0, "no words")
            cosine = cosines.get((source, path))
            if cosine is not None:
                found.score += _WEIGHT_OF_MEANING * (cosine - _NEUTRAL_COSINE)
                found.why += f"; meaning {cosine:.2f}"
            if hit or found.score > _PLAUSIBLE:
                candidates.append(found)
        return candidates

    def _superseding(self, lesson: Lesson) -> Iterator[Card]:
        for table in self.tables:
            yield from table.superseding(lesson.id)

    def _held_against(self, situation: Situation, text: str, lessons: list[Match]) -> list[Match]:
        """Drop the lessons that do not apply. Another project's are not even named."""
        conditions = selection.Conditions(situation, text)
        ours = [each for each in lessons if each.lesson.serves(situation.project)]
        for each in ours:
            if newer_id := situation.superseding(self._superseding(each.lesson)):
                each.dropped = f"{newer_id} supersedes it"
            else:
                each.dropped = conditions.rule_out(each.lesson)
        return ours

    def lessons(
        self,
        text: str,
        situation: Situation | None,
        limit: int = _CANDIDATES,
        by_query: bool = False,
    ) -> list[Match]:
        """Candidates, best first, with no floor. Without a situation, every lesson may be one.

        `by_query` is as in `TextIndex.lookup`.
        """
        allowed = situation.places if situation else None
        ranked = self._ranked(text, allowed, limit, by_query)
        with_its_error = [each for each in ranked if each.shared_error]
        # Where many lessons share the query's error, the best of them may lie past the limit.
        if limit < _CROWD and len(with_its_error) > limit / 2:
            ranked = self._ranked(text, allowed, _CROWD, by_query)
        matches: list[Match] = []
        for table in self.tables:
            matches += exact.matches(table, text)
        found = _once_each(matches + ranked)
        if situation:
            found = self._held_against(situation, text, found)
        _weigh_outcomes(found)
        return sorted(found, key=lambda each: (each.tier, -each.score, -each.merit, each.lesson.id))

    def _references(self, text: str, lessons: list[Match]) -> list[Match]:
        """The reference sections that may follow some lessons."""
        tool = ""
        # The best lesson's tool joins the query, so that the page of the same command follows it.
        if lessons:
            tool = lessons[0].lesson.tool
            text = f"{text} {tool}"
        found = []
        for hit in ranking.rank(self._indexes, text, {documents.REFERENCE}, _REFERENCES):
            table = self.tables[hit.source]
            path, _, number = hit.key.rpartition("#")
            sections = table.sections(path)
            # The file may have changed since it was indexed.
            if int(number) < len(sections):
                title, body = sections[int(number)]
                section = Lesson(hit.key.removeprefix("reference/"), title, body, path)
                found.append(_by_words(table, section, REFERENCE, hit))
        selection.drop_weak_references(found, tool)
        return found

    def context(
        self, text: str, situation: Situation, budget: int, limit: int, explain: bool = False
    ) -> ContextAnswer:
        """What an agent should know. The answer's `text`, marker included, is within the budget."""
        text = prepare(text)
        lessons = self.lessons(text, situation)
        selection.drop_weak_lessons(kept(lessons))
        lessons = selection.reranked(lessons, text)
        sections = self._references(text, kept(lessons))
        items = selection.pack(kept(lessons), kept(sections), budget, limit)
        journal.note(
            "recalls",
            project=situation.project,
            candidates=[each.lesson.id for each in lessons[:_JOURNALLED]],
            selected=[each.lesson.id for each in kept(lessons)],
        )
        whole = selection.joined([item["text"] for item in items])
        answer: ContextAnswer = {"items": items, "tokens": tokens(whole), "text": whole}
        if explain:
            answer["explain"] = [_explanation(each) for each in lessons + sections]
        return answer
