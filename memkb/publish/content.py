"""Everything that the site shows, read from git and the base's files alone, so builds repeat."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from memkb.env import paths
from memkb.lesson import evidence, formats
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.reports import failures
from memkb.review import audit, checkout, counts, forge, sync
from memkb.review.counts import Figures
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner, read_evidence
from memkb.store.files import Files
from memkb.store.rows import as_indexed
from memkb.util.types import Json

_MARKS = {"new": "new", "revise": "changed", "retire": "to retire"}


def page_name(name: str) -> str:
    """A file name for an id, a tag or a key: itself where that is safe on every system."""
    plain = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,100}", name) and name not in ("index", "readme")
    return name if plain else paths.file_name(name).lower()


@dataclass
class ShownLesson:
    """`status` is the default branch's word, and `mark` what a preview would change in that."""

    lesson: Lesson
    status: str
    page: str
    mark: str = ""
    reason: str = ""  # why it is retired, or is to be
    figures: Figures = field(default_factory=lambda: Figures(1))
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by page
    events: list[Json] = field(default_factory=list)
    successor: "ShownLesson | None" = None

    @property
    def is_advice(self) -> bool:
        return not (self.status == "retired" or self.mark == "to retire" or self.successor)

    @property
    def is_edited(self) -> bool:
        return evidence.is_edited(self.lesson, (each.body for each in self.evidence.values()))

    @property
    def days(self) -> list[str]:
        return sorted(self.figures.days)

    @property
    def added(self) -> str:
        """An imported note without a date is of unknown age."""
        committed = "" if self.lesson.origin else next((e["at"][:10] for e in self.events), "")
        return self.lesson.created or committed

    @property
    def seen(self) -> int:
        return self.figures.seen

    @property
    def facets(self) -> dict[str, list[str]]:
        lesson = self.lesson
        values = {
            "tool": [lesson.tool],
            "category": [lesson.category],
            "tag": lesson.tags,
            "project": [lesson.project],
            "query": [lesson.query],
        }
        return {facet: list(dict.fromkeys(filter(None, each))) for facet, each in values.items()}


def _item(lesson: Lesson, status: str) -> ShownLesson:
    return ShownLesson(lesson, status, f"lesson/{page_name(lesson.id)}", reason=lesson.reason)


