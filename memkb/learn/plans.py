"""File taught lessons: each as a proposal, or as a revision of the lesson that is there."""

import re
from dataclasses import dataclass, field

from memkb.errors import FormatError
from memkb.gate.draft import CATEGORIES
from memkb.history.calls import Call, sessions, shown
from memkb.learn import coverage, propose, sightings
from memkb.learn.coverage import Covered
from memkb.learn.taught import Taught
from memkb.lesson import TOOL_FAILURES, parts, pattern
from memkb.lesson.candidate import Candidate
from memkb.lesson.evidence import MAX_EVIDENCE, evidence_path, write_evidence
from memkb.lesson.model import Lesson
from memkb.results.learning import TaughtBacktest, TaughtChange, TaughtLesson
from memkb.review import check, decide
from memkb.store.catalog import Catalog, Entry
from memkb.store.workspace import Workspace
from memkb.util import markdown
from memkb.util.text import slug
from memkb.util.types import Json


@dataclass
class TeachingPlan:
    """What is to be written for one entry."""

    index: int  # of the entry
    taught: Taught
    tried: TaughtBacktest
    revises: Entry | None = None
    supersedes: list[str] = field(default_factory=list)
    id: str = ""  # known once it is filed
    change: TaughtChange = "new"

    @property
    def replaced(self) -> list[str]:
        """The ids of the lessons that it revises or supersedes."""
        if self.revises is None:
            return self.supersedes
        return [self.revises.lesson.id, *self.supersedes]

    @property
    def _keeps_its_trigger(self) -> bool:
        if self.revises is None or self.taught.trigger or self.taught.drops_trigger:
            return False
        return bool(self.revises.lesson.trigger)

    def result(self) -> TaughtLesson:
        return {
            "index": self.index,
            "id": self.id,
            "title": self.taught.title,
            "change": self.change,
            "guards": bool(self.taught.trigger),
            **self.tried,
            "keeps_its_trigger": self._keeps_its_trigger,
            "supersedes": self.supersedes,
            "risk": self.taught.risk,
        }


def _is_sound(taught: Taught, example: Lesson) -> bool:
    """Would `check` pass a lesson with this example, once it has the taught trigger and pattern?"""
    form = taught.trigger
    if not (form or taught.drops_trigger):
        form = example.trigger
    error_pattern = taught.error or example.error_pattern
    lesson = example._replace(trigger=form, error_pattern=error_pattern, by_model=True)
    return not any(check.trigger_problems(lesson))


def _is_most_of(part: set[Call], whole: set[Call]) -> bool:
    return 2 * len(part & whole) > len(whole)


def _same_lessons(taught: Taught, lessons: list[Covered], taken: set[str]) -> list[Covered]:
    """The lessons for most of whose sightings a taught one accounts, the closest first."""
    ours = taught.sightings
    found = []
    for each in lessons:
        if each.is_refused and _is_most_of(each.sightings, ours):
            raise FormatError(
                f"a reviewer has turned down {each.lesson.id}, which is about the same failure"
            )
        can_change = not each.is_refused and each.entry.base.repo and each.lesson.id not in taken
        if can_change and _is_most_of(ours, each.sightings):
            found.append(each)

    def distance(each: Covered) -> tuple[bool, int]:
        return each.lesson.title != taught.title, -len(ours & each.sightings)

    return sorted(found, key=distance)


def place(plan: TeachingPlan, lessons: list[Covered], taken: set[str]) -> None:
    """Choose the lesson that a plan revises, and those that it supersedes.

    `taken` has the ids that earlier plans have chosen.
    """
    taught = plan.taught
    for number, each in enumerate(_same_lessons(taught, lessons, taken)):
        old = each.lesson
        loses_a_guard = old.trigger and not each.sightings <= set(taught.stopped)
        is_explained = old.cause and (old.by_model or not old.rule)
        # Beyond the closest, a lesson is replaced only if nothing is lost with it.
        if number > 0 and (is_explained or loses_a_guard):
            continue
        may_revise = plan.revises is None and not coverage.is_in_use_unmerged(each.entry)
        if may_revise and _is_sound(taught, old):
            plan.revises = each.entry
        elif old.families or not loses_a_guard:
            plan.supersedes.append(old.id)


def _keys(taught: Taught) -> Json:
    """The front matter that teaching sets, in a new lesson and in a revised one."""
    return {
        "title": taught.title,
        "tip": taught.tip,
        "trigger": dict(taught.trigger or {}),
        "error_pattern": taught.error,
        "risk": taught.risk,
        "tier": "llm",
        "families": [family.id for family in taught.families],
        "taught": max(call.at for call in taught.family_sightings),
    }


def _cause(taught: Taught) -> str:
    """Its cause as a paragraph, even if that starts like a heading, a fence or HTML."""
    return re.sub(r"^(?=#|<|```|~~~)", r"\\", taught.cause)


