"""The page of one piece of a lesson's evidence."""

import functools
import re

from memkb.lesson.candidate import Evidence
from memkb.lesson.formats import MAX_EVIDENCE
from memkb.lesson.model import Lesson
from memkb.publish import inert
from memkb.publish.content import ShownLesson
from memkb.publish.inert import Sheet, text
from memkb.publish.layout import Page
from memkb.shell import signature
from memkb.util import markdown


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


@functools.lru_cache(MAX_EVIDENCE)  # the lesson's page asks, and then the evidence's own
def _error_line(error: str, evidence: Evidence) -> int | None:
    wanted = signature.normalise(signature.error_line(error)) if error else ""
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


def link(page: Page, path: str, lesson: Lesson, evidence: Evidence) -> str:
    """To the line with the error."""
    line = _error_line(lesson.error, evidence)
    return page.link(path, _span(evidence), f"L{line}" if line else "")


def evidence_page(page: Page, item: ShownLesson, evidence: Evidence) -> Sheet:
    marked = _error_line(item.lesson.error, evidence)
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
        numbered = "".join(
            f'<span id="L{n}"{" class=kb-hit" * (n == marked)}>{text(line)}\n</span>'
            for n, line in enumerate(lines, first)
        )
        counted = f'<span style="counter-reset:line {first - 1}">{numbered}</span>'
        parts += [
            f"<h2>{text(heading)}</h2>" * bool(heading),
            inert.block(counted, "kb-numbered"),
        ]
    if evidence.source == "recorded":  # a person's own words, not only code
        parts.append(
            inert.prose(
                re.sub(r"(?ms)^## (?:Failed|Error|Worked)\n.*?(?=^## |\Z)", "", evidence.body)
            )
        )
    return page.finish("Evidence", "".join(parts))
