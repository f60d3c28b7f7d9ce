"""A ranked list for people: no floor and no budget, but filters and highlights."""

from dataclasses import dataclass

from memkb.lesson.model import Lesson
from memkb.recall import snippet
from memkb.recall.answer import Recall, prepare
from memkb.recall.candidate import RANKED, Match
from memkb.results.recall import SearchHit

_CANDIDATES_PER_HIT = 10
_EVERY_LESSON = 100_000


@dataclass(frozen=True)
class Filters:
    """What a lesson must have to be listed. Anything passes a filter that is left empty."""

    tags: tuple[str, ...] = ()
    category: str = ""
    tool: str = ""
    project: str | None = None  # None for every project's lessons

    def admit(self, lesson: Lesson) -> bool:
        if any(tag.lower() not in lesson.tags for tag in self.tags):
            return False
        if self.category and self.category.lower() != lesson.category:
            return False
        if self.tool and self.tool.lower() not in (lesson.tool.lower(), *lesson.tags):
            return False
        return self.project is None or lesson.serves(self.project)

    def among(self, candidates: list[Match]) -> list[Match]:
        return [each for each in candidates if self.admit(each.lesson)]


def _most_repeated(recall: Recall) -> list[Match]:
    found = []
    for table in recall.tables:
        for lesson in table.lessons():
            found.append(Match(table, lesson, RANKED, 0, ""))
    return sorted(found, key=lambda each: -each.lesson.seen)


def _matching(recall: Recall, text: str, filters: Filters, limit: int) -> list[Match]:
    """The lessons that pass the filters, best first. Those come last, and so change no score."""
    if not text.strip():
        return filters.among(_most_repeated(recall))
    wanted = _CANDIDATES_PER_HIT * limit
    found = recall.lessons(text, None, wanted, by_query=True)
    may_be_more = len(found) >= wanted
    if may_be_more and len(filters.among(found)) < limit:
        found = recall.lessons(text, None, _EVERY_LESSON, by_query=True)
    return filters.among(found)


def _successor(recall: Recall, old: Match, filters: Filters) -> Match | None:
    """The lesson that supersedes one, with its score, so that it takes its place in the list."""
    for table in recall.tables:
        for card in table.superseding(old.lesson.id):
            newer = table.find(card["id"])
            if newer and newer.id != old.lesson.id and filters.admit(newer):
                why = f"it supersedes {old.lesson.id}"
                found = Match(table, newer, old.tier, old.score, why)
                found.terms = old.terms
                return found
    return None


def _hit(found: Match, superseded_by: str | None) -> SearchHit:
    lesson = found.lesson
    terms = set(found.terms)
    line = snippet.of(lesson, terms)
    return {
        "id": lesson.id,
        "title": lesson.title,
        "tier": found.tier,
        "score": round(found.score, 3),
        "why": found.why,
        "tool": lesson.tool,
        "category": lesson.category,
        "tags": list(lesson.tags),
        "scope": lesson.scope,
        "key": lesson.key,
        "snippet": line,
        "highlights": snippet.highlights(line, terms),
        "path": found.path,
        "origin": lesson.origin or None,
        "evidence": sorted(found.table.files.stamps(f"evidence/{lesson.id}")),
        "superseded_by": superseded_by,
    }


def search(recall: Recall, text: str, filters: Filters, limit: int) -> list[SearchHit]:
    """The lessons that best match a text, or with no text the most repeated."""
    found = _matching(recall, prepare(text), filters, limit)
    listed: dict[str, Match] = {}
    successor_ids: dict[str, str] = {}
    for each in found[:limit]:
        if newer := _successor(recall, each, filters):
            listed.setdefault(newer.lesson.id, newer)
            successor_ids[each.lesson.id] = newer.lesson.id
        listed.setdefault(each.lesson.id, each)
    shown = list(listed.values())[:limit]
    return [_hit(each, successor_ids.get(each.lesson.id)) for each in shown]
