"""The end of a run that learns: approval without review, and the report of what is new."""

from collections.abc import Sequence

from memkb.learn.propose import Filed
from memkb.learn.runs import Options, Report
from memkb.lesson import TOOL_FAILURES
from memkb.lesson.candidate import Candidate
from memkb.review import decide
from memkb.store.base import Base
from memkb.store.catalog import Catalog, Entry

RECURRING = 3  # sessions after which `approve = "recurring"` needs no reviewer


def _needs_no_reviewer(entry: Entry, options: Options, revised: Sequence[str]) -> bool:
    """May a proposal be approved by `--approve` or, without that, for having recurred?"""
    lesson = entry.lesson
    if lesson.by_model:
        return False
    if options.approve:
        # A revision that waits for another reason is not this run's to approve.
        is_of_this_run = entry.change == "new" or lesson.id in revised
        return is_of_this_run and (options.risky or not lesson.risk)
    has_recurred = lesson.seen >= RECURRING and lesson.query == TOOL_FAILURES
    return entry.change == "new" and has_recurred and not lesson.risk


def _approve(base: Base, filed: list[Filed], options: Options, revised: Sequence[str]) -> set[str]:
    """Approve what the options and the base allow, and return the ids."""
    approves_recurring = base.is_personal and base.settings.approve == "recurring"
    touched = {each.id for each in filed if each.result != "refused"}
    if options.dry_run or not touched or not (options.approve or approves_recurring):
        return set()
    approved = set()
    for entry in Catalog(base).waiting():
        if entry.lesson.id in touched and _needs_no_reviewer(entry, options, revised):
            approved.add(entry.lesson.id)
    if approved or options.approve:
        decide.approve(base, approved)
    return approved


def conclude(
    base: Base,
    candidates: list[Candidate],
    filed: list[Filed],
    options: Options,
    report: Report,
    revised: Sequence[str] = (),
) -> None:
    """Approve what needs no reviewer, and report the new and the revised lessons."""
    report.revised += revised
    approved = _approve(base, filed, options, revised)
    for candidate, each in zip(candidates, filed, strict=True):
        if each.result == "evidence":
            report.evidence += 1
        elif each.result == "new":
            report.lessons.append(
                {
                    "id": each.id,
                    "title": each.title,
                    "status": "approved" if each.id in approved else "proposed",
                    "project": candidate.meta.get("key", ""),
                    "risk": each.risk,
                    "base": base.root,
                }
            )
