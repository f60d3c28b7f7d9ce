"""The pieces that pages are made of. Every value passes through `inert` on its way in."""

import calendar
import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memkb.publish import inert
from memkb.publish.content import Item, page_name
from memkb.publish.inert import text
from memkb.util.text import count, one_line
from memkb.util.types import Json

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
        return posixpath.relpath(path, posixpath.dirname(self._url(self.path)) or ".")

    def href(self, path: str) -> str:
        return self.file(self._url(path))

    def link(self, path: str, label: object, anchor: str = "", kind: str = "") -> str:
        style, target = kind and f' class="{kind}"', self.href(path) + (anchor and f"#{anchor}")
        return f'<a{style} href="{target}">{inert.title(str(label))}</a>'

    def chip(self, facet: str, value: str, label: str = "") -> str:
        return self.link(f"{facet}/{page_name(value)}", label or value, kind="kb-chip")

    def finish(self, title: str, body: str, searchable: bool = False) -> str:
        """The page with a way back to the search above it."""
        form = (
            f'<form class="kb-jump" role="search" action="{self.href("index")}" data-search-exclude>'
            '<input name="q" type="search" aria-label="Search the lessons" placeholder="Search the lessons"></form>'
        )
        return inert.page(title, f"{form}<h1>{inert.title(title)}</h1>{body}", searchable)

    def cards(self, items: Iterable[Item], dated: bool = False) -> str:
        cards = []
        for item in items:
            lesson = item.lesson
            facts = [
                item.added if dated else "",
                f"seen {item.seen}×" * (item.seen > 1),
                lesson.tool,
                lesson.category,
            ]
            summary = (
                f"<samp>{text(one_line(lesson.error, 130))}</samp>"
                if lesson.failed and lesson.error
                else inert.phrase(one_line(lesson.tip.replace("**", ""), 160))
            )
            cards.append(
                f"<li>{self.link(item.page, lesson.title)}{badges(item)}<p>{summary}</p>"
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


def badges(item: Item) -> str:
    names = {
        "new": item.status == "proposed",
        "retired": item.status == "retired",
        "risk": item.lesson.risk,
    }
    return "".join(
        f' <span class="kb-badge kb-{name}">{name}</span>'
        for name, applies in names.items()
        if applies
    )


def timeline(days: list[str]) -> str:
    """Lessons added in each of the last twelve months that the base covers."""
    if not days:
        return ""
    totals = Counter(int(day[:4]) * 12 + int(day[5:7]) - 1 for day in days)
    months = range(max(min(totals), max(totals) - 11), max(totals) + 1)
    most = max(totals[month] for month in months)
    names = {month: f"{month // 12}-{month % 12 + 1:02}" for month in months}
    columns = "".join(
        (
            f'<li title="{names[m]}: {count(totals[m], "lesson")}"><b>{totals[m] or ""}</b><i '
            f'style="height:{70 * totals[m] // most}%"></i><small>{calendar.month_abbr[m % 12 + 1][0]}</small></li>'
        )
        for m in months
    )
    spoken = ", ".join(f"{names[month]}: {totals[month]}" for month in months)
    axis = (
        "<div "
        f'class="kb-axis"><span>{names[months[0]]}</span><span>{names[months[-1]] * (len(months) > 1)}</span></div>'
    )
    return (
        '<figure class="kb-chart"><figcaption>Lessons by month</figcaption><ul '
        f'class="kb-columns" role="img" aria-label="{spoken}">{columns}</ul>{axis}</figure>'
    )


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        '<div class="kb-scroll" tabindex="0"><table '
        f'class="kb-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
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
        text(event["at"][:10]),
        text(event["action"]),
        text(event["who"].partition(" <")[0]),
        commit,
    ]
