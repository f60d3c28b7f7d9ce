"""Every file of the site's source: the home page, the lists, and the search data."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from importlib import resources

from memkb.lesson import formats
from memkb.publish import inert, layout
from memkb.publish.content import Content, page_name
from memkb.publish.inert import text
from memkb.publish.layout import FACETS, Page
from memkb.publish.lesson_pages import evidence_page, lesson_page
from memkb.util import markdown
from memkb.util.text import count, one_line, visible

NAV = {
    "Search": "index",
    "All lessons": "all",
    "Browse": "browse",
    "Report": "report",
    "Audit trail": "audit",
    "Retired": "retired",
}
STYLE, SCRIPT = "assets/memkb.css", "assets/memkb.js"
_AUDITED = 300  # events on the audit page; each lesson's page has all of its own
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_EMPTY = """No lesson has been approved yet. To get the first one:

```
memkb ingest    # learn from this project's agent transcripts
memkb review    # approve what is worth keeping
```

`memkb import NOTES.md` brings in notes that you already have, and `memkb add` records one by hand.
"""


def _terms(words: str) -> list[str]:
    """The same as `terms` in memkb.js."""
    folded = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", words.lower()))
    folded = unicodedata.normalize("NFC", folded)
    found = [
        run[n : n + 2]
        for run in re.findall(f"[{_CJK}]+", folded)
        for n in range(max(1, len(run) - 1))
    ]
    found += re.findall(r"(?<![\w-])--?[a-z][a-z0-9-]*", folded, re.ASCII)
    found += re.findall(r"\b[1-5]\d\d\b", folded, re.ASCII)
    plain = re.findall(r"[^\W\d_][^\W_]+", re.sub(f"[{_CJK}]", " ", folded))
    return found + [
        re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word) for word in plain if len(word) < 30
    ]


def _search_data(home: Page, content: Content) -> str:
    """An inverted index as a script, which a browser also loads from a folder."""
    lessons, postings = [], defaultdict[str, list[int]](list)
    for number, item in enumerate(content.live):
        lesson, weights = item.lesson, Counter[str]()
        front, body = markdown.split_front(formats.without_source(lesson.text))
        symptoms = " ".join(re.findall(r"(?ms)^symptoms?:(.*?)(?=^\w|\Z)", front))
        for words, weight in (
            (lesson.title, 5),
            (" ".join([*lesson.tags, lesson.tool]), 3),
            (f"{lesson.error} {lesson.failed} {symptoms}"[:4000], 3),
        ):
            weights.update(dict.fromkeys(_terms(words), weight))
        weights.update(dict.fromkeys(_terms(body[:20_000]), 1))
        for term, weight in weights.items():
            postings[term] += [number, weight]
        summary = one_line(lesson.error if lesson.failed and lesson.error else lesson.tip, 160)
        lessons.append(
            [home.href(item.page), visible(lesson.title), visible(summary), len(weights)]
        )
    return (
        "window.memkbSearch = "
        f"{json.dumps({'lessons': lessons, 'terms': sorted(postings.items())}, separators=(',', ':'))};\n"
    )


def _home(page: Page, content: Content) -> str:
    live = content.live
    if not live:
        return inert.page(content.title, f"<h1>{text(content.title)}</h1>{inert.prose(_EMPTY)}")

    def failures(facet: str) -> Counter[str]:
        return Counter(
            {
                name: sum(item.seen for item in group)
                for name, group in sorted(content.groups[facet].items())
            }
        )

    repeated, proposed = (
        [item for item in live if item.seen > 1][:6],
        [item for item in live if item.status == "proposed"],
    )
    newest = sorted(live, key=lambda item: item.added, reverse=True)[:6]
    lists = {
        "New in this preview": page.cards(proposed) * bool(proposed),
        "Most repeated": page.cards(repeated) * bool(repeated),
        "Newest": page.cards(newest, dated=True),
    }
    body = (
        f"<h1>{text(content.title)}</h1>"
        '<form class="kb-search" role="search"><label for="kb-q">Paste an error, or type a flag or a few words</label>'
        '<textarea id="kb-q" name="q" rows="2" spellcheck="false" '
        'placeholder="error: unknown flag: --all"></textarea></form>'
        f'<p id="kb-status" role="status">{count(len(live), "lesson")}</p><ul id="kb-results" class="kb-cards"></ul>'
        '<div id="kb-overview">'
        + "".join(f"<h2>{heading}</h2>{cards}" for heading, cards in lists.items() if cards)
        + f'<p>{page.link("all", "All lessons")}</p><h2>At a glance</h2><div class="kb-charts">'
        + layout.timeline([item.added for item in live if item.added])
        + page.bars("Failures by category", "category", failures("category"))
        + page.bars("Failures by tool", "tool", failures("tool"))
        + f'</div></div><script src="{page.file("assets/memkb-search.js")}" defer></script>'
    )
    return inert.page(content.title, body, searchable=False)


def _browse(page: Page, content: Content) -> str:
    parts = []
    for facet, heading in FACETS.items():
        groups = sorted(content.groups[facet].items(), key=lambda pair: (-len(pair[1]), pair[0]))
        chips = [page.chip(facet, name, f"{name} ({len(group)})") for name, group in groups]
        more = (
            f"<details class=kb-more><summary>{len(chips) - 40} more</summary>{' '.join(chips[40:])}</details>"
            * (len(chips) > 40)
        )
        parts.append(
            f'<h2 id="{facet}">{heading}</h2><p>{" ".join(chips[:40])}</p>{more}' * bool(chips)
        )
    return page.finish("Browse", "".join(parts) or "<p>There is nothing to browse yet.</p>")


def _report(page: Page, content: Content) -> str:
    found = content.report
    totals, top = found["totals"], found["top_category"]
    summary = (
        f"{count(totals['approved'], 'approved lesson')} and {totals['retired']} retired. "
        f"Their failures were seen {count(totals['failures'], 'time')}."
    )
    patterns = "".join(
        f"<li>{page.link(content.items[each['id']].page, each['title'])}<p><samp>{text(each['cause'])}</samp></p>"
        f"<p><b>Systemic fix:</b> {inert.phrase(each['systemic_fix'])}</p><small>seen "
        f"in {each['seen']} sessions</small></li>"
        for each in found["patterns"]
    )
    recent = [content.items[each["id"]] for each in found["last_7_days"]]
    body = (
        f"<p>{summary}"
        + (f" Top category: {page.chip('category', top)}" if top else "")
        + "</p><h2>Seen twice or more</h2>"
        + (f'<ul class="kb-cards">{patterns}</ul>' if patterns else "<p>None.</p>")
        + f"<h2>The seven days to {found['until']}</h2>{page.cards(recent) if recent else '<p>No failures.</p>'}"
        * bool(content.live)
    )
    return page.finish("Failure report", body)


def _audit(page: Page, content: Content) -> str:
    rows = []
    for event in content.events[::-1][:_AUDITED]:
        item = content.by_file.get(event["id"])
        when, what, who, commit = layout.event_cells(event, content.commit_url)
        why = f"<br><small>{text(event['why'])}</small>" * (
            event["action"] in ("rejected", "retired")
        )
        rows.append(
            [
                when,
                what,
                (page.link(item.page, item.lesson.title) if item else text(event["id"])) + why,
                who,
                commit,
            ]
        )
    return page.finish(
        "Audit trail",
        layout.table(["When", "What", "Lesson", "Who", "Commit"], rows)
        if rows
        else "<p>Git has no history of lessons yet.</p>",
    )


def _retired(page: Page, content: Content) -> str:
    rows = [
        [page.link(item.page, item.lesson.title), text(item.lesson.reason)]
        for item in content.items.values()
        if item.status == "retired"
    ]
    return page.finish(
        "Retired lessons",
        layout.table(["Lesson", "Reason"], rows) if rows else "<p>No lesson has been retired.</p>",
    )


def generate(content: Content, folders: bool = False) -> dict[str, str]:
    """Each file by its path. `folders` is MkDocs's `use_directory_urls`."""

    def at(path: str) -> Page:
        return Page(path, folders)

    pages = {
        "index": _home(at("index"), content),
        "all": at("all").finish(
            "All lessons", at("all").cards(content.live) if content.live else inert.prose(_EMPTY)
        ),
        "browse": _browse(at("browse"), content),
        "report": _report(at("report"), content),
        "audit": _audit(at("audit"), content),
        "retired": _retired(at("retired"), content),
    }
    for facet, groups in content.groups.items():
        for name, group in groups.items():
            page = at(f"{facet}/{page_name(name)}")
            pages[page.path] = page.finish(f"{facet.capitalize()}: {name}", page.cards(group))
    for item in content.items.values():
        pages[item.page] = lesson_page(at(item.page), content, item)
        pages |= {path: evidence_page(at(path), item, each) for path, each in item.evidence.items()}
    assets = {
        path: resources.files(__package__).joinpath(path).read_text("utf-8")
        for path in (STYLE, SCRIPT)
    }
    return (
        {f"{path}.md": page for path, page in pages.items()}
        | assets
        | {"assets/memkb-search.js": _search_data(at("index"), content)}
    )
