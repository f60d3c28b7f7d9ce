"""Take a list of taught lessons: read each entry, backtest it, file it, and say how it went."""

import json
import re
from collections.abc import Iterable, Iterator

from memkb.errors import FormatError, MemkbError
from memkb.learn import coverage, plans, rules, taught, trials
from memkb.learn.coverage import Coverage
from memkb.learn.plans import TeachingPlan
from memkb.lesson import marker
from memkb.results.learning import (
    PatternBacktest,
    RefusedLesson,
    TaughtChange,
    TaughtLesson,
    TeachResult,
)
from memkb.review import cost
from memkb.store.workspace import Workspace
from memkb.util import jsonio
from memkb.util.bulk import without_collections
from memkb.util.text import count

MAX_ENTRIES = 200
_LIST_START = r"\[\s*[{\]]"  # of objects, or an empty one; so not of a footnote such as [1]
_CHANGES: dict[TaughtChange, str] = {"new": "new", "revise": "a revision", "none": "unchanged"}


def _list_from(text: str, start: int) -> str:
    """The JSON list that starts at some place in a text, without what follows it."""
    try:
        _, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise FormatError(f"it is not valid JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        # `loads_shallow` refuses it too, and names the limit.
        end = len(text)
    return text[start:end]


def parse(text: str) -> object:
    """The JSON in a text, which a model may have put in a code fence or among a few words."""
    if not text.strip():
        raise FormatError("it is empty")
    is_an_object = text.lstrip().startswith("{")
    start = re.search(_LIST_START, text)
    if start and not is_an_object:
        text = _list_from(text, start.start())
    return jsonio.loads_shallow(text.encode("utf-8", "replace"))


def _entries(given: object) -> list[object]:
    """The entries of a list, of `{"lessons": [...]}`, or of one bare entry."""
    if isinstance(given, dict):
        given = given.get("lessons", [given])
    if not isinstance(given, list | tuple):
        raise MemkbError(
            "The lessons must be a JSON list of objects. `memkb teach --help` shows one."
        )
    if len(given) > MAX_ENTRIES:
        raise MemkbError(
            f"There are more lessons than the limit of {MAX_ENTRIES}. Send them in parts."
        )
    return list(given)


def _plan(index: int, entry: object, known: Coverage, earlier: list[TeachingPlan]) -> TeachingPlan:
    lesson = taught.read(entry, known.backtest.families)
    taken = set()
    for other in earlier:
        if other.taught.title == lesson.title:
            raise FormatError(f"entry {other.index} has the same title; join the two")
        taken.update(other.replaced)
    plan = TeachingPlan(index, lesson, trials.test(lesson, known.backtest))
    plans.place(plan, known.covered, taken)
    return plan


@without_collections()
def teach(space: Workspace, given: object, dry_run: bool) -> TeachResult:
    """Backtest some lessons and propose them. A bad entry is refused, and the rest go on."""
    entries = _entries(given)
    known = coverage.read(space)
    planned: list[TeachingPlan] = []
    lessons: list[TaughtLesson] = []
    refused: list[RefusedLesson] = []
    for index, entry in enumerate(entries):
        try:
            if rules.is_for_a_rule(entry):
                lessons.append(rules.teach(index, entry, known, dry_run))
            else:
                planned.append(_plan(index, entry, known, planned))
        except FormatError as error:
            refused.append({"index": index, "reason": str(error)})
    plans.carry_out(planned, space, dry_run)
    if planned and not dry_run:
        cost.save(space.project, space.bases, known.backtest)
    lessons += [plan.result() for plan in planned]
    lessons.sort(key=lambda each: each["index"])
    return {"lessons": lessons, "refused": refused}


def _examples(label: str, calls: Iterable[str]) -> list[str]:
    return [f"    {label}: {call}" for call in calls]


def _kept_trigger_line(lesson: TaughtLesson) -> str:
    stops = f"{lesson['stops']} of {count(lesson['sightings'], 'failure')}"
    line = f"  trigger kept: stops {stops}, blocks {count(lesson['blocks'], 'good call')}"
    if earlier := lesson["blocks_earlier"]:
        line += f" ({earlier} from before the first failure, which count for little)"
    return line


def _trigger_lines(lesson: TaughtLesson) -> Iterator[str]:
    if "dropped" in lesson:
        yield f"  trigger DROPPED: {lesson['dropped']}"
    elif "fits" in lesson:
        fits = count(lesson["fits"], "past call")
        yield f"  trigger kept: it fits {fits}, each of which should break the rule"
        yield from _examples("fits", lesson["fitting"])
    elif lesson["guards"]:
        yield _kept_trigger_line(lesson)
    if lesson["keeps_its_trigger"]:
        yield '  it keeps its earlier trigger; "trigger": null removes that'
    elif not lesson["guards"]:
        yield "  no trigger, so it speaks only after the failure"
    yield from _examples("wrongly blocked", lesson.get("blocked", ()))
    yield from _examples("also stops, and may have failed in silence", lesson.get("unsure", ()))
    yield from _examples("not stopped", lesson.get("missed", ()))


def _error_lines(error: PatternBacktest, sightings: int) -> Iterator[str]:
    if error["kept"]:
        yield f"  error: matches {error['matches']} of {count(sightings, 'failure')}"
    else:
        yield f"  error DROPPED: {error['dropped']}"
    yield from _examples("not matched", error.get("missed", ()))
    for other in error.get("other_families", ()):
        yield f"    also matches family {other['id']}: {other['error']}"
    yield from _examples("also matches the good output of", error.get("good_calls", ()))


def _lesson_lines(lesson: TaughtLesson) -> Iterator[str]:
    yield f"[{lesson['index']}] {lesson['title']} ({_CHANGES[lesson['change']]}: {lesson['id']})"
    yield from _trigger_lines(lesson)
    if "error" in lesson:
        yield from _error_lines(lesson["error"], lesson["sightings"])
    if lesson["supersedes"]:
        yield f"  once approved, it replaces the lesson {', '.join(lesson['supersedes'])}"
    if lesson["risk"]:
        yield f"  marked for the reviewer, as its words touch on a risk: {lesson['risk']}"


def as_text(result: TeachResult) -> str:
    """The result for people and for models. It quotes past calls, so it is marked like the backlog."""
    lines: list[str] = []
    for lesson in result["lessons"]:
        lines += _lesson_lines(lesson)
    for each in result["refused"]:
        lines.append(f"[{each['index']}] REFUSED: {each['reason']}.")
    if not lines:
        return "No lessons were given."
    return marker.wrap("\n".join(lines))
