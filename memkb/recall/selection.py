"""Choose among a query's candidates: those that apply, that are strong enough, and that fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memkb.index import analyzer, rerank
from memkb.index.ranking import FLOOR
from memkb.lesson import card, marker, trust
from memkb.recall.candidate import EXACT, RANKED, REFERENCE, Match, kept
from memkb.util.text import tokens, visible

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from memkb.lesson.model import Lesson
    from memkb.lesson.scope import Situation
    from memkb.results.recall import ContextItem

_RUNNER_UP = 0.85  # of the best confidence: anything less is only in the same field
_STRONG = 1.0  # the floor beside a lesson on the very failure
_REFERENCE_FLOOR = 0.8
_SAME_TOOL_FLOOR = _REFERENCE_FLOOR / 2  # for a reference section on the best lesson's tool
_MOST_ALTERNATIVES = 4  # beside the best lesson for an error; of more, any choice is arbitrary


class Conditions:
    """Holds lessons' conditions against a situation, and those in words against the query."""

    def __init__(self, situation: Situation, query: str) -> None:
        self._situation = situation
        self._terms = set(analyzer.terms(f"{query} {situation.platform}"))
        self._terms.update(place.partition(":")[2] for place in situation.places)

    def _is_said(self, condition: str) -> bool:
        is_in_words = self._situation.meets(condition) is None
        wanted = set(analyzer.terms(condition))
        return is_in_words and bool(wanted) and wanted <= self._terms

    def _may_hold(self, condition: str) -> bool:
        # A phrase may be worded otherwise, so only one word rules a lesson out by its absence.
        is_phrase = len(condition.split()) > 1
        return is_phrase or self._situation.meets(condition) or self._is_said(condition)

    def rule_out(self, lesson: Lesson) -> str:
        """Why a lesson does not apply, if it does not."""
        if reason := self._situation.rules_out(lesson.card):
            return reason
        for condition in lesson.avoid_when:
            if self._is_said(condition):
                return f"its avoid_when says {condition}"
        if lesson.applies_when and not any(map(self._may_hold, lesson.applies_when)):
            return "none of its applies_when conditions holds"
        return ""


def _drop_below(floor: float, candidate: Match) -> None:
    if candidate.score < floor:
        candidate.dropped = f"below the floor of {floor:.2f}"


def _floor_beside(lessons: list[Match]) -> float:
    floor = FLOOR
    for each in lessons:
        if each.tier == RANKED:
            floor = max(floor, _RUNNER_UP * each.score)
        elif each.lesson.failed:
            floor = max(floor, _STRONG)
    return floor


def _drop_alternatives(best: Match, others: list[Match]) -> None:
    """An error alone brings one lesson. The others need a claim of their own, and must be few."""
    claimants = [each for each in others if each.tier == EXACT or each.likeness >= FLOOR]
    for each in others:
        if len(claimants) > _MOST_ALTERNATIVES or each not in claimants:
            each.dropped = f"{best.lesson.id} has the same error and fits better"


def drop_weak_lessons(lessons: list[Match]) -> None:
    """Hold lessons, which come best first, against the floor and against each other."""
    floor = _floor_beside(lessons)
    by_error: dict[str, list[Match]] = {}
    for each in lessons:
        if each.tier == RANKED:
            # A log may hold several errors, and the best lesson for one has no rival in the others'.
            is_best_for_its_error = each.shared_error and each.shared_error not in by_error
            _drop_below(FLOOR if is_best_for_its_error else floor, each)
        if each.shared_error and not each.dropped:
            by_error.setdefault(each.shared_error, []).append(each)
    for best, *others in by_error.values():
        _drop_alternatives(best, others)


def drop_weak_references(sections: list[Match], tool: str) -> None:
    """Hold sections, which come best first, against their floor. `tool` is the best lesson's."""
    for each in sections:
        floor = _REFERENCE_FLOOR
        if tool.lower() in each.lesson.title.lower().replace(":", " ").split():
            floor = _SAME_TOOL_FLOOR
        _drop_below(max(floor, _RUNNER_UP * sections[0].score), each)


def reranked(lessons: list[Match], query: str) -> list[Match]:
    """The ranked lessons in the order of the user's rerank endpoint, if there is one."""
    passing = [each for each in kept(lessons) if each.tier == RANKED]
    texts = [f"{each.lesson.title}\n{each.lesson.error}\n{each.lesson.tip}" for each in passing]
    scores = rerank.scores(query, texts)
    if not scores:
        return lessons
    score_of = dict(zip(passing, scores, strict=True))
    for each, score in score_of.items():
        each.why += f"; rerank {score:.2f}"
    return sorted(lessons, key=lambda each: (each.tier, bool(each.dropped), -score_of.get(each, 0)))


def _reference_forms(section: Lesson) -> Iterator[str]:
    """The section, then fewer and fewer of its paragraphs."""
    paragraphs = section.text.split("\n\n")
    for count in range(len(paragraphs), 0, -1):
        body = "\n".join(paragraphs[:count])
        # A code block is never cut, nor parted from the line that announces it.
        if body.count("```") % 2 == 0 and not body.endswith(":"):
            yield f"Reference: {section.title}\n{body}"


def joined(texts: list[str]) -> str:
    """The text of an answer, within memkb's marker."""
    if not texts:
        return ""
    return marker.wrap("\n\n".join(texts))


def _fullest(forms: Iterable[str], items: list[ContextItem], budget: int) -> str:
    """The first form that fits the budget beside the items so far, or nothing."""
    texts = [item["text"] for item in items]
    for form in map(visible, forms):
        if tokens(joined([*texts, form])) <= budget:
            return form
    return ""


def _item(candidate: Match, text: str) -> ContextItem:
    return {
        "id": candidate.lesson.id,
        "kind": "reference" if candidate.tier == REFERENCE else "lesson",
        "tier": candidate.tier,
        "score": round(candidate.score, 3),
        "title": candidate.lesson.title,
        "text": text,
        "path": candidate.path,
        "origin": candidate.lesson.origin or None,
    }


def pack(lessons: list[Match], sections: list[Match], budget: int, limit: int) -> list[ContextItem]:
    """As many lessons and then reference sections as fit. Those that do not are dropped."""
    items: list[ContextItem] = []
    standings = trust.of(*(each.lesson.id for each in lessons))
    past_the_budget: set[int] = set()  # the tiers of which something has not fitted
    for each in lessons + sections:
        if len(items) >= limit:
            each.dropped = f"past the limit of {limit}"
            continue
        if each.tier != REFERENCE:
            forms: Iterable[str] = card.forms(each.lesson.card, standings[each.lesson.id])
        elif past_the_budget - {REFERENCE}:
            each.dropped = "a lesson did not fit, and reference docs never take its place"
            continue
        else:
            forms = _reference_forms(each.lesson)
        if text := _fullest(forms, items, budget):
            items.append(_item(each, text))
        else:
            each.dropped = f"past the budget of {budget} tokens"
            past_the_budget.add(each.tier)
    return items
