"""The page of a lesson: the cause and the fix first, then the rest of its text and its record."""

from urllib.parse import unquote

from markupsafe import Markup

from memkb.lesson import evidence, guard_words
from memkb.publish import charts, evidence_page, inert, lesson_text
from memkb.publish.content import Content
from memkb.publish.inert import Sheet
from memkb.publish.page import Page
from memkb.publish.shown import ShownLesson

_FEWEST_CHARTED_SESSIONS = 2


def sheet(page: Page, content: Content, item: ShownLesson) -> Sheet:
    def href_of(file_name: str) -> str:
        if other := content.by_file_name.get(unquote(file_name)):
            return page.href(other.page)
        return ""

    def linked_prose(markdown: str) -> Markup:
        return inert.link_lessons(inert.prose(markdown), href_of)

    filled = page.fill(
        "lesson.html",
        item.lesson.title,
        item=item,
        lesson=item.lesson,
        text=lesson_text.arrange(item.lesson),
        linked_prose=linked_prose,
        edit_warning=evidence.EDITED,
        guard=_guard(item),
        sightings=_sightings(item),
        citations=evidence_page.citations(item),
        related=content.related(item),
        groups={facet: content.groups_of(item, facet) for facet in item.facets},
        edit_url=content.edit_url(item),
    )
    return filled._replace(searchable=True)


def _guard(item: ShownLesson) -> str:
    """The calls that it stops, in words."""
    if item.lesson.trigger and item.is_advice:
        return guard_words.phrase(item.lesson.trigger)
    return ""


def _sightings(item: ShownLesson) -> charts.Timeline | None:
    if item.figures.days.total() < _FEWEST_CHARTED_SESSIONS:
        return None
    return charts.timeline(item.figures.days, item.approved_on)
