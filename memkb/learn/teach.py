"""File taught lessons: each as a proposal, or as a revision of the lesson that is there."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memkb.errors import FormatError, MemkbError
from memkb.gate.draft import CATEGORIES
from memkb.history.calls import Call, sessions, shown
from memkb.learn import coverage, propose, rules, sightings, taught
from memkb.learn.coverage import Covered
from memkb.learn.taught import Taught
from memkb.lesson import TOOL_FAILURES, formats, marker, pattern
from memkb.lesson.candidate import Candidate
from memkb.lesson.model import Lesson
from memkb.review import check, cost, decide
from memkb.store.catalog import Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util import jsonio, markdown
from memkb.util.bulk import without_collections
from memkb.util.text import count, slug
from memkb.util.types import Json

MAX_ENTRIES = 200


@dataclass
class _Plan:
    """What is to be written for one entry."""

    index: int
    taught: Taught
    revises: Entry | None = None
    supersedes: list[str] = field(default_factory=list)
    id: str = ""
    change: str = "new"


def parse(text: str) -> object:
    """The JSON in a text, which a model may have put in a code fence or among a few words."""
    if not text.strip():
        raise FormatError("it is empty")
    if text.lstrip()[0] != "{" and (start := re.search(r"\[\s*[{\]]", text)):
        try:
            end = json.JSONDecoder(strict=False).raw_decode(text, start.start())[1]
        except json.JSONDecodeError as error:
            raise FormatError(f"it is not valid JSON ({error.msg})", error.lineno) from None
        except RecursionError:
            end = len(text)  # the limit is named below
        text = text[start.start() : end]
    return jsonio.loads_shallow(text.encode("utf-8", "replace"))


def _entries(given: object) -> list[object]:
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


def _meta(lesson: Taught) -> Json:
    """The keys that teaching sets, in a new lesson and in a revised one."""
    return {
        "title": lesson.title,
        "tip": lesson.tip,
        "trigger": dict(lesson.trigger or {}),
        "error_pattern": lesson.error,
        "risk": lesson.risk,
        "tier": "llm",
        "families": [family.id for family in lesson.families],
        "taught": max(call.at for call in lesson.family_sightings),
    }


def _cause(lesson: Taught) -> str:
    """As a paragraph, even if it starts like a heading, a fence or HTML."""
    return re.sub(r"^(?=#|<|```|~~~)", r"\\", lesson.cause)


def _revised_text(old: Lesson, plan: _Plan) -> str:
    """What teaching leaves out stays as it was: a trigger, a pattern, and the risk of the commands."""
    meta = {key: value for key, value in _meta(plan.taught).items() if value}
    if plan.taught.drops_trigger:
        meta["trigger"] = None
    meta["change"] = None  # the new tip may not be the change that rules had found
    if old.risk and not old.families:
        meta["risk"] = ", ".join(
            dict.fromkeys(filter(None, f"{old.risk}, {plan.taught.risk}".split(", ")))
        )
    meta |= {
        "risk": meta.get("risk", ""),
        "seen": max(old.seen, sessions(plan.taught.sightings)),
        "supersedes": list(dict.fromkeys([*old.supersedes, *plan.supersedes])),
    }
    return formats.with_section(
        markdown.with_keys(old.text, **meta), "Root cause", _cause(plan.taught)
    )


def _is_sound(text: str) -> bool:
    """Would `check` find its patterns at odds with its example?"""
    return not any(check.trigger_problems(formats.parse_lesson(text, "lessons/draft.md")))


def _place(plan: _Plan, lessons: list[Covered], taken: set[str]) -> None:
    """Find the lessons that are there: those of whose sightings it accounts for the most."""
    ours = plan.taught.sightings
    for each in lessons:
        if each.is_refused and 2 * len(ours & each.sightings) > len(ours):
            raise FormatError(
                f"a reviewer has turned down {each.entry.lesson.id}, which is about the same failure"
            )
    there = [
        each
        for each in lessons
        if not each.is_refused
        and each.entry.base.repo
        and each.entry.lesson.id not in taken
        and 2 * len(ours & each.sightings) > len(each.sightings)
    ]
    there.sort(
        key=lambda each: (each.entry.lesson.title != plan.taught.title, -len(ours & each.sightings))
    )
    for number, each in enumerate(there):
        old = each.entry.lesson
        loses_a_guard = old.trigger and not each.sightings <= set(plan.taught.stopped)
        is_explained = old.cause and (old.by_model or not old.rule)
        if number and (is_explained or loses_a_guard):
            continue
        if (
            not plan.revises
            and not coverage.is_in_use_unmerged(each.entry)
            and _is_sound(_revised_text(old, plan))
        ):
            plan.revises, plan.id, plan.change = each.entry, old.id, "revise"
        elif old.families or not loses_a_guard:
            plan.supersedes.append(old.id)
        else:
            continue
        taken.add(old.id)


def _example(lesson: Taught, meta: Json, proofs: list[Call]) -> str:
    """The Failed and Error sections, from a sighting that both the trigger and the pattern fit."""
    for call in shown(proofs[: formats.MAX_EVIDENCE]):
        is_enough = not lesson.error or pattern.matches(lesson.error, call.error)
        sections = sightings.sections(call, call.error if is_enough else call.output)
        if _is_sound(markdown.compose(meta, sections)):
            return sections
    return ""


def _proofs(lesson: Taught) -> list[Call]:
    """One sighting of each session, and where there is a choice one that the trigger stops."""
    stopped = sightings.one_for_each_session(lesson.stopped)
    seen = {call.session for call in stopped}
    others = [call for call in lesson.sightings if call.session not in seen]
    return sightings.one_for_each_session([*stopped, *others])


def _candidates(plan: _Plan, project: str, dry_run: bool) -> Iterator[Candidate]:
    lesson, proofs = plan.taught, _proofs(plan.taught)
    own = _meta(lesson)
    tool = (lesson.trigger or {}).get("program") or proofs[0].tool
    meta = {key: own[key] for key in ("title", "tip")} | {
        "query": TOOL_FAILURES,
        "category": CATEGORIES.get(lesson.families[0].kind, "config"),
        "tags": [slug(tool) or "shell"],
        "scope": "repo",
        "key": project,
        **own,
        "supersedes": plan.supersedes,
    }
    body = f"{_example(lesson, meta, proofs)}\n\n## Root cause\n\n{_cause(lesson)}"
    identity = "\n".join([*sorted(own["families"]), lesson.title])
    for number, call in enumerate(proofs[:1] if dry_run else proofs):
        evidence = sightings.evidence(call, sealed=not dry_run and number < formats.MAX_EVIDENCE)
        yield Candidate(meta, body, evidence, sightings.session_of(call), identity)


def _revise(plan: _Plan, entry: Entry, dry_run: bool) -> None:
    old, text = entry.lesson, _revised_text(entry.lesson, plan)
    if text == old.text:
        plan.change = "none"
    if dry_run or text == old.text:
        return
    with entry.base.writing():
        evidence = Catalog(entry.base).evidence(old.id).values()
        known = {(each.source, each.at) for each in evidence}
        offered = (
            sightings.evidence(call, sealed=True)
            for call in _proofs(plan.taught)[: formats.MAX_EVIDENCE]
        )
        new = [each for each in offered if (each.source, each.at) not in known]
        room = (
            formats.MAX_EVIDENCE - len(evidence)
            if evidence or not (old.failed or old.worked)
            else 0
        )
        files = {
            formats.evidence_path(old.id, e): formats.write_evidence(e) for e in new[: max(0, room)]
        }
        decide.revise(entry, text, "Taught from the backlog, by a model.", files)


def _file(plans: list[_Plan], space: Workspace, dry_run: bool) -> None:
    new = [
        (plan, candidate)
        for plan in plans
        if not plan.revises
        for candidate in _candidates(plan, space.project, dry_run)
    ]
    if new:
        base = space.target(space.project, create=not dry_run)
        filed = propose.submit(base, [candidate for _, candidate in new], dry_run)
        for (plan, _), each in zip(new, filed, strict=True):
            plan.id = each.id
    for plan in plans:
        if plan.revises:
            _revise(plan, plan.revises, dry_run)


def _result(plan: _Plan) -> Json:
    lesson = plan.taught
    keeps = plan.revises and not (lesson.trigger or lesson.drops_trigger)
    kept = plan.revises.lesson.trigger if plan.revises and keeps else None
    return {
        "index": plan.index,
        "id": plan.id,
        "title": lesson.title,
        "change": plan.change,
        "guards": bool(lesson.trigger),
        **lesson.report,
        "keeps_its_trigger": bool(kept),
        "supersedes": plan.supersedes,
        "risk": lesson.risk,
    }


@without_collections()
def teach(space: Workspace, given: object, dry_run: bool) -> Json:
    entries = _entries(given)
    known = coverage.read(space)
    backtest, guarded_rules = known.backtest, list[Json]()
    plans: list[_Plan] = []
    refused, taken = [], set[str]()
    for index, entry in enumerate(entries):
        try:
            if rules.is_for_a_rule(entry):
                guarded_rules.append({"index": index, **rules.teach(entry, known, dry_run)})
                continue
            plan = _Plan(index, taught.read(entry, backtest.families))
            if twin := next((p for p in plans if p.taught.title == plan.taught.title), None):
                raise FormatError(f"entry {twin.index} has the same title; join the two")
            taught.test(plan.taught, backtest)
            _place(plan, known.covered, taken)
            plans.append(plan)
        except FormatError as error:
            refused.append({"index": index, "reason": str(error)})
    _file(plans, space, dry_run)
    if plans and not dry_run:
        cost.save(space.project, space.bases, backtest)
    results = sorted([*map(_result, plans), *guarded_rules], key=lambda each: each["index"])
    return {"lessons": results, "refused": refused}


def _lesson_text(lesson: Json) -> Iterator[str]:
    change = {"new": "new", "revise": "a revision", "none": "unchanged"}[lesson["change"]]
    yield f"[{lesson['index']}] {lesson['title']} ({change}: {lesson['id']})"
    if "dropped" in lesson:
        yield f"  trigger DROPPED: {lesson['dropped']}"
    elif "fits" in lesson:
        yield from rules.result_text(lesson)
    elif lesson["guards"]:
        failures, blocks = (
            count(lesson["sightings"], "failure"),
            count(lesson["blocks"], "good call"),
        )
        earlier = lesson["blocks_earlier"]
        note = (
            f" ({earlier} from before the first failure, which count for little)" if earlier else ""
        )
        yield f"  trigger kept: stops {lesson['stops']} of {failures}, blocks {blocks}{note}"
    if not lesson["guards"]:
        yield (
            '  it keeps its earlier trigger; "trigger": null removes that'
            if lesson["keeps_its_trigger"]
            else "  no trigger, so it speaks only after the failure"
        )
    yield from (f"    wrongly blocked: {call}" for call in lesson.get("blocked", ()))
    yield from (
        f"    also stops, and may have failed in silence: {call}"
        for call in lesson.get("unsure", ())
    )
    yield from (f"    not stopped: {call}" for call in lesson.get("missed", ()))
    if error := lesson.get("error"):
        matches = f"matches {error['matches']} of {count(lesson['sightings'], 'failure')}"
        yield f"  error: {matches}" if error["kept"] else f"  error DROPPED: {error['dropped']}"
        yield from (f"    not matched: {call}" for call in error.get("missed", ()))
        for other in error.get("other_families", ()):
            yield f"    also matches family {other['id']}: {other['error']}"
        yield from (
            f"    also matches the good output of: {call}" for call in error.get("good_calls", ())
        )
    if lesson["supersedes"]:
        yield f"  once approved, it replaces the lesson {', '.join(lesson['supersedes'])}"
    if lesson["risk"]:
        yield f"  marked for the reviewer, as its words touch on a risk: {lesson['risk']}"


def as_text(result: Json) -> str:
    """It quotes past calls, so it is marked like the backlog."""
    lines = [line for lesson in result["lessons"] for line in _lesson_text(lesson)]
    lines += [f"[{each['index']}] REFUSED: {each['reason']}." for each in result["refused"]]
    return marker.wrap("\n".join(lines)) if lines else "No lessons were given."
