"""Lessons, their groups and their events, in the form in which pages show them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from memkb.lesson import evidence
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.publish import inert
from memkb.publish.page import page_name
from memkb.review.counts import Figures
from memkb.util.text import one_line

Status = Literal["approved", "proposed", "retired"]
Mark = Literal["", "new", "changed", "to retire"]
Facet = Literal["tool", "category", "tag", "project", "query"]

FACET_HEADINGS: dict[Facet, str] = {
    "tool": "Tools",
    "category": "Categories",
    "tag": "Tags",
    "project": "Projects",
    "query": "Standing queries",
}
_SUMMARY_CHARS = 160


class ShownEvent(NamedTuple):
    """One step of the audit trail."""

    lesson_id: str
    action: str
    day: str  # empty if git does not say
    who: str
    why: str
    commit: str
    commit_url: str  # empty if the remote is on no known forge


@dataclass
class ShownLesson:
    """A lesson, with all that the site knows of it."""

    lesson: Lesson
    status: Status  # on the default branch
    page: str
    mark: Mark = ""  # what a preview would change there
    reason: str = ""  # why it is retired, or is to be
    figures: Figures = field(default_factory=lambda: Figures(seen=1))
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by page
    events: list[ShownEvent] = field(default_factory=list)  # oldest first
    successor: "ShownLesson | None" = None

    @property
    def is_advice(self) -> bool:
        """Should a reader follow it?"""
        return not (self.status == "retired" or self.mark == "to retire" or self.successor)

    @property
    def is_edited(self) -> bool:
        return evidence.is_edited(self.lesson, [each.body for each in self.evidence.values()])

    @property
    def quotes_error(self) -> bool:
        return bool(self.lesson.failed and self.lesson.error)

    @property
    def seen(self) -> int:
        return self.figures.seen

    @property
    def days(self) -> list[str]:
        """The days on which its failure was seen, in order."""
        return sorted(self.figures.days)

    @property
    def added(self) -> str:
        """The day on which it was written, or nothing if that is not known."""
        if self.lesson.created:
            return self.lesson.created
        # The commit of an imported note says when it was imported, and not how old it is.
        if self.lesson.origin or not self.events:
            return ""
        return self.events[0].day

    @property
    def approved_on(self) -> str:
        for event in self.events:
            if event.action == "approved":
                return event.day
        return ""

    @property
    def fix(self) -> str:
        """Its advice in a line of plain text, or nothing if it should not be followed."""
        if not self.is_advice:
            return ""
        return one_line(inert.plain_text(self.lesson.tip), _SUMMARY_CHARS)

    @property
    def summary(self) -> str:
        """Its error, or else its advice, in a line of plain text."""
        if self.quotes_error:
            return one_line(self.lesson.error, _SUMMARY_CHARS)
        return self.fix

    @property
    def badges(self) -> list[str]:
        """The words that stand beside its title."""
        badges: list[str] = []
        if self.mark:
            badges.append(self.mark)
        if self.status == "retired":
            badges.append("retired")
        if self.successor:
            badges.append("superseded")
        if self.lesson.risk:
            badges.append("risk")
        return badges

    def card_facts(self, dated: bool) -> list[str]:
        """The small print of its card in a list."""
        facts = []
        if dated:
            facts.append(self.added)
        if self.seen > 1:
            facts.append(f"seen {self.seen}×")
        if self.figures.recurred:
            facts.append(f"{self.figures.recurred}× since its approval")
        facts += [self.lesson.tool, self.lesson.category]
        return [fact for fact in facts if fact]

    @cached_property
    def facets(self) -> dict[Facet, list[str]]:
        """The names of the groups that it belongs to."""
        lesson = self.lesson
        return {
            "tool": _distinct_names(lesson.tool),
            "category": _distinct_names(lesson.category),
            "tag": _distinct_names(*lesson.tags),
            "project": _distinct_names(lesson.project),
            "query": _distinct_names(lesson.query),
        }


def _distinct_names(*names: str) -> list[str]:
    return [name for name in dict.fromkeys(names) if name]


def group_page(facet: Facet, name: str) -> str:
    return f"{facet}/{page_name(name)}"


@dataclass
class Group:
    """The lessons of one tool, category, tag, project or standing query."""

    facet: Facet
    name: str
    lessons: list[ShownLesson] = field(default_factory=list)

    @cached_property
    def page(self) -> str:
        return group_page(self.facet, self.name)

    @property
    def title(self) -> str:
        return f"{self.facet.capitalize()}: {self.name}"

    @property
    def is_lone_tag(self) -> bool:
        """Is it a tag with one lesson? Most are, and a full page for each would be half of the site."""
        return self.facet == "tag" and len(self.lessons) == 1

    @property
    def destination(self) -> str:
        """The page at which a reader who chooses it arrives."""
        if self.is_lone_tag:
            return self.lessons[0].page
        return self.page

    @property
    def failures(self) -> int:
        return sum(item.seen for item in self.lessons)
