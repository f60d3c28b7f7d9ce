"""Every page and file of the site: the home page, the lists, and the way to make each of the rest."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import resources

from memkb.publish import inert, layout, search_data
from memkb.publish.content import Content, ShownLesson, page_name
from memkb.publish.evidence_page import evidence_page
from memkb.publish.inert import Sheet, text
from memkb.publish.layout import FACETS, Page
from memkb.publish.lesson_page import lesson_page
from memkb.review import counts
from memkb.util.text import count
from memkb.util.types import Json

NAV = {
    "Search": "index",
    "All lessons": "all",
    "Browse": "browse",
    "Report": "report",
    "Audit trail": "audit",
    "Retired": "retired",
}
STYLE, SCRIPT = "assets/memkb.css", "assets/memkb.js"
_RANKING, _INDEX = "assets/memkb-rank.js", "assets/memkb-search.js"
_AUDITED = 300  # events on one page of the audit trail
_CHIPS = 40  # of one facet, before the rest is folded away
_EMPTY = """No lesson has been approved yet. To get the first one:

```
memkb ingest    # learn from this project's agent transcripts
memkb review    # approve what is worth keeping
```

`memkb import NOTES.md` brings in notes that you already have, and `memkb add` records one by hand.
"""


def _home(page: Page, content: Content) -> Sheet:
    live = content.live
    if not live:
        return Sheet(content.title, f"<h1>{text(content.title)}</h1>{inert.prose(_EMPTY)}")

    def failures(facet: str) -> Counter[str]:
        return Counter(
            {
                name: sum(item.seen for item in group)
                for name, group in sorted(content.groups[facet].items())
            }
        )

    advice = [item for item in live if item.is_advice]
    recurring = sorted(advice, key=lambda item: -item.figures.recurred)
    newest = sorted(advice, key=lambda item: item.added, reverse=True)[:6]
    lists = {
        "New in this preview": [item for item in live if item.mark == "new"],
        "Changed in this preview": [item for item in live if item.mark == "changed"],
        "Retired in this preview": [item for item in live if item.mark == "to retire"],
        "Recurring in spite of a lesson": [item for item in recurring if item.figures.recurred][:6],
        "Most repeated": [item for item in advice if item.seen > 1][:6],
        "Newest": newest,
    }
    sections = (
        f"<h2>{heading}</h2>{page.cards(items, dated=items is newest)}"
        for heading, items in lists.items()
        if items
    )
    scripts = (f'<script src="{page.file(path)}" defer></script>' for path in (_INDEX, _RANKING))
    body = (
        f"<h1>{text(content.title)}</h1>"
        '<form class="kb-search" role="search"><label for="kb-q">Paste an error, or type a flag or a few words</label>'
        '<textarea id="kb-q" name="q" rows="2" spellcheck="false" '
        'placeholder="error: unknown flag: --all"></textarea></form>'
        f'<p id="kb-status" role="status">{count(len(live), "lesson")}</p><ul id="kb-results" class="kb-cards"></ul>'
        '<div id="kb-overview">'
        + "".join(sections)
        + f'<p>{page.link("all", "All lessons")}</p><h2>At a glance</h2><div class="kb-charts">'
        + layout.timeline("Lessons", Counter(item.added for item in live if item.added))
        + page.bars("Failures by category", "category", failures("category"))
        + page.bars("Failures by tool", "tool", failures("tool"))
        + f"</div></div>{''.join(scripts)}"
    )
    return Sheet(content.title, body)


def _chip(page: Page, facet: str, name: str, group: list[ShownLesson]) -> str:
    label = f"{name} ({len(group)})"
    if _is_lone_tag(facet, group):
        return page.link(group[0].page, label, kind="kb-chip")
    return page.chip(facet, name, label)


def _is_lone_tag(facet: str, group: list[ShownLesson]) -> bool:
    """Most tags have one lesson, and a full page for each would be half of the site."""
    return facet == "tag" and len(group) == 1


def _browse(page: Page, content: Content) -> Sheet:
    parts = []
    for facet, heading in FACETS.items():
        groups = sorted(content.groups[facet].items(), key=lambda pair: (-len(pair[1]), pair[0]))
        chips = [_chip(page, facet, name, group) for name, group in groups]
        if chips:
            parts.append(f'<h2 id="{facet}">{heading}</h2><p>{" ".join(chips[:_CHIPS])}</p>')
        if rest := chips[_CHIPS:]:
            folded = f"<summary>{len(rest)} more</summary>{' '.join(rest)}"
            parts.append(f"<details class=kb-more>{folded}</details>")
    return page.finish("Browse", "".join(parts) or "<p>There is nothing to browse yet.</p>")


def _group(page: Page, facet: str, name: str, group: list[ShownLesson]) -> Sheet:
    sheet = page.finish(f"{facet.capitalize()}: {name}", page.cards(group))
    return (
        sheet._replace(leads_to=page.href(group[0].page)) if _is_lone_tag(facet, group) else sheet
    )


def _pattern(page: Page, item: ShownLesson, found: Json) -> str:
    cause = found["cause"]
    cause = inert.phrase(cause) if found["has_root_cause"] else f"<samp>{text(cause)}</samp>"
    fix = f"<p><b>Systemic fix:</b> {inert.phrase(found['systemic_fix'])}</p>"
    return (
        f"<li>{page.link(item.page, found['title'])}{layout.badges(item)}<p>{cause}</p>"
        f"{fix if item.is_advice else ''}<small>seen {found['seen']}×</small></li>"
    )


def _preview_totals(content: Content) -> str:
    marks = Counter(item.mark for item in content.live if item.mark)
    said = ", ".join(f"{number} {mark}" for mark, number in sorted(marks.items()))
    return f"<p>In this preview, and not counted above: {said}.</p>" if marks else ""


def _recurring(page: Page, content: Content) -> str:
    rows = [
        [
            page.link(content.items[each["id"]].page, each["title"]),
            *(str(each[key]) for key in ("recurred", "stopped", "repaired")),
        ]
        for each in content.team["recurring"]
    ]
    table = layout.table(["Lesson", "Sessions since", "Stopped", "Repaired"], rows, "kb-figures")
    return f"<h2>Recurring in spite of a lesson</h2>{table}" if rows else ""


def _report(page: Page, content: Content) -> Sheet:
    found, items = content.report, content.items
    parts = [f'<p id="kb-totals">{counts.in_words(content.team)}</p>', _preview_totals(content)]
    if top := found["top_category"]:
        parts.append(f"<p>Top category: {page.chip('category', top)}</p>")
    patterns = "".join(_pattern(page, items[each["id"]], each) for each in found["patterns"])
    parts += [_recurring(page, content), "<h2>Seen twice or more</h2>"]
    parts.append(f'<ul class="kb-cards">{patterns}</ul>' if patterns else "<p>None.</p>")
    if content.live:
        recent = [items[each["id"]] for each in found["last_7_days"]]
        parts.append(f"<h2>The seven days to {found['until']}</h2>")
        parts.append(page.cards(recent) if recent else "<p>No failures.</p>")
    return page.finish("Failure report", "".join(parts))


def _audit_paths(content: Content) -> list[str]:
    """The newest events are on the first."""
    later = range(2, (len(content.events) - 1) // _AUDITED + 2)
    return ["audit", *(f"audit/{number}" for number in later)]


def _audit(page: Page, content: Content) -> Sheet:
    paths, rows = _audit_paths(content), []
    start = paths.index(page.path) * _AUDITED
    for event in content.events[::-1][start : start + _AUDITED]:
        item = content.item_of(event)
        when, what, who, commit = layout.event_cells(event, content.commit_url)
        lesson = page.link(item.page, item.lesson.title) if item else text(event["id"])
        if event["action"] in ("rejected", "retired"):
            lesson += f"<br><small>{text(event['why'])}</small>"
        rows.append([when, what, lesson, who, commit])
    if not rows:
        return page.finish("Audit trail", "<p>Git has no history of lessons yet.</p>")
    links = (
        f'<b aria-current="page">{n}</b>'
        if path == page.path
        else page.link(path, n, kind="kb-chip")
        for n, path in enumerate(paths, 1)
    )
    shown = f"Events {start + 1} to {start + len(rows)} of {len(content.events)}, newest first."
    pager = f'<p class="kb-pager">{shown} Page {" ".join(links)}</p>' if len(paths) > 1 else ""
    table = layout.table(["When", "What", "Lesson", "Who", "Commit"], rows)
    return page.finish("Audit trail", pager + table + pager)


def _retired(page: Page, content: Content) -> Sheet:
    rows = []
    for item in (item for item in content.items.values() if not item.is_advice):
        newer = item.successor and page.link(item.successor.page, item.successor.lesson.title)
        lesson = page.link(item.page, item.lesson.title) + layout.badges(item)
        rows.append([lesson, text(item.reason), newer or ""])
    table = layout.table(["Lesson", "Reason", "Successor"], rows)
    return page.finish("Retired lessons", table if rows else "<p>No lesson has been retired.</p>")


def _all(page: Page, content: Content) -> Sheet:
    cards = page.cards(content.live) if content.live else inert.prose(_EMPTY)
    return page.finish("All lessons", cards)


def sheets(content: Content, folders: bool = False) -> dict[str, Callable[[], Sheet]]:
    """What makes each page, by its path. `folders` is MkDocs's `use_directory_urls`."""
    at = partial(Page, folders=folders)
    lists = {"index": _home, "all": _all, "browse": _browse, "report": _report, "retired": _retired}
    lists |= dict.fromkeys(_audit_paths(content), _audit)
    found: dict[str, Callable[[], Sheet]] = {
        path: partial(make, at(path), content) for path, make in lists.items()
    }
    for facet, groups in content.groups.items():
        for name, group in groups.items():
            path = f"{facet}/{page_name(name)}"
            found[path] = partial(_group, at(path), facet, name, group)
    for item in content.items.values():
        found[item.page] = partial(lesson_page, at(item.page), content, item)
        for path, each in item.evidence.items():
            found[path] = partial(evidence_page, at(path), item, each)
    return found


def assets(content: Content, folders: bool = False) -> dict[str, Callable[[], str]]:
    own = resources.files(__package__)
    found: dict[str, Callable[[], str]] = {
        path: partial(own.joinpath(path).read_text, "utf-8") for path in (STYLE, SCRIPT, _RANKING)
    }
    return found | {_INDEX: partial(search_data.script, Page("index", folders), content)}


def sources(content: Content, folders: bool = False) -> dict[str, str]:
    """All the files, as a site builder takes them."""
    pages = {f"{path}.md": make().markdown for path, make in sheets(content, folders).items()}
    return pages | {path: make() for path, make in assets(content, folders).items()}
