"""The page of a lesson: the cause and the change first, then the rest of its text and its record."""

import re
from urllib.parse import unquote

from memkb.lesson import evidence, formats, guard_words
from memkb.lesson.model import Lesson
from memkb.publish import evidence_page, inert, layout
from memkb.publish.content import Content, ShownLesson
from memkb.publish.inert import Sheet, text
from memkb.publish.layout import Page
from memkb.util import markdown
from memkb.util.text import count

_QUOTED = ("Failed", "Error", "Worked")
_SHORT_CAUSE = 500  # characters; a longer one would push the fix off a phone's screen
_NOTES = {
    "new": "Proposed, and not yet approved.",
    "changed": "This version is proposed, and not yet approved.",
}


def _leading_parts(lesson: Lesson) -> tuple[str, ...]:
    """Notes that people wrote keep their own order, unless they quote both commands."""
    cause = ("Root cause",) if len(lesson.cause) <= _SHORT_CAUSE else ()
    return (*cause, *_QUOTED) if lesson.failed and lesson.worked and not lesson.origin else cause


def _parts(lesson: Lesson) -> list[tuple[str, str]]:
    """Its Markdown, cut at the headings of known parts and at those above them."""
    body = formats.bare_body(lesson.text)
    lines, found, done, part, level = body.split("\n"), [], 0, "", 0
    for block in (block for block in markdown.blocks(body) if block.kind == "heading"):
        is_title = block.level == 1 and block.text == lesson.title
        if is_title or formats.part_of(block.text) or block.level <= level:
            found.append((part, "\n".join(lines[done : block.line])))
            part, level = formats.part_of(block.text), block.level
            done = block.end if is_title else block.line
    return [*found, (part, "\n".join(lines[done:]))]


def _quotation(part: str, source: str, marked: dict[tuple[str, str], str]) -> str:
    lines, html, done = source.split("\n"), [], 0
    for block in (block for block in markdown.blocks(source) if block.kind == "code"):
        inner = marked.get((part, block.text)) or text(block.text)
        html.append(inert.prose("\n".join(lines[done : block.line])))
        html.append(inert.block(inner, f"kb-{part.lower()}"))
        done = block.end
    return "".join([*html, inert.prose("\n".join(lines[done:]))])


def _marked_commands(lesson: Lesson) -> dict[tuple[str, str], str]:
    if not (lesson.failed and lesson.worked):
        return {}
    sections = formats.sections(markdown.split_front(lesson.text)[1])
    failed, worked = sections["Failed"][1][0], sections["Worked"][1][-1]
    change = lesson.change or {}
    is_of_words = change.get("kind") in ("replace", "path", "tool", "add")
    fix = f"{change.get('old', '')} {change.get('new', '')}" if is_of_words else ""
    old, new = inert.changed_words(failed, worked, fix)
    return {("Failed", failed): old, ("Worked", worked): new}


def _lead(item: ShownLesson, cause: str) -> str:
    lesson, rows = item.lesson, {}
    if cause:
        rows["Cause"] = inert.prose(cause)
    is_said_again = not re.search(r"(?im)^tip *:", lesson.text) and not cause
    if lesson.tip and not is_said_again:
        rows["Fix" if item.is_advice else "It said"] = f"<p>{inert.phrase(lesson.tip)}</p>"
    if lesson.risk:
        rows["Risk"] = f'<p class="kb-danger">The fix {text(lesson.risk)}.</p>'
    cells = "".join(f"<dt>{name}</dt><dd>{value}</dd>" for name, value in rows.items())
    return f'<dl class="kb-lead">{cells}</dl>' if rows else ""


def _body(item: ShownLesson) -> str:
    lesson = item.lesson
    parts, first, marked = _parts(lesson), _leading_parts(lesson), _marked_commands(lesson)
    cause = next((part for part in parts if part[0] == "Root cause" in first), None)
    parts = [part for part in parts if part is not cause]
    parts.sort(key=lambda part: first.index(part[0]) if part[0] in first else len(first))
    html = [_lead(item, lesson.cause if cause else "")]
    for part, source in parts:
        html.append(_quotation(part, source, marked) if part in _QUOTED else inert.prose(source))
        if part == "Worked" and item.is_edited:
            html.append(f'<p class="kb-danger kb-edited">This command was {evidence.EDITED}.</p>')
    return "".join(html)


def _standing(page: Page, item: ShownLesson) -> str:
    """Whatever keeps it from being today's advice."""
    said = [text(_NOTES.get(item.mark, ""))]
    if item.status == "retired" or item.mark == "to retire":
        verb = "It is proposed to retire it" if item.mark else "Do not follow it. It was retired"
        said.append(text(f"{verb}: {item.reason.rstrip('.') or 'no reason was given'}."))
    if item.successor:
        newer = page.link(item.successor.page, item.successor.lesson.title)
        said.append(f"It is superseded by {newer}")
    words = " ".join(filter(None, said))
    return f'<p class="kb-note">{layout.badges(item)} {words}</p>' if words else ""


