"""The pieces that pages are made of. Every value passes through `inert` on its way in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from memkb.publish import inert
from memkb.publish.content import ShownLesson, page_name
from memkb.publish.inert import Sheet, text
from memkb.util.text import one_line
from memkb.util.types import Json

_COLUMNS = 12
FACETS = {
    "tool": "Tools",
    "category": "Categories",
    "tag": "Tags",
    "project": "Projects",
    "query": "Standing queries",
}


@dataclass(frozen=True)
class Page:
    """One page, by its path without an ending. `folders`: it is served as `path/`, not `path.html`."""

    path: str
    folders: bool

    def _url(self, path: str) -> str:
        return f"{path}/index.html" if self.folders and path != "index" else f"{path}.html"

    def file(self, path: str) -> str:
        return "../" * self._url(self.path).count("/") + path

    def href(self, path: str) -> str:
        return self.file(self._url(path))

    def link(self, path: str, label: object, anchor: str = "", kind: str = "") -> str:
        style, target = kind and f' class="{kind}"', self.href(path) + (anchor and f"#{anchor}")
        return f'<a{style} href="{target}">{inert.phrase(str(label))}</a>'

    def chip(self, facet: str, value: str, label: str = "") -> str:
        return self.link(f"{facet}/{page_name(value)}", label or value, kind="kb-chip")

    def finish(self, title: str, body: str, searchable: bool = False) -> Sheet:
        """The page with a way back to the search above it."""
        form = (
            f'<form class="kb-jump" role="search" action="{self.href("index")}" data-search-exclude>'
            '<input name="q" type="search" aria-label="Search the lessons" placeholder="Search the lessons"></form>'
        )
        return Sheet(title, f"{form}<h1>{inert.phrase(title)}</h1>{body}", searchable)

    def cards(self, items: Iterable[ShownLesson], dated: bool = False) -> str:
        cards = []
        for item in items:
            lesson = item.lesson
            facts = [
                item.added if dated else "",
                f"seen {item.seen}×" * (item.seen > 1),
                f"{item.figures.recurred}× since its approval" if item.figures.recurred else "",
                lesson.tool,
                lesson.category,
            ]
            said = text(summary(item))
            said = f"<samp>{said}</samp>" if lesson.failed and lesson.error else said
            cards.append(
                f"<li>{self.link(item.page, lesson.title)}{badges(item)}<p>{said}</p>"
                f"<small>{text(' · '.join(filter(None, facts)))}</small></li>"
            )
        return f'<ul class="kb-cards">{"".join(cards)}</ul>'

    def bars(self, caption: str, facet: str, totals: Counter[str]) -> str:
        top = totals.most_common(8)
        rows = "".join(
            (
                f"<li>{self.link(f'{facet}/{page_name(name)}', name)}<span><i "
                f'style="width:{100 * n // top[0][1]}%"></i></span><b>{n}</b></li>'
            )
            for name, n in top
        )
        return (
            f'<figure class="kb-chart"><figcaption>{caption}</figcaption><ul class="kb-bars">{rows}</ul></figure>'
            if top
            else ""
        )


def summary(item: ShownLesson) -> str:
    """Its error or its advice, in a line of plain text."""
    lesson = item.lesson
    if lesson.failed and lesson.error:
        return one_line(lesson.error, 160)
    return fix(item)


def fix(item: ShownLesson) -> str:
    return one_line(inert.unmarked(item.lesson.tip), 160) if item.is_advice else ""


def marks(item: ShownLesson) -> list[str]:
    applying = {
        item.mark: item.mark,
        "retired": item.status == "retired",
        "superseded": item.successor,
        "risk": item.lesson.risk,
    }
    return [name for name, applies in applying.items() if applies]


def badges(item: ShownLesson) -> str:
    return "".join(
        f' <span class="kb-badge kb-{name.replace(" ", "-")}">{name}</span>' for name in marks(item)
    )


def _periods(days: Counter[str]) -> dict[str, int]:
    """The last twelve months that some days cover, or weeks if they all fit."""
    first, last = (date.fromisoformat(day) for day in (min(days), max(days)))
    monday = first - timedelta(first.weekday())
    if (weeks := (last - monday).days // 7 + 1) <= _COLUMNS:
        starts = [(monday + timedelta(7 * n)).isoformat() for n in range(weeks)]
        totals = dict.fromkeys(starts, 0)
        for day, number in days.items():
            totals[starts[(date.fromisoformat(day) - monday).days // 7]] += number
        return totals
    newest, oldest = (day.year * 12 + day.month - 1 for day in (last, first))
    months = range(max(oldest, newest - _COLUMNS + 1), newest + 1)
    names = [f"{month // 12:04}-{month % 12 + 1:02}" for month in months]
    return {name: sum(n for day, n in days.items() if day.startswith(name)) for name in names}


def timeline(what: str, days: Counter[str], since: str = "") -> str:
    """The columns of periods that begin after `since` have a colour of their own."""
    if not days:
        return ""
    totals = _periods(days)
    most, names = max(totals.values()), list(totals)
    is_weekly = len(names[0]) > len("2000-01")
    columns = ""
    for name, number in totals.items():
        style = ' class="kb-after"' if since and name > since else ""
        columns += (
            f'<li{style} title="{name}: {number}"><b>{number or ""}</b>'
            f'<i style="height:{80 * number // most}%"></i></li>'
        )
    spoken = ", ".join(f"{name}: {number}" for name, number in totals.items())
    axis = "".join(
        f"<span>{'week of ' * is_weekly}{name}</span>"
        for name in dict.fromkeys([names[0], names[-1]])
    )
    key = '<small class="kb-danger">Red is after the approval.</small>'
    return (
        f'<figure class="kb-chart"><figcaption>{what} by {"week" if is_weekly else "month"}'
        f'</figcaption><ul class="kb-columns" role="img" aria-label="{spoken}">{columns}</ul>'
        f'<div class="kb-axis">{axis}</div>{key if "kb-after" in columns else ""}</figure>'
    )


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "kb-flows") -> str:
    """On a phone, a row of the kind `kb-flows` is a paragraph, so its cells must speak for themselves."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        '<div class="kb-scroll" tabindex="0"><table '
        f'class="kb-table {kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def event_cells(event: Json, commit_url: str) -> list[str]:
    """When, what, who and the commit. Mail addresses stay off the site."""
    sha = text(event["commit"][:8])
    commit = (
        f'<a href="{text(commit_url)}/{text(event["commit"])}" rel="noreferrer">{sha}</a>'
        if commit_url and sha
        else sha
    )
    return [
        text(event["at"][:10] or "unknown"),
        text(event["action"]),
        text(event["who"].partition(" <")[0]),
        commit,
    ]
