"""Everything that the site shows, read from git and the base's files alone, so builds repeat."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from memkb.env import paths
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.reports import failures
from memkb.review import audit, pullrequest, sync
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner
from memkb.util.types import Json


def page_name(name: str) -> str:
    """A file name for an id, a tag or a key: itself where that is safe on every system."""
    plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,100}", name) and name not in ("index", "readme")
    return name if plain else paths.file_name(name).lower()


@dataclass
class Item:
    lesson: Lesson
    status: str
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by page
    events: list[Json] = field(default_factory=list)
    edit_url: str = ""

    @property
    def page(self) -> str:
        return f"lesson/{page_name(self.lesson.id)}"

    @property
    def days(self) -> list[str]:
        return sorted(filter(None, (each.at[:10] for each in self.evidence.values()))) or list(
            filter(None, [self.lesson.created])
        )

    @property
    def added(self) -> str:
        """An imported note without a date is of unknown age."""
        committed = "" if self.lesson.origin else next((e["at"][:10] for e in self.events), "")
        return self.lesson.created or committed

    @property
    def seen(self) -> int:
        return max(self.lesson.seen, len({each.source for each in self.evidence.values()}))

    @property
    def facets(self) -> dict[str, list[str]]:
        lesson = self.lesson
        values = {
            "tool": [lesson.tool],
            "category": [lesson.category],
            "tag": lesson.tags,
            "project": [lesson.key * (lesson.scope == "repo")],
            "query": [lesson.query],
        }
        return {facet: list(dict.fromkeys(filter(None, each))) for facet, each in values.items()}


class Content:
    def __init__(self, base: Base, proposed: bool) -> None:
        catalog = Catalog(base)
        self.title = base.settings.title or (
            f"Lessons of {base.settings.project.rpartition('/')[2]}"
            if "/" in base.settings.project
            else "Lessons"
        )
        self.warnings = catalog.approved.warnings()
        items = {
            each.id: Item(each, "retired")
            for each in catalog.approved.lessons("rejected")
            if each.retired
        }
        items |= {each.id: Item(each, "approved") for each in reversed(catalog.approved.lessons())}
        if proposed and base.repo:
            merged = base.on_default_branch()
            in_pr = [
                item.lesson
                for item in items.values()
                if item.status == "approved" and item.lesson.path not in merged
            ]
            waiting = [entry.lesson for entry in catalog.waiting() if entry.change != "retire"]
            items |= {each.id: Item(each, "proposed") for each in in_pr + waiting}
        landed = catalog.approved.files.stamps("evidence")
        for path, evidence in catalog.evidence(*items).items():
            if proposed or path in landed:
                items[owner(path)].evidence[
                    f"evidence/{page_name(owner(path))}-{page_name(path.rpartition('/')[2][:-3])}"
                ] = evidence
        self.events = audit.trail(base, pending=proposed)
        self.commit_url = pullrequest.forge_link(base, "commit") if base.repo else ""
        by_file = {owner(item.lesson.path): item for item in items.values()}
        for event in (event for event in self.events if event["id"] in by_file):
            by_file[event["id"]].events.append(event)
        branch = self.commit_url and (sync.default_branch(base) or base.settings.branch or "main")
        for item in (item for item in items.values() if branch and item.status != "proposed"):
            path = quote(f"{branch}/{base.prefix}{item.lesson.path}")
            item.edit_url = f"{self.commit_url.removesuffix('commit')}edit/{path}"
        self.items = dict(sorted(items.items(), key=lambda pair: (-pair[1].seen, pair[0])))
        self.by_file = by_file
        self.live = [item for item in self.items.values() if item.status != "retired"]
        self.groups: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
        for item in self.live:
            for facet, values in item.facets.items():
                for value in values:
                    self.groups[facet][value].append(item)
        latest = max(
            [
                "2000-01-01",
                *(e["at"][:10] for e in self.events),
                *(day for item in self.live for day in item.days),
            ]
        )
        rows = [
            failures.Row(item.lesson, item.status, item.seen, item.days)
            for item in self.items.values()
        ]
        self.report = failures.report(
            rows, base.repo.root if base.repo and base.settings.project else "", latest
        )

    def related(self, item: Item) -> list[Item]:
        """Lessons that share its tool or its rarer tags."""
        scores: dict[str, float] = defaultdict(float)
        for facet in ("tool", "tag"):
            for group in (
                self.groups[facet][value]
                for value in item.facets[facet]
                if value in self.groups[facet]
            ):
                for other in group[:12]:
                    scores[other.lesson.id] += len(group) ** -0.5
        linked = (
            self.by_file.get(owner(f"lessons/{unquote(path)}"))
            for path in re.findall(r"\]\(([^):]+\.md)\)", item.lesson.text)
        )
        under = [other for other in linked if other and other is not item]
        scores.pop(item.lesson.id, None)
        return under or [
            self.items[name] for name in sorted(scores, key=lambda name: -scores[name])[:4]
        ]