def _sightings(item: ShownLesson) -> str:
    days = item.days
    when = f"on {days[0]}" if days else ""
    if len(days) > 1:
        when = f"from {days[0]} to {days[-1]}"
    sessions = "" if item.lesson.origin else f"in {count(item.seen, 'session')}"
    said = text(", ".join(filter(None, [sessions, when])))
    return re.sub(r"\d{4}-\d\d-\d\d", r"<time>\g<0></time>", said)


def _facts(page: Page, content: Content, item: ShownLesson) -> str:
    lesson, figures = item.lesson, item.figures

    def chips(facet: str) -> str:
        """One that would lead to this lesson alone is no link."""
        return " ".join(
            page.chip(facet, value)
            if len(content.groups[facet].get(value, ())) > (facet == "tag")
            else f'<span class="kb-chip">{text(value)}</span>'
            for value in item.facets[facet]
        )

    recurred = f'<strong class="kb-danger">{count(figures.recurred, "session")}</strong>'
    facts = {
        "Seen": _sightings(item),
        "Since approval": recurred if figures.recurred else "",
        "Stopped": count(figures.stopped, "time") if figures.stopped else "",
        "Repaired": count(figures.repaired, "time") if figures.repaired else "",
        "Scope": chips("project") or text(f"{lesson.scope} {lesson.key}"),
        "Platform": text(", ".join(lesson.platform) or "any"),
        "Applies when": text("; ".join(lesson.applies_when)),
        "Avoid when": text("; ".join(lesson.avoid_when)),
        "Tool": chips("tool"),
        "Category": chips("category"),
        "Tags": chips("tag"),
        "Verified": text(lesson.verified),
        "Id": f"<code>{text(lesson.id)}</code>",
    }
    rows = (f"<dt>{name}</dt><dd>{value}</dd>" for name, value in facts.items() if value)
    return f'<dl class="kb-facts">{"".join(rows)}</dl>'


def _guard(item: ShownLesson) -> str:
    if not (item.lesson.trigger and item.is_advice):
        return ""
    matched = inert.phrase(guard_words.phrase(item.lesson.trigger))
    return f'<h2 id="guard">Guard</h2><p>Before it runs, memkb stops {matched}.</p>'


def _over_time(item: ShownLesson) -> str:
    if item.figures.days.total() < 2:
        return ""
    approved = next((e["at"][:10] for e in item.events if e["action"] == "approved"), "")
    chart = layout.timeline("Sessions", item.figures.days, approved)
    dated, seen = item.figures.days.total(), item.seen
    rest = f"<p><small>Git has the dates of {dated} of {seen}.</small></p>" if dated < seen else ""
    return f'<h2 id="sightings">Sightings</h2>{chart}{rest}'


def _record(page: Page, content: Content, item: ShownLesson) -> str:
    lesson, parts = item.lesson, []
    if item.evidence:
        links = (
            f"<li>{evidence_page.link(page, path, lesson, each)} "
            f"<small>{text(each.client)} {text(each.at[:10])}</small></li>"
            for path, each in item.evidence.items()
        )
        parts.append(f'<h2 id="evidence">Evidence</h2><ul>{"".join(links)}</ul>')
    if related := content.related(item):
        links = (f"<li>{page.link(o.page, o.lesson.title)}{layout.badges(o)}</li>" for o in related)
        parts.append(
            f'<h2 id="related">Related lessons</h2><ul data-search-exclude>{"".join(links)}</ul>'
        )
    if item.events:
        rows = (
            [
                *layout.event_cells(event, content.commit_url),
                text(event["why"].removesuffix(f": {lesson.title}")),
            ]
            for event in item.events
        )
        headings = ["When", "What", "Who", "Commit", "Why"]
        parts.append(f'<h2 id="history">History</h2>{layout.table(headings, rows)}')
    return "".join(parts)


def lesson_page(page: Page, content: Content, item: ShownLesson) -> Sheet:
    def resolved(link: re.Match[str]) -> str:
        other = content.by_file.get(unquote(link[1]))
        return f'<a href="{page.href(other.page)}">{link[2]}</a>' if other else link[2]

    body = re.sub(r'<a data-lesson="([^"]*)">(.*?)</a>', resolved, _body(item), flags=re.DOTALL)
    body = body if item.is_advice else f'<div class="kb-former">{body}</div>'
    main = body + _guard(item) + _over_time(item) + _record(page, content, item)
    url = content.edit_url(item)
    edit = url and f'<a class="kb-edit" href="{text(url)}" rel="noreferrer">Edit this lesson</a>'
    aside = f'<aside aria-label="Facts">{_facts(page, content, item)}{edit}</aside>'
    html = f'{_standing(page, item)}<div class="kb-split"><div>{main}</div>{aside}</div>'
    return page.finish(item.lesson.title, html, searchable=True)
