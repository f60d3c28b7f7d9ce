"""The page of a lesson, and the page of each piece of its evidence."""

import re
from urllib.parse import unquote

from memkb.lesson import formats, trigger
from memkb.lesson.candidate import Evidence
from memkb.lesson.model import Lesson
from memkb.publish import inert, layout
from memkb.publish.content import Content, Item
from memkb.publish.inert import text
from memkb.publish.layout import Page
from memkb.shell import signature
from memkb.util import markdown
from memkb.util.text import count


def _body(lesson: Lesson) -> str:
    """Its Markdown, with the commands that failed and worked set against each other."""
    body = markdown.split_front(formats.without_source(lesson.text))[1]
    lines, blocks = body.split("\n"), markdown.blocks(body)
    parts = formats.sections(body)
    failed, worked = (parts.get(name, ("", []))[1] for name in ("Failed", "Worked"))
    marks = inert.changed_words(failed[0], worked[-1]) if failed and worked else None
    special = {("Failed", failed[0]): marks[0], ("Worked", worked[-1]): marks[1]} if marks else {}
    html, done, part = [], 0, ""
    for block in blocks:
        if block.kind == "heading":
            part = formats.part_of(block.text)
            if block.level == 1 and block.text == lesson.title:
                html.append(inert.prose("\n".join(lines[done : block.line])))
                done = block.end
        elif block.kind == "code" and part in ("Failed", "Error", "Worked"):
            html.append(inert.prose("\n".join(lines[done : block.line])))
            html.append(
                inert.block(
                    special.get((part, block.text)) or text(block.text), f"kb-{part.lower()}"
                )
            )
            done = block.end
    return "".join([*html, inert.prose("\n".join(lines[done:]))])


def _facts(page: Page, item: Item) -> str:
    lesson, days, facets = item.lesson, item.days, item.facets
    when = (
        ""
        if not days
        else f", on {days[0]}"
        if days[0] == days[-1]
        else f", from {days[0]} to {days[-1]}"
    )

    seen = when.removeprefix(", ") if lesson.origin else f"in {count(item.seen, 'session')}{when}"

    def chips(facet: str) -> str:
        return " ".join(
            text(value) if item.status == "retired" else page.chip(facet, value)
            for value in facets[facet]
        )

    guarded = lesson.trigger and trigger.describe(lesson.trigger)
    facts = {
        "Seen": re.sub(r"\d{4}-\d\d-\d\d", r"<time>\g<0></time>", text(seen)),
        "Scope": chips("project") or text(f"{lesson.scope} {lesson.key}"),
        "Platform": text(", ".join(lesson.platform) or "any"),
        "Risk": text(lesson.risk)
        and f'<strong class="kb-danger">The fix {text(lesson.risk)}.</strong>',
        "Guard": guarded and f"<code>{text(guarded)}</code>",
        "Applies when": text("; ".join(lesson.applies_when)),
        "Avoid when": text("; ".join(lesson.avoid_when)),
        "Tool": chips("tool"),
        "Category": chips("category"),
        "Tags": chips("tag"),
        "Verified": text(lesson.verified),
        "Id": f"<code>{text(lesson.id)}</code>",
    }
    return (
        '<dl class="kb-facts">'
        + "".join(f"<dt>{name}</dt><dd>{value}</dd>" for name, value in facts.items() if value)
        + "</dl>"
    )


def _span(evidence: Evidence) -> str:
    first, last = evidence.lines
    return f"{evidence.source}, " + (f"line {first}" if first == last else f"lines {first}–{last}")


def _rows(evidence: Evidence) -> list[tuple[str, int, list[str]]]:
    """Each block of an excerpt: its heading, the number of its first line, and its lines."""
    found, heading, number = [], "", 1
    for block in markdown.blocks(evidence.body):
        if block.kind == "heading":
            heading = block.text
        elif block.kind == "code":
            verbatim = (
                not heading and block.text.count("\n") == evidence.lines[1] - evidence.lines[0]
            )
            found.append(
                (heading, evidence.lines[0] if verbatim else number, block.text.split("\n"))
            )
            heading, number = "", number + block.text.count("\n") + 1
    return found


