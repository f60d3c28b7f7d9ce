"""A ranked list for people: no floor and no budget, but filters and highlights."""

import re
from dataclasses import dataclass

from memkb.index import analyzer
from memkb.lesson.model import Lesson
from memkb.recall.answer import Found, Recall, prepare
from memkb.util import markdown
from memkb.util.text import visible
from memkb.util.types import Json

_SNIPPET = 160


@dataclass(frozen=True)
class Filters:
    tags: tuple[str, ...] = ()
    category: str = ""
    tool: str = ""
    project: str | None = None  # None for every project's lessons

    def admit(self, lesson: Lesson) -> bool:
        return (
            {tag.lower() for tag in self.tags} <= set(lesson.tags)
            and self.category.lower() in ("", lesson.category)
            and self.tool.lower() in ("", lesson.tool.lower(), *lesson.tags)
            and (self.project is None or lesson.serves(self.project))
        )


def _spans(line: str, terms: set[str]) -> list[list[int]]:
    spans = [
        list(m.span())
        for m in re.finditer(r"-{0,2}\w+(?:[./-]\w+)*", line)
        if m[0].isascii() and not terms.isdisjoint(analyzer.terms(m[0]))
    ]
    for found in re.finditer(r"[^\x00-\x7f\W]\w*|\w+[^\x00-\x7f\W]\w*", line):
        inner = [
            [m.start() + found.start(), m.end() + found.start()]
            for t in terms
            if not t.isascii()
            for m in re.finditer(re.escape(t), found[0])
        ]
        spans += inner or (
            [list(found.span())] if not terms.isdisjoint(analyzer.terms(found[0])) else []
        )
    return sorted(spans)


def _snippet(lesson: Lesson, terms: set[str]) -> tuple[str, list[list[int]]]:
    """The line that has most of the query's terms, and where they stand in it."""
    lines = [
        line.strip()
        for line in markdown.split_front(lesson.text)[1]
        .partition("\n## Source\n")[0][:20_000]
        .split("\n")
    ]
    lines = [visible(line) for line in lines if line and not line.startswith(("#", "```"))] or [""]
    best = max(lines, key=lambda line: len(terms.intersection(analyzer.terms(line))))
    first = next(iter(_spans(best, terms)), [0])[0]
    start = best.rfind(" ", 0, max(0, first - 30)) + 1 if len(best) > _SNIPPET else 0
    text = (
        ("…" if start else "")
        + best[start : start + _SNIPPET]
        + ("…" if len(best) > start + _SNIPPET else "")
    )
    return text, _spans(text, terms)


def _successor(recall: Recall, old: Found, filters: Filters) -> Found | None:
    for table in recall.tables:
        for card in table.superseding(old.lesson.id):
            newer = table.find(card["id"])
            if newer and newer.id != old.lesson.id and filters.admit(newer):
                why = f"it supersedes {old.lesson.id}"
                return Found(table, newer, old.tier, old.score, why, old.terms)
    return None


def _successors_first(
    recall: Recall, found: list[Found], filters: Filters
) -> list[tuple[Found, str | None]]:
    """Each hit, with the id of the lesson that supersedes it and so takes its place."""
    listed: dict[str, Found] = {}
    newer_ids = {}
    for each in found:
        if newer := _successor(recall, each, filters):
            listed.setdefault(newer.lesson.id, newer)
            newer_ids[each.lesson.id] = newer.lesson.id
        listed.setdefault(each.lesson.id, each)
    return [(each, newer_ids.get(name)) for name, each in listed.items()]


def search(recall: Recall, text: str, filters: Filters, limit: int) -> list[Json]:
    """With no text, the lessons that pass the filters, most repeated first."""
    text = prepare(text)
    if text.strip():
        found = recall.lessons(text, None, 10 * limit)
        if sum(filters.admit(each.lesson) for each in found) < limit and len(found) >= 10 * limit:
            found = recall.lessons(text, None, 100_000)
    else:
        found = [
            Found(table, lesson, 2, 0, "") for table in recall.tables for lesson in table.lessons()
        ]
        found.sort(key=lambda each: -each.lesson.seen)
    hits = []
    admitted = [each for each in found if filters.admit(each.lesson)][:limit]
    for each, newer_id in _successors_first(recall, admitted, filters)[:limit]:
        lesson, (snippet, highlights) = each.lesson, _snippet(each.lesson, set(each.terms))
        evidence = sorted(each.table.files.stamps(f"evidence/{lesson.id}"))
        ranked = {
            "id": lesson.id,
            "title": lesson.title,
            "tier": each.tier,
            "score": round(each.score, 3),
            "why": each.why,
        }
        about = {
            "tool": lesson.tool,
            "category": lesson.category,
            "tags": list(lesson.tags),
            "scope": lesson.scope,
            "key": lesson.key,
        }
        hits.append(
            ranked
            | about
            | {
                "snippet": snippet,
                "highlights": highlights,
                "path": each.path,
                "origin": lesson.origin or None,
                "evidence": evidence,
                "superseded_by": newer_id,
            }
        )
    return hits