class Content:
    """With `edits`, what the checkout changes is shown and marked; with `proposed`, proposals too."""

    def __init__(self, base: Base, proposed: bool, edits: bool = False) -> None:
        self._base, self._catalog = base, Catalog(base, landed=True)
        project = base.settings.project
        named = f"Lessons of {project.rpartition('/')[2]}" if "/" in project else "Lessons"
        self.title = base.settings.title or named
        self.warnings = self._catalog.approved.warnings()
        self.notices: list[str] = []
        self.items = self._landed()
        sources = [self._catalog.approved.files]
        if proposed and self._catalog.pending:
            for entry in self._catalog.waiting():
                self._mark(entry.change, entry.lesson, entry.lesson.reason)
            sources.append(self._catalog.pending.files)
        if proposed or (edits and base.settings.review == "pr"):
            self._mark_checkout()
            sources.append(base.work_tree)
        self._attach_evidence(sources)
        self.items = dict(sorted(self.items.items(), key=lambda pair: (-pair[1].seen, pair[0])))
        self.by_file = {owner(item.lesson.path): item for item in self.items.values()}
        self.live = [item for item in self.items.values() if item.status != "retired"]
        self._link_successors()
        self.events = audit.trail(base, pending=proposed)
        for event in self.events:
            if item := self.item_of(event):
                item.events.append(event)
        self.groups: dict[str, dict[str, list[ShownLesson]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for item in self.live:
            for facet, values in item.facets.items():
                for value in values:
                    self.groups[facet][value].append(item)

    def _warn(self, path: str, reason: str, line: int = 0) -> None:
        warning = {"source": f"{self._base.root}/{path}", "line": line, "reason": reason}
        self.warnings += [warning] if warning not in self.warnings else []

    def _landed(self) -> dict[str, ShownLesson]:
        """By id. Two files can have one, as when they have the same name in two folders."""
        table, items = self._catalog.approved, dict[str, ShownLesson]()
        for lesson in table.lessons():
            if lesson.id in items:
                first = items[lesson.id].lesson.path
                self.notices.append(f"{first} and {lesson.path} have one id. Give one an `id:`.")
                items[lesson.path] = ShownLesson(
                    lesson, "approved", f"lesson/{page_name(lesson.path)}"
                )
            else:
                items[lesson.id] = _item(lesson, "approved")
        retired = (each for each in table.lessons("rejected") if each.retired)
        return {each.id: _item(each, "retired") for each in retired} | items

    def _mark(self, change: str, lesson: Lesson, reason: str) -> None:
        if change == "retire":
            item = self.items[lesson.id] = _item(self._current(lesson), "approved")
            item.reason = reason
        else:
            item = self.items[lesson.id] = _item(
                lesson, "proposed" if change == "new" else "approved"
            )
        item.mark = _MARKS[change]

    def _current(self, lesson: Lesson) -> Lesson:
        return self._catalog.approved.find(lesson.id) or lesson

    def _mark_checkout(self) -> None:
        base = self._base
        if checkout.is_cut_off(base):
            self._take_checkout_as_it_is()
        for each in checkout.differences(base):
            self._mark(each.change, as_indexed(each.lesson, base.settings.project), each.reason)
        for path, error in checkout.unreadable(base).items():
            self._warn(path, str(error), error.line)

    def _take_checkout_as_it_is(self) -> None:
        """Its lessons are shown, though which of them are new cannot be told."""
        self.notices.append(f"Not every change is marked. {checkout.CUT_OFF}")
        for lesson in checkout.lessons(self._base):
            shown = as_indexed(lesson, self._base.settings.project)
            self.items.setdefault(lesson.id, _item(shown, "proposed"))

    def _attach_evidence(self, sources: list[Files]) -> None:
        found: dict[str, Evidence] = {}
        for files in sources:
            new = (path for path in files.stamps("evidence") if path not in found)
            found |= read_evidence(files, filter(formats.is_page, new))
        for path, each in sorted(found.items(), key=lambda pair: (pair[1].at, pair[0])):
            if item := self.items.get(owner(path)):
                name = page_name(path.rpartition("/")[2][:-3])
                item.evidence[f"evidence/{page_name(owner(path))}-{name}"] = each
        known = counts.Counts(*sources)
        for item in self.items.values():
            item.figures = known.of(item.lesson, item.evidence.values())

    def _link_successors(self) -> None:
        for item in (item for item in self.live if item.mark != "to retire"):
            for old in filter(None, map(self.items.get, item.lesson.supersedes)):
                old.successor = item if old is not item else None

    def item_of(self, event: Json) -> ShownLesson | None:
        return self.items.get(event["id"]) or self.by_file.get(event["id"])

    @cached_property
    def _repository(self) -> forge.Repository | None:
        return forge.repository(self._base, self._base.home) if self._base.repo else None

    @property
    def commit_url(self) -> str:
        return self._repository.link("commit") if self._repository else ""

    @cached_property
    def _branch(self) -> str:
        return sync.default_branch(self._base) or self._base.settings.branch or "main"

    def edit_url(self, item: ShownLesson) -> str:
        if not (self._repository and self._repository.url) or item.mark:
            return ""
        return self._repository.link("edit", self._branch, self._base.prefix + item.lesson.path)

    @cached_property
    def team(self) -> Json:
        """A preview's changes are no part of these."""
        new = {item.lesson.id for item in self.live if item.mark == "new"}
        return counts.of_team(self._catalog, lambda lesson: lesson.id not in new)

    @cached_property
    def report(self) -> Json:
        base = self._base
        days = [event["at"][:10] for event in self.events]
        latest = max(["2000-01-01", *days, *(day for item in self.live for day in item.days)])
        rows = [failures.Row(i.lesson, i.status, i.figures) for i in self.items.values()]
        root = base.repo.root if base.repo and base.settings.project else ""
        return failures.report(rows, root, latest)

    def related(self, item: ShownLesson) -> list[ShownLesson]:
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
