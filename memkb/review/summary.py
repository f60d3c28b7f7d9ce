"""What a reviewer needs to decide on some lessons, as the body of a request or on a CI job's page."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from memkb.lesson import evidence, guard_words
from memkb.lesson.model import Lesson
from memkb.results.review import TriggerCounts
from memkb.review import checkout
from memkb.review.counts import Counts
from memkb.shell import signature
from memkb.store import team
from memkb.store.base import Base
from memkb.store.rows import as_indexed
from memkb.util import markdown
from memkb.util.text import count, ends, one_line, visible

BODY_CHARS = 60_000  # GitHub refuses a body of over 65,536
_PAGE_CHARS = 900_000  # and a job's summary of over 1 MiB
_FULL_WIDTH = 400  # characters of one quoted text
_LEAST_WIDTH = 80
_WIDTHS = (_FULL_WIDTH, 160, _LEAST_WIDTH)
_TITLE_CHARS = 120
_RISK_CHARS = 60
_DIGEST_CHARS = 8
_ZERO_WIDTH_SPACE = "&#8203;"
_MARKS = {"new": "", "revise": "New version: ", "retire": "Retire: "}


@dataclass(frozen=True)
class Case:
    """One lesson under review."""

    lesson: Lesson
    change: str  # new, revise or retire
    seen: int
    tried: TriggerCounts | None = None  # what its guard would have done in the author's history
    is_edited: bool = False  # its working command is not the one in its evidence
    was: Lesson | None = None
    reason: str = ""  # of a retirement
    links: list[str] = field(default_factory=list)  # to its file, and then to its evidence

    @property
    def title(self) -> str:
        return _MARKS[self.change] + self.lesson.title

    @property
    def replayed(self) -> str:
        """The failures that it would have stopped and the good calls blocked, for a table's cell."""
        if self.change == "retire":
            return "–"
        if self.tried:
            return f"{self.tried['stopped']} / {self.tried['blocked']}"
        if self.lesson.trigger:
            return "not tried"
        return "no guard"


def guard_digest(lesson: Lesson) -> str:
    """A hash of a lesson's trigger, which tells whether a backtest is still that of this trigger."""
    spelt = json.dumps(lesson.trigger, sort_keys=True)
    return hashlib.sha256(spelt.encode()).hexdigest()[:_DIGEST_CHARS]


def _escaped(text: str) -> str:
    escaped = " ".join(markdown.escape(word) for word in visible(text).split(" "))
    # A forge finds mentions and references in escaped text too, so those are broken up.
    escaped = escaped.replace("\\@", f"@{_ZERO_WIDTH_SPACE}")
    return escaped.replace("\\#", f"#{_ZERO_WIDTH_SPACE}")


def _plain(text: str, width: int) -> str:
    return _escaped(one_line(text, width))


def _code(text: str, width: int) -> str:
    """A command as code, in which each line stays a line."""
    lines = ends(visible(text.strip()), width).split("\n")
    return "<br>".join(markdown.code(line.strip()) for line in lines if line.strip())


def _prose(text: str, width: int) -> str:
    """A text in which only `code` stays markup."""
    written = ""
    for piece, is_code in markdown.code_and_text(one_line(text, width)):
        if is_code:
            written += _code(piece, width)
        else:
            written += _escaped(piece)
    return written


def _guard(lesson: Lesson, width: int) -> str:
    if not lesson.trigger:
        return "none; it is given after the error"
    return "stops " + _prose(guard_words.phrase(lesson.trigger), width)


def _tried_guard(case: Case, width: int) -> str:
    guard = _guard(case.lesson, width)
    if not case.lesson.trigger:
        return guard
    if not case.tried:
        return f"{guard}; not tried on a history"
    stopped = count(case.tried["stopped"], "failure")
    blocked = count(case.tried["blocked"], "good call")
    return f"{guard}; would have stopped {stopped} and blocked {blocked}"


def _lesson_facts(case: Case, width: int) -> dict[str, str]:
    lesson = case.lesson
    facts = {
        "Failed": _code(lesson.failed, width),
        "Error": _code(signature.error_line(lesson.error), width),
        "Cause": _prose(lesson.cause, width),
        "Fix": _prose(lesson.tip, width),
        "Worked": _code(lesson.worked, width),
        "Guard": _tried_guard(case, width),
        "Risk": "none found",
    }
    if case.is_edited:
        facts["Worked"] += f" (**{evidence.EDITED}**)"
    if lesson.risk:
        facts["Risk"] = f"**{_plain(lesson.risk, width)}**"
    return facts


