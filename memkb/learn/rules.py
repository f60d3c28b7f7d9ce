"""Imported and hand-written lessons that have no trigger: list them, and give one a trigger."""

import re
from collections.abc import Container, Mapping, Sequence

from memkb.errors import FormatError
from memkb.history.backtest import Backtest
from memkb.history.calls import Call
from memkb.learn import coverage, propose, taught
from memkb.learn.coverage import Coverage
from memkb.lesson import front_matter
from memkb.lesson.model import Lesson, Trigger
from memkb.results.learning import BacklogRule, TaughtBacktest, TaughtLesson
from memkb.review import check, decide
from memkb.review.replay import examples
from memkb.store.catalog import Entry
from memkb.util import markdown
from memkb.util.text import count, one_line

_KEYS = ("rule", "trigger", "tip")
_TEXT_CHARS = 600
_IN_BACKTICKS = r"(?<!`)`([^`\n]+)`"
_SHORTEST_NAME = 3  # characters of a `name` in a rule that is looked for among past calls
_MOST_NAMES = 8
_WIDEST = 0.2  # the share of past calls that no rule is broken in
_ENOUGH_CALLS = 50  # for that share to mean something


def written_by_people(known: Coverage) -> dict[str, Entry]:
    """The lessons that a trigger can be proposed for, by id."""
    found = {}
    for entry in known.entries:
        # A lesson that rules or teaching wrote belongs to its family of failures.
        is_drawn = entry.lesson.rule or entry.lesson.families
        # A base outside git has no branch for proposals.
        if coverage.is_live(entry) and entry.base.repo and not is_drawn:
            found[entry.lesson.id] = entry
    return found


def unguarded(known: Coverage, dismissed: Container[str]) -> list[Lesson]:
    """The rules that the backlog lists, the approved ones first."""
    # One that knows failures of the history is listed with their family.
    with_failures = {each.lesson.id for each in known.covered}
    entries = sorted(written_by_people(known).values(), key=lambda each: each.status != "approved")
    found = []
    for entry in entries:
        lesson = entry.lesson
        if not (lesson.trigger or lesson.id in dismissed or lesson.id in with_failures):
            found.append(lesson)
    return found


def _prose(lesson: Lesson) -> str:
    """A lesson's body without its source, and with each heading as a label."""
    _, body = markdown.split_front(lesson.text)
    body, _, _ = body.partition("\n## Source\n")
    return re.sub(r"(?m)^#+ (.*)", r"\1:", body)


def _mentions(text: str, calls: Sequence[Call]) -> list[Call]:
    """The past calls that hold something that a rule puts in backticks. Some may break it."""
    quoted = re.findall(_IN_BACKTICKS, text)[:_MOST_NAMES]
    names = [name for name in quoted if len(name) >= _SHORTEST_NAME]
    if not names:
        return []
    found = []
    for call in calls:
        if any(name in call.text for name in names):
            found.append(call)
    return found


def describe(lesson: Lesson, calls: Sequence[Call]) -> BacklogRule:
    prose = _prose(lesson)
    return {
        "rule": lesson.id,
        "title": lesson.title,
        "text": one_line(prose, _TEXT_CHARS),
        "origin": lesson.origin,
        "calls": examples(_mentions(f"{lesson.title}\n{prose}", calls)),
    }


def is_for_a_rule(entry: object) -> bool:
    """Does an entry for `teach` name a rule, and not families?"""
    return isinstance(entry, Mapping) and any(str(key).lower() == "rule" for key in entry)


def _is_a_rule(lesson: Lesson) -> bool:
    """A call can break a rule and succeed. A lesson that shows a failure is about failing calls."""
    return lesson.correction or not (lesson.failed or lesson.error)


def _backtest(form: Trigger, lesson: Lesson, backtest: Backtest) -> TaughtBacktest:
    try:
        fitting = backtest.fitting(form)
    except TimeoutError:
        raise FormatError("its trigger is too slow on the history; simplify it") from None
    total = len(backtest.calls)
    if total >= _ENOUGH_CALLS and len(fitting) > _WIDEST * total:
        raise FormatError(f"its trigger fits {len(fitting)} of {total} past calls; narrow it")
    failed = sum(call.has_failed for call in fitting)
    good = [call for call in fitting if call.outcome == "good"]
    if len(good) > failed and not _is_a_rule(lesson):
        blocks = count(len(good), "good call")
        raise FormatError(f"its trigger blocks {blocks}, such as {examples(good)[0]}; narrow it")
    return {
        "sightings": failed,
        "stops": failed,
        "blocks": len(good),
        "fits": len(fitting),
        "fitting": examples(fitting),
    }


def _find(name: str, known: Coverage) -> Entry:
    entry = written_by_people(known).get(name)
    if entry is None:
        raise FormatError(
            f"this project has no rule {one_line(name, 60)}; `memkb backlog` shows the ids"
        )
    if coverage.is_in_use_unmerged(entry):
        raise FormatError(
            "it is in use and not merged yet, so a change would count unreviewed; merge it first"
        )
    return entry


def _guarding(lesson: Lesson, form: Trigger, tip: str) -> Lesson:
    """A rule with a trigger, and a tip if the model gave one. Its own words stay."""
    guarding = lesson._replace(trigger=form)
    keys: dict[str, object] = {
        "trigger": dict(form),
        "tier": "llm",
        "correction": _is_a_rule(lesson),
    }
    if tip:
        risk = propose.join_risks(lesson.risk, propose.risk_of_taught(tip))
        guarding = guarding._replace(tip=tip, risk=risk)
        keys |= {"tip": tip, "risk": risk}
    for _, _, problem in check.trigger_problems(guarding):
        raise FormatError(problem)
    return guarding._replace(text=markdown.with_keys(lesson.text, **keys))


def teach(index: int, given: object, known: Coverage, dry_run: bool) -> TaughtLesson:
    """Propose a trigger for a rule, as a revision of it. A refusal raises FormatError."""
    fields = taught.with_known_keys(given, _KEYS)
    entry = _find(str(fields["rule"]).strip(), known)
    form = front_matter.read_trigger(fields.get("trigger"))
    if not form:
        raise FormatError("it needs a `trigger`: the calls that break the rule")
    taught.refuse_secrets(form)
    tried = _backtest(form, entry.lesson, known.backtest)
    tip = ""
    if fields.get("tip"):
        tip = taught.text_at(fields, "tip")
    lesson = _guarding(entry.lesson, form, tip)
    is_changed = lesson.text != entry.lesson.text
    if is_changed and not dry_run:
        decide.revise(entry, lesson.text, "Given a trigger from the backlog, by a model.")
    return {
        "index": index,
        "id": lesson.id,
        "title": lesson.title,
        "change": "revise" if is_changed else "none",
        "guards": True,
        **tried,
        "keeps_its_trigger": False,
        "supersedes": [],
        "risk": lesson.risk,
    }
