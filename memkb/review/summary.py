"""What a reviewer needs to decide on some lessons, as the body of a request or on a CI job's page."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memkb.lesson import evidence, guard_words
from memkb.lesson.model import Lesson
from memkb.review import checkout
from memkb.review.counts import Counts
from memkb.shell import signature
from memkb.store import team
from memkb.store.base import Base
from memkb.store.rows import as_indexed
from memkb.util import markdown
from memkb.util.text import count, ends, one_line, visible
from memkb.util.types import Json

BODY_CHARS = 60_000  # GitHub refuses a body of over 65,536
_PAGE_CHARS = 900_000  # and a job's summary of over 1 MiB
_WIDTHS = (400, 160, 80)  # of one quoted text: the widest with which all the lessons fit
_MARKS = {"new": "", "revise": "New version: ", "retire": "Retire: "}


@dataclass(frozen=True)
class Case:
    """One lesson under review. `tried` is what its guard would have done in the author's history."""

    lesson: Lesson
    change: str
    seen: int
    tried: Json | None = None
    is_edited: bool = False
    was: Lesson | None = None
    reason: str = ""  # of a retirement
    links: list[str] = field(default_factory=list)  # to its file, and to its evidence

    @property
    def title(self) -> str:
        return _MARKS[self.change] + self.lesson.title

    @property
    def replayed(self) -> str:
        if self.change == "retire":
            return "–"
        if self.tried:
            return "{stopped} / {blocked}".format(**self.tried)
        return "not tried" if self.lesson.trigger else "no guard"


def guard_digest(lesson: Lesson) -> str:
    """Tells whether a backtest is still that of the lesson's trigger."""
    return hashlib.sha256(json.dumps(lesson.trigger, sort_keys=True).encode()).hexdigest()[:8]


def _escaped(text: str) -> str:
    """A forge finds mentions and references in escaped text too, so those are broken up."""
    escaped = " ".join(map(markdown.escape, visible(text).split(" ")))
    return escaped.replace("\\@", "@&#8203;").replace("\\#", "#&#8203;")


def _plain(text: str, width: int) -> str:
    return _escaped(one_line(text, width))


def _code(text: str, width: int) -> str:
    """Each line of a command stays a line."""
    lines = ends(visible(text.strip()), width).split("\n")
    return "<br>".join(markdown.code(line.strip()) for line in lines if line.strip())


def _prose(text: str, width: int) -> str:
    """Only `code` stays markup."""
    pieces = markdown.code_and_text(one_line(text, width))
    return "".join(_code(piece, width) if is_code else _escaped(piece) for piece, is_code in pieces)


def _guard(case: Case, width: int) -> str:
    if not case.lesson.trigger:
        return "none; it is given after the error"
    matched = "stops " + _prose(guard_words.phrase(case.lesson.trigger), width)
    if not case.tried:
        return f"{matched}; not tried on a history"
    stopped = count(case.tried["stopped"], "failure")
    blocked = count(case.tried["blocked"], "good call")
    return f"{matched}; would have stopped {stopped} and blocked {blocked}"


def _facts(case: Case, width: int) -> dict[str, str]:
    lesson = case.lesson
    error = signature.error_line(lesson.error)
    worked = lesson.worked and _code(lesson.worked, width)
    return {
        "Failed": lesson.failed and _code(lesson.failed, width),
        "Error": error and _code(error, width),
        "Cause": _prose(lesson.cause, width),
        "Fix": _prose(lesson.tip, width),
        "Worked": f"{worked} (**{evidence.EDITED}**)" if case.is_edited else worked,
        "Guard": _guard(case, width),
        "Risk": f"**{_plain(lesson.risk, width)}**" if lesson.risk else "none found",
    }


def _details(number: int, case: Case, width: int) -> str:
    facts = _facts(case, width)
    if case.change == "retire":
        facts = {"Why": _plain(case.reason, width), "Fix": facts["Fix"], "Guard": facts["Guard"]}
    elif case.was:
        before = _facts(Case(case.was, "new", 0), width)
        for name in ("Cause", "Fix", "Worked", "Guard"):
            key = "trigger" if name == "Guard" else "tip" if name == "Fix" else name.lower()
            if getattr(case.was, key) != getattr(case.lesson, key):
                facts[f"{name} before"] = before[name].partition("; not tried")[0] or "none"
    if case.lesson.scope != "repo":
        facts["Scope"] = _plain(f"{case.lesson.scope} {case.lesson.key}", width)
    if width == _WIDTHS[0] and case.links:
        proofs = [f"[evidence {n}]({url})" for n, url in enumerate(case.links[1:], 1)]
        facts["Files"] = ", ".join([f"[lesson]({case.links[0]})", *proofs])
    lines = (f"- {name}: {value}" for name, value in facts.items() if value)
    return "\n".join([f"#### {number}. {_plain(case.title, 120)}\n", *lines])


def _table(cases: Sequence[Case], width: int) -> str:
    rows = ["| | Lesson | Seen | Stopped / blocked | Risk |", "|--:|---|--:|--:|---|"]
    for number, case in enumerate(cases, 1):
        title, risk = _plain(case.title, min(width, 120)), _plain(case.lesson.risk, 60)
        rows.append(f"| {number} | {title} | {case.seen} | {case.replayed} | {risk} |")
    return "\n".join(rows)


def as_markdown(cases: Sequence[Case], most: int = BODY_CHARS) -> str:
    """Quotes are shortened until all fits, and only then are lessons left out."""

    def written(shown: Sequence[Case], width: int) -> str:
        details = (_details(number, case, width) for number, case in enumerate(shown, 1))
        return "\n\n".join([_table(shown, width), *details])

    for width in _WIDTHS:
        if len(text := written(cases, width)) <= most:
            return text
    shown = len(cases)
    while len(text) > most:
        shown = min(shown - 1, shown * most // len(text))
        text = written(cases[:shown], _WIDTHS[-1])
    return (
        f"{text}\n\n{len(cases) - shown} more do not fit here. `memkb check --summary -` has all."
    )


def _backtests(base: Base) -> Callable[[Lesson], Json | None]:
    """A checkout has no history of calls, so the figures are those that came with the request."""
    found = {}
    for request in team.read(base.work_tree, team.REQUEST):
        for lesson_id, row in request["lessons"].items():
            if "stopped" in row:
                tried = {key: team.field(row, key, 0) for key in ("stopped", "blocked")}
                found[lesson_id, team.field(row, "guard", "")] = tried
    return lambda lesson: found.get((lesson.id, guard_digest(lesson)))


def of_checkout(base: Base) -> str:
    """Nothing if the checkout has the default branch's lessons."""
    if not (differences := checkout.differences(base)):
        return f"{checkout.CUT_OFF}\n" if checkout.is_cut_off(base) else ""
    counts, tried, cases = Counts(base.work_tree), _backtests(base), []
    for each in differences:
        lesson = as_indexed(each.lesson, base.settings.project)
        proofs = checkout.evidence(base, lesson.id).values()
        is_edited = evidence.is_edited(lesson, (proof.body for proof in proofs))
        seen = counts.of(lesson, proofs).seen
        cases.append(
            Case(lesson, each.change, seen, tried(lesson), is_edited, each.was, each.reason)
        )
    cases.sort(key=lambda case: (-case.seen, case.lesson.id))
    return f"### Lessons in this request\n\n{as_markdown(cases, _PAGE_CHARS)}\n"