def _earlier_facts(was: Lesson, lesson: Lesson, width: int) -> dict[str, str]:
    """What a revision replaces."""
    facts = {}
    if was.cause != lesson.cause:
        facts["Cause before"] = _prose(was.cause, width) or "none"
    if was.tip != lesson.tip:
        facts["Fix before"] = _prose(was.tip, width) or "none"
    if was.worked != lesson.worked:
        facts["Worked before"] = _code(was.worked, width) or "none"
    if was.trigger != lesson.trigger:
        facts["Guard before"] = _guard(was, width)
    return facts


def _links(urls: list[str]) -> str:
    lesson_url, *evidence_urls = urls
    links = [f"[lesson]({lesson_url})"]
    for number, url in enumerate(evidence_urls, 1):
        links.append(f"[evidence {number}]({url})")
    return ", ".join(links)


def _facts(case: Case, width: int) -> dict[str, str]:
    lesson = case.lesson
    facts = _lesson_facts(case, width)
    if case.change == "retire":
        facts = {"Why": _plain(case.reason, width), "Fix": facts["Fix"], "Guard": facts["Guard"]}
    elif case.was:
        facts |= _earlier_facts(case.was, lesson, width)
    if lesson.scope != "repo":
        facts["Scope"] = _plain(f"{lesson.scope} {lesson.key}", width)
    # A link cannot be shortened, so links are the first to go when room is short.
    if width == _FULL_WIDTH and case.links:
        facts["Files"] = _links(case.links)
    return facts


def _details(number: int, case: Case, width: int) -> str:
    lines = [f"#### {number}. {_plain(case.title, _TITLE_CHARS)}", ""]
    for name, value in _facts(case, width).items():
        if value:
            lines.append(f"- {name}: {value}")
    return "\n".join(lines)


def _table(cases: Sequence[Case], width: int) -> str:
    rows = ["| | Lesson | Seen | Stopped / blocked | Risk |", "|--:|---|--:|--:|---|"]
    for number, case in enumerate(cases, 1):
        title = _plain(case.title, min(width, _TITLE_CHARS))
        risk = _plain(case.lesson.risk, _RISK_CHARS)
        rows.append(f"| {number} | {title} | {case.seen} | {case.replayed} | {risk} |")
    return "\n".join(rows)


def _written(cases: Sequence[Case], width: int) -> str:
    parts = [_table(cases, width)]
    for number, case in enumerate(cases, 1):
        parts.append(_details(number, case, width))
    return "\n\n".join(parts)


def as_markdown(cases: Sequence[Case], most: int = BODY_CHARS) -> str:
    """A table of some lessons, and each one's facts, in about `most` characters.

    Quotes are shortened until all fits, and only then are lessons left out.
    """
    for width in _WIDTHS:
        text = _written(cases, width)
        if len(text) <= most:
            return text
    shown = len(cases)
    while len(text) > most:
        # Lessons are of about one length, so the share that fits is a good guess.
        shown = min(shown - 1, shown * most // len(text))
        text = _written(cases[:shown], _LEAST_WIDTH)
    left_out = len(cases) - shown
    return f"{text}\n\n{left_out} more do not fit here. `memkb check --summary -` has all."


def _sent_backtests(base: Base) -> dict[tuple[str, str], TriggerCounts]:
    """The figures that came with requests, by a lesson's id and the digest of its guard."""
    found: dict[tuple[str, str], TriggerCounts] = {}
    for request in team.read(base.work_tree, team.REQUEST):
        for lesson_id, row in request["lessons"].items():
            if "stopped" in row:
                found[lesson_id, team.field(row, "guard", "")] = {
                    "stopped": team.field(row, "stopped", 0),
                    "blocked": team.field(row, "blocked", 0),
                }
    return found


def of_checkout(base: Base) -> str:
    """The summary of what the checkout changes. Nothing if it has the default branch's lessons."""
    differences = checkout.differences(base)
    if not differences:
        return f"{checkout.CUT_OFF}\n" if checkout.is_cut_off(base) else ""
    counts = Counts(base.work_tree)
    # A reviewer or a CI job has none of the author's history to try a guard on.
    backtests = _sent_backtests(base)
    cases = []
    for difference in differences:
        lesson = as_indexed(difference.lesson, base.settings.project)
        excerpts = checkout.evidence(base, lesson.id).values()
        case = Case(
            lesson,
            difference.change,
            seen=counts.of(lesson, excerpts).seen,
            tried=backtests.get((lesson.id, guard_digest(lesson))),
            is_edited=evidence.is_edited(lesson, [excerpt.body for excerpt in excerpts]),
            was=difference.was,
            reason=difference.reason,
        )
        cases.append(case)
    cases.sort(key=lambda case: (-case.seen, case.lesson.id))
    return f"### Lessons in this request\n\n{as_markdown(cases, _PAGE_CHARS)}\n"
