"""Everything that the site shows. It comes from git and the base's files alone, so builds repeat."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from memkb.publish.gather import Gathering
from memkb.publish.shown import FACET_HEADINGS, Facet, Group, ShownEvent, ShownLesson
from memkb.reports import failures
from memkb.results.reports import FailureReport
from memkb.results.review import LogEvent, TeamFigures
from memkb.review import audit, counts, forge, sync
from memkb.store.base import Base
from memkb.store.catalog import Catalog, owner

_EARLIEST_DAY = "2000-01-01"  # the report's day, if nothing has a date
_MOST_RELATED = 4
_RELATED_PER_GROUP = 12  # or each page would cost as much as its largest group
_RELATING_FACETS: tuple[Facet, ...] = ("tool", "tag")
_LINK_TO_FILE = re.compile(r"\]\(([^):]+\.md)\)")


def _title(base: Base) -> str:
    if base.settings.title:
        return base.settings.title
    if "/" in base.settings.project:
        return f"Lessons of {base.settings.project.rpartition('/')[2]}"
    return "Lessons"


def _grouped(lessons: list[ShownLesson]) -> dict[Facet, dict[str, Group]]:
    groups: dict[Facet, dict[str, Group]] = {facet: {} for facet in FACET_HEADINGS}
    for item in lessons:
        for facet, names in item.facets.items():
            for name in names:
                group = groups[facet].setdefault(name, Group(facet, name))
                group.lessons.append(item)
    return groups


class Content:
    """What one site shows.

    With `edits`, what the checkout changes is shown and marked. With `proposed`, proposals are too.
    """

    def __init__(self, base: Base, proposed: bool, edits: bool = False) -> None:
        self._base = base
        self._catalog = Catalog(base, landed=True)
        gathering = Gathering(self._catalog)
        if proposed:
            gathering.add_proposals()
        # With local review the work tree is the base, so its edits are in already.
        if proposed or (edits and base.settings.review == "pr"):
            gathering.add_checkout()

        self.title = _title(base)
        self.warnings = gathering.warnings
        self.notices = gathering.notices
        self.lessons = gathering.finish()  # by id, the most repeated first
        self.by_file_name = {owner(item.lesson.path): item for item in self.lessons.values()}
        self.live = [item for item in self.lessons.values() if item.status != "retired"]
        self.groups = _grouped(self.live)
        self.events = [self._shown(event) for event in audit.trail(base, pending=proposed)]
        for event in self.events:
            if item := self.lesson_of(event):
                item.events.append(event)

    def _shown(self, event: LogEvent) -> ShownEvent:
        commit_url = ""
        if event["commit"] and self._commits_url:
            commit_url = f"{self._commits_url}/{event['commit']}"
        # Mail addresses stay off the site.
        name = event["who"].partition(" <")[0]
        return ShownEvent(
            lesson_id=event["id"],
            action=event["action"],
            day=event["at"][: len("YYYY-MM-DD")],
            who=name,
            why=event["why"],
            commit=event["commit"],
            commit_url=commit_url,
        )

    def lesson_of(self, event: ShownEvent) -> ShownLesson | None:
        return self.lessons.get(event.lesson_id) or self.by_file_name.get(event.lesson_id)

    @cached_property
    def _repository(self) -> forge.Repository | None:
        if not self._base.repo:
            return None
        return forge.repository(self._base, self._base.home)

    @cached_property
    def _commits_url(self) -> str:
        if not self._repository:
            return ""
        return self._repository.link("commit")

    @cached_property
    def _branch(self) -> str:
        return sync.default_branch(self._base) or self._base.settings.branch or "main"

    def edit_url(self, item: ShownLesson) -> str:
        """The forge's editor for a lesson's file, or nothing if there is no such page."""
        if not (self._repository and self._repository.url):
            return ""
        # The editor would open the default branch's text, which is not the one that is shown.
        if item.mark:
            return ""
        return self._repository.link("edit", self._branch, self._base.prefix + item.lesson.path)

    def team_figures(self) -> TeamFigures:
        """The figures of the approved lessons. A preview's changes are no part of them."""
        new = {item.lesson.id for item in self.live if item.mark == "new"}
        return counts.of_team(self._catalog, lambda lesson: lesson.id not in new)

    def failure_report(self) -> FailureReport:
        """The report as of the last day on which anything happened, so that no clock has a say."""
        days = [_EARLIEST_DAY]
        days += [event.day for event in self.events]
        for item in self.live:
            days += item.figures.days
        rows = [
            failures.ReportRow(item.lesson, item.status, item.figures)
            for item in self.lessons.values()
        ]
        # Only a project's own base has instructions beside it that could teach a failure.
        project_folder = ""
        if self._base.repo and self._base.settings.project:
            project_folder = self._base.repo.root
        return failures.report(rows, project_folder, max(days))

    def related(self, item: ShownLesson) -> list[ShownLesson]:
        """The lessons that it links to, or else a few that share its tool or its rarer tags."""
        return self._linked_from(item) or self._similar_to(item)

    def _linked_from(self, item: ShownLesson) -> list[ShownLesson]:
        linked = []
        for path in _LINK_TO_FILE.findall(item.lesson.text):
            other = self.by_file_name.get(owner(f"lessons/{unquote(path)}"))
            if other and other is not item:
                linked.append(other)
        return linked

    def all_groups(self) -> Iterator[Group]:
        for groups in self.groups.values():
            yield from groups.values()

    def groups_of(self, item: ShownLesson, facet: Facet) -> list[Group]:
        """A lesson's groups. One that only retired lessons are in is empty, and has no page."""
        known = self.groups[facet]
        return [known.get(name) or Group(facet, name) for name in item.facets[facet]]

    def _similar_to(self, item: ShownLesson) -> list[ShownLesson]:
        scores: dict[str, float] = defaultdict(float)
        for facet in _RELATING_FACETS:
            for group in self.groups_of(item, facet):
                for other in group.lessons[:_RELATED_PER_GROUP]:
                    # The smaller a group is, the more it says that two lessons share it.
                    scores[other.lesson.id] += len(group.lessons) ** -0.5
        scores.pop(item.lesson.id, None)
        best = sorted(scores, key=lambda name: -scores[name])
        return [self.lessons[name] for name in best[:_MOST_RELATED]]