def _error_line(lesson: Lesson, evidence: Evidence) -> int | None:
    wanted = signature.normalise(signature.error_line(lesson.error)) if lesson.error else ""
    lines = [
        (first + n, line, heading)
        for heading, first, each in _rows(evidence)
        for n, line in enumerate(each)
        if heading in ("Error", "")
    ]
    same = (
        n
        for n, line, _ in lines
        if wanted
        and signature.sounds_wrong(line) == signature.sounds_wrong(wanted)
        and wanted in signature.normalise(line)
    )
    return next(same, None) or next(
        (n for n, line, heading in lines if heading and signature.sounds_wrong(line)), None
    )


def lesson_page(page: Page, content: Content, item: Item) -> str:
    lesson, parts = item.lesson, []
    if item.status != "approved":
        note = (
            f"Retired: {lesson.reason}"
            if item.status == "retired"
            else "Proposed, and not yet approved."
        )
        parts.append(f'<p class="kb-note">{layout.badges(item)} {text(note)}</p>')
    if lesson.tip and re.search(r"(?m)^tip:", lesson.text):
        parts.append(f'<p class="kb-tip">{inert.phrase(lesson.tip)}</p>')

    def resolved(link: re.Match[str]) -> str:
        other = content.by_file.get(unquote(link[1]))
        return f'<a href="{page.href(other.page)}">{link[2]}</a>' if other else link[2]

    main = [re.sub(r'<a data-lesson="([^"]*)">(.*?)</a>', resolved, _body(lesson), flags=re.DOTALL)]
    if item.evidence:
        anchors = {path: _error_line(lesson, each) for path, each in item.evidence.items()}
        links = (
            (
                f"<li>{page.link(path, _span(each), f'L{anchors[path]}' if anchors[path] else '')} "
                f"<small>{text(each.client)} {text(each.at[:10])}</small></li>"
            )
            for path, each in item.evidence.items()
        )
        main.append(f'<h2 id="evidence">Evidence</h2><ul>{"".join(links)}</ul>')
    if related := content.related(item):
        main.append(
            '<h2 id="related">Related lessons</h2><ul '
            f"data-search-exclude>{''.join(f'<li>{page.link(o.page, o.lesson.title)}</li>' for o in related)}</ul>"
        )
    if item.events:
        rows = (
            [
                *layout.event_cells(event, content.commit_url),
                text(event["why"].removesuffix(f": {lesson.title}")),
            ]
            for event in item.events
        )
        main.append(
            '<h2 id="history">History</h2>'
            + layout.table(["When", "What", "Who", "Commit", "Why"], rows)
        )
    edit = (
        f'<a class="kb-edit" href="{text(item.edit_url)}" rel="noreferrer">Edit this lesson</a>'
        if item.edit_url
        else ""
    )
    parts.append(
        f'<div class="kb-split"><div>{"".join(main)}</div><aside '
        f'aria-label="Facts">{_facts(page, item)}{edit}</aside></div>'
    )
    return page.finish(lesson.title, "".join(parts), searchable=True)


def evidence_page(page: Page, item: Item, evidence: Evidence) -> str:
    marked = _error_line(item.lesson, evidence)
    facts = {
        "Lesson": page.link(item.page, item.lesson.title),
        "Source": text(_span(evidence)),
        "From": text(evidence.client),
        "At": text(evidence.at),
        "SHA-256": f"<code>{text(evidence.sha256)}</code>",
    }
    parts = [
        '<dl class="kb-facts">',
        *(f"<dt>{name}</dt><dd>{value}</dd>" for name, value in facts.items() if value),
        "</dl>",
    ]
    if any(heading for heading, _, _ in _rows(evidence)):
        parts.append(
            "<p><small>The calls on those lines, decoded. The numbers count the lines of this excerpt.</small></p>"
        )
    for heading, first, lines in _rows(evidence):
        numbered = (
            (
                f'<span id="L{n}" class="kb-line{" kb-hit" * (n == marked)}"><a href="#L{n}" '
                f'data-n="{n}" aria-label="Line {n}" tabindex="-1"></a>{text(line)}\n</span>'
            )
            for n, line in enumerate(lines, first)
        )
        parts += [
            f"<h2>{text(heading)}</h2>" * bool(heading),
            inert.block("".join(numbered), "kb-numbered"),
        ]
    if evidence.source == "recorded":  # a person's own words, not only code
        parts.append(
            inert.prose(
                re.sub(r"(?ms)^## (?:Failed|Error|Worked)\n.*?(?=^## |\Z)", "", evidence.body)
            )
        )
    return page.finish("Evidence", "".join(parts))
