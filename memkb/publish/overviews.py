"""The pages about many lessons: the front page, the lists, the report and the audit trail."""

import math
from collections import Counter
from typing import NamedTuple

from markupsafe import Markup

from memkb.publish import charts
from memkb.publish.content import Content
from memkb.publish.inert import Sheet
from memkb.publish.page import RANKING, SEARCH_INDEX, Page
from memkb.publish.shown import FACET_HEADINGS, Facet, Group, ShownEvent, ShownLesson, group_page
from memkb.review import counts

_FEATURED = 6  # lessons in each of the front page's short lists
_UNFOLDED_GROUPS = 40  # of one facet
_EVENTS_PER_PAGE = 300


class _FacetListing(NamedTuple):
    """The groups of one facet, the largest first."""

    facet: Facet
    heading: str
    unfolded: list[Group]
    folded: list[Group]


class _AuditRow(NamedTuple):
    event: ShownEvent
    item: ShownLesson | None  # None for a lesson that has no page, such as a rejected one


def home(page: Page, content: Content) -> Sheet:
    advice = [item for item in content.live if item.is_advice]
    recurring = [item for item in advice if item.figures.recurred]
    recurring.sort(key=lambda item: -item.figures.recurred)
    repeated = [item for item in advice if item.seen > 1]
    newest = sorted(advice, key=lambda item: item.added, reverse=True)
    return page.fill(
        "home.html",
        content.title,
        lessons=content.live,
        recurring=recurring[:_FEATURED],
        repeated=repeated[:_FEATURED],
        newest=newest[:_FEATURED],
        added=charts.timeline(Counter(item.added for item in content.live if item.added)),
        categories=charts.bars(content.groups["category"].values()),
        tools=charts.bars(content.groups["tool"].values()),
        scripts=[SEARCH_INDEX, RANKING],  # in this order, as the ranking reads the index
    )


def all_lessons(page: Page, content: Content) -> Sheet:
    return page.fill("list.html", "All lessons", lessons=content.live)


def one_group(page: Page, group: Group) -> Sheet:
    return page.fill("list.html", group.title, lessons=group.lessons)


def lone_tag(page: Page, group: Group) -> Sheet:
    """A page that only leads on to the tag's one lesson."""
    return Sheet(group.title, Markup(), leads_to=page.href(group.destination))


def browse(page: Page, content: Content) -> Sheet:
    listings = []
    for facet, heading in FACET_HEADINGS.items():
        groups = list(content.groups[facet].values())
        groups.sort(key=lambda group: (-len(group.lessons), group.name))
        if groups:
            unfolded = groups[:_UNFOLDED_GROUPS]
            listings.append(_FacetListing(facet, heading, unfolded, groups[_UNFOLDED_GROUPS:]))
    return page.fill("browse.html", "Browse", listings=listings)


def report(page: Page, content: Content) -> Sheet:
    team = content.team_figures()
    failures = content.failure_report()
    marks = Counter(item.mark for item in content.live if item.mark)
    return page.fill(
        "report.html",
        "Failure report",
        lessons=content.lessons,
        has_lessons=bool(content.live),
        team=team,
        totals=counts.in_words(team),
        marks=sorted(marks.items()),
        report=failures,
        recent=[content.lessons[each["id"]] for each in failures["last_7_days"]],
        group_page=group_page,
    )


def audit_paths(content: Content) -> list[str]:
    """The pages of the audit trail. The newest events are on the first."""
    pages = math.ceil(len(content.events) / _EVENTS_PER_PAGE)
    return ["audit"] + [f"audit/{number}" for number in range(2, pages + 1)]


def audit(page: Page, content: Content) -> Sheet:
    paths = audit_paths(content)
    skipped = paths.index(page.path) * _EVENTS_PER_PAGE
    newest_first = content.events[::-1]
    events = newest_first[skipped : skipped + _EVENTS_PER_PAGE]
    return page.fill(
        "audit.html",
        "Audit trail",
        rows=[_AuditRow(event, content.lesson_of(event)) for event in events],
        paths=paths,
        skipped=skipped,
        total=len(content.events),
    )


def retired(page: Page, content: Content) -> Sheet:
    former = [item for item in content.lessons.values() if not item.is_advice]
    return page.fill("retired.html", "Retired lessons", lessons=former)