def _proofs(taught: Taught) -> list[Call]:
    """One sighting of each session, and where there is a choice one that the trigger stops."""
    stopped = sightings.one_for_each_session(taught.stopped)
    seen = {call.session for call in stopped}
    others = [call for call in taught.sightings if call.session not in seen]
    return sightings.one_for_each_session([*stopped, *others])


def _example(taught: Taught, proofs: list[Call]) -> str:
    """The Failed and Error sections, from a sighting that both the trigger and the pattern fit."""
    for call in shown(proofs[:MAX_EVIDENCE]):
        error = call.error
        if taught.error and not pattern.matches(taught.error, error):
            # The pattern is about another line of the output.
            error = call.output
        if _is_sound(taught, Lesson("", taught.title, failed=str(call.action), error=error)):
            return sightings.sections(call, error)
    return ""


def _candidates(plan: TeachingPlan, project: str, dry_run: bool) -> list[Candidate]:
    """One for each session in which the failure was seen. They differ only in their evidence."""
    taught = plan.taught
    proofs = _proofs(taught)
    tool = (taught.trigger or {}).get("program") or proofs[0].tool
    meta = {
        "title": taught.title,
        "tip": taught.tip,
        "query": TOOL_FAILURES,
        "category": CATEGORIES.get(taught.families[0].kind, "config"),
        "tags": [slug(tool) or "shell"],
        "scope": "repo",
        "key": project,
        **_keys(taught),
        "supersedes": plan.supersedes,
    }
    body = f"{_example(taught, proofs)}\n\n## Root cause\n\n{_cause(taught)}"
    identity = "\n".join([*sorted(meta["families"]), taught.title])
    if dry_run:
        # One is enough to learn the lesson's id.
        proofs = proofs[:1]
    candidates = []
    for number, call in enumerate(proofs):
        # Later ones are only counted, and sealing takes a reading of the transcript.
        is_kept = not dry_run and number < MAX_EVIDENCE
        evidence = sightings.evidence(call, sealed=is_kept)
        candidates.append(Candidate(meta, body, evidence, sightings.session_of(call), identity))
    return candidates


def _revised_text(old: Lesson, plan: TeachingPlan) -> str:
    """What teaching leaves out stays as it was: a trigger, a pattern, and the risk of the commands."""
    taught = plan.taught
    keys = {key: value for key, value in _keys(taught).items() if value}
    if taught.drops_trigger:
        keys["trigger"] = None
    # The new tip may not be the change that rules had found.
    keys["change"] = None
    keys["risk"] = taught.risk
    # The risk of a lesson that was taught before came from words that are now replaced.
    if not old.families:
        keys["risk"] = propose.join_risks(old.risk, taught.risk)
    keys["seen"] = max(old.seen, sessions(taught.sightings))
    keys["supersedes"] = list(dict.fromkeys([*old.supersedes, *plan.supersedes]))
    text = markdown.with_keys(old.text, **keys)
    return parts.with_section(text, "Root cause", _cause(taught))


def _further_evidence(entry: Entry, taught: Taught) -> dict[str, bytes | None]:
    """The files of the sightings that a lesson lacks, as far as it has room."""
    old = entry.lesson
    stored = Catalog(entry.base).evidence(old.id).values()
    # `check` holds a lesson's commands to its evidence, and these may not show hand-written ones.
    if not stored and (old.failed or old.worked):
        return {}
    known = {(each.source, each.at) for each in stored}
    room = MAX_EVIDENCE - len(stored)
    files: dict[str, bytes | None] = {}
    for call in _proofs(taught)[:MAX_EVIDENCE]:
        evidence = sightings.evidence(call, sealed=True)
        if len(files) < room and (evidence.source, evidence.at) not in known:
            files[evidence_path(old.id, evidence)] = write_evidence(evidence)
    return files


def _revise(plan: TeachingPlan, entry: Entry, dry_run: bool) -> None:
    plan.id = entry.lesson.id
    text = _revised_text(entry.lesson, plan)
    if text == entry.lesson.text:
        plan.change = "none"
        return
    plan.change = "revise"
    if not dry_run:
        with entry.base.writing():
            files = _further_evidence(entry, plan.taught)
            decide.revise(entry, text, "Taught from the backlog, by a model.", files)


def carry_out(plans: list[TeachingPlan], space: Workspace, dry_run: bool) -> None:
    """Propose the new lessons in one write, and then each revision."""
    candidates = []
    owners = []  # the plan of each candidate
    for plan in plans:
        if plan.revises is None:
            for candidate in _candidates(plan, space.project, dry_run):
                candidates.append(candidate)
                owners.append(plan)
    if candidates:
        base = space.target(space.project, create=not dry_run)
        for plan, filed in zip(owners, propose.submit(base, candidates, dry_run), strict=True):
            plan.id = filed.id
    for plan in plans:
        if plan.revises:
            _revise(plan, plan.revises, dry_run)
