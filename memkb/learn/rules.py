"""Imported and hand-written lessons that have no trigger: list them, and give one a trigger."""

import re
from collections.abc import Iterator, Mapping, Sequence

from memkb.errors import FormatError
from memkb.history.backtest import Backtest
from memkb.history.calls import Call
from memkb.learn import coverage, taught
from memkb.learn.coverage import Coverage
from memkb.lesson import formats
from memkb.lesson.model import Lesson, Trigger
from memkb.review import check, decide
from memkb.review.replay import examples
from memkb.shell.risk import risk
from memkb.store.catalog import Entry
from memkb.util import markdown
from memkb.util.text import count, one_line
from memkb.util.types import Json

_KEYS = ("rule", "trigger", "tip")
_TEXT_CHARS = 600
_SHORTEST_NAME = 3  # characters of a `name` in a rule that is looked for among past calls
_MOST_NAMES = 8
_WIDEST = 0.2  # the share of past calls that no rule is broken in
_ENOUGH_CALLS = 50  # for that share to mean something


def written_by_people(known: Coverage) -> dict[str, Entry]:
    """By id. A lesson that rules or teaching wrote belongs to its family of failures."""
    return {
        entry.lesson.id: entry
        for entry in known.entries
        if entry.status in ("proposed", "approved") and entry.base.repo
        if not (entry.lesson.rule or entry.lesson.families)
    }


def _prose(lesson: Lesson) -> str:
    body = markdown.split_front(lesson.text)[1].partition("\n## Source\n")[0]
    return re.sub(r"(?m)^#+ (.*)", r"\1:", body)


def mentions(lesson: Lesson, calls: Sequence[Call]) -> list[Call]:
    """The past calls that hold something that the rule puts in backticks. Some may break it."""
    names = re.findall(r"(?<!`)`([^`\n]+)`", f"{lesson.title}\n{_prose(lesson)}")[:_MOST_NAMES]
    telling = [name for name in names if len(name) >= _SHORTEST_NAME]
    return [call for call in calls if any(name in call.text for name in telling)] if telling else []


def describe(lesson: Lesson, calls: list[Call]) -> Json:
    return {
        "rule": lesson.id,
        "title": lesson.title,
        "text": one_line(_prose(lesson), _TEXT_CHARS),
        "origin": lesson.origin,
        "calls": examples(calls),
    }


def rule_text(rule: Json) -> Iterator[str]:
    origin = f", from {rule['origin']}" if rule["origin"] else ""
    yield f"## rule {rule['rule']}: no trigger{origin}"
    yield f"title: {rule['title']}"
    if rule["text"] != rule["title"]:
        yield f"text: {rule['text']}"
    yield from (f"- a call that names the same: {call}" for call in rule["calls"])


def is_for_a_rule(entry: object) -> bool:
    return isinstance(entry, Mapping) and "rule" in map(str.lower, map(str, entry))


def _is_a_rule(lesson: Lesson) -> bool:
    """A call can break a rule and succeed. A lesson that shows a failure is about failing calls."""
    return lesson.correction or not (lesson.failed or lesson.error)


def _backtest(form: Trigger, lesson: Lesson, backtest: Backtest) -> Json:
    try:
        fitting = backtest.fitting(form)
    except TimeoutError:
        raise FormatError("its trigger is too slow on the history; simplify it") from None
    failed = [call for call in fitting if call.has_failed]
    good = [call for call in fitting if call.outcome == "good"]
    if len(backtest.calls) >= _ENOUGH_CALLS and len(fitting) > _WIDEST * len(backtest.calls):
        raise FormatError(
            f"its trigger fits {len(fitting)} of {len(backtest.calls)} past calls; narrow it"
        )
    if not _is_a_rule(lesson) and len(good) > len(failed):
        raise FormatError(
            f"its trigger blocks {count(len(good), 'good call')}, such as {examples(good)[0]}; narrow it"
        )
    return {
        "sightings": len(failed),
        "stops": len(failed),
        "blocks": len(good),
        "fits": len(fitting),
        "fitting": examples(fitting),
    }


def _guarding_text(lesson: Lesson, given: Json, form: Trigger) -> str:
    """The rule's own words stay. The model's are the trigger, and a tip if it gave one."""
    keys: Json = {"trigger": dict(form), "tier": "llm", "correction": _is_a_rule(lesson)}
    if given.get("tip"):
        keys["tip"] = taught.text_at(given, "tip")
        risks = f"{lesson.risk}, {risk('', keys['tip'])}".split(", ")
        keys["risk"] = ", ".join(dict.fromkeys(filter(None, risks)))
    text = markdown.with_keys(lesson.text, **keys)
    for _, _, problem in check.trigger_problems(formats.parse_lesson(text, lesson.path)):
        raise FormatError(problem)
    return text


def teach(entry: object, known: Coverage, dry_run: bool) -> Json:
    """Propose a trigger for a rule, as a revision of it. Raises FormatError with a refusal's reason."""
    given = taught.with_known_keys(entry, _KEYS)
    name = str(given["rule"]).strip()
    if not (found := written_by_people(known).get(name)):
        raise FormatError(
            f"this project has no rule {one_line(name, 60)}; `memkb backlog` shows the ids"
        )
    if coverage.is_in_use_unmerged(found):
        raise FormatError(
            "it is in use and not merged yet, so a change would count unreviewed; merge it first"
        )
    if not (form := formats.read_trigger(given.get("trigger"))):
        raise FormatError("it needs a `trigger`: the calls that break the rule")
    taught.refuse_secrets(*map(str, form.values()))
    lesson = found.lesson
    report, text = _backtest(form, lesson, known.backtest), _guarding_text(lesson, given, form)
    if text != lesson.text and not dry_run:
        with found.base.writing():
            decide.revise(found, text, "Given a trigger from the backlog, by a model.", {})
    return {
        "id": lesson.id,
        "title": lesson.title,
        "change": "none" if text == lesson.text else "revise",
        "guards": True,
        **report,
        "keeps_its_trigger": False,
        "supersedes": [],
        "risk": formats.parse_lesson(text, lesson.path).risk,
    }


def result_text(result: Json) -> Iterator[str]:
    yield f"  trigger kept: it fits {count(result['fits'], 'past call')}, each of which should break the rule"
    yield from (f"    fits: {call}" for call in result["fitting"])
