"""The end of a run that learns: approval without review, and the report of what is new."""

from collections.abc import Sequence

from memkb.learn import propose
from memkb.learn.propose import Filed
from memkb.learn.runs import Options, Report
from memkb.lesson import TOOL_FAILURES
from memkb.lesson.candidate import Candidate
from memkb.review import decide
from memkb.store.base import Base
from memkb.store.catalog import Catalog

RECURRING = 3  # sessions after which `approve = "recurring"` needs no reviewer


def conclude(
    base: Base,
    candidates: list[Candidate],
    filed: list[Filed],
    options: Options,
    report: Report,
    revised: Sequence[str] = (),
) -> None:
    """Approve what the options and the base allow, and report the new and the revised lessons."""
    touched = {each.id for each in filed if each.result in ("new", "evidence", "known")}
    approved: set[str] = set()
    recurring = base.is_personal and base.settings.approve == "recurring"
    report.revised += revised
    if touched and not options.dry_run and (options.approve or recurring):
        new = [
            e.lesson
            for e in Catalog(base).waiting()
            if e.lesson.id in touched and not e.lesson.by_model
            if e.change == "new" or (options.approve and e.lesson.id in revised)
        ]
        if options.approve:
            approved = {each.id for each in new if options.risky or not each.risk}
        else:
            approved = {
                e.id for e in new if e.seen >= RECURRING and e.query == TOOL_FAILURES and not e.risk
            }
        if approved or options.approve:
            decide.approve(base, approved)
    for candidate, each in zip(candidates, filed, strict=True):
        report.evidence += each.result == "evidence"
        if each.result == "new":
            facts = {
                "project": candidate.meta.get("key", ""),
                "risk": each.risk,
                "base": base.root,
            }
            report.lessons.append(
                {
                    "id": each.id,
                    "title": each.title,
                    "status": "approved" if each.id in approved else "proposed",
                    **facts,
                }
            )


def file_candidates(
    base: Base, candidates: list[Candidate], options: Options, report: Report
) -> None:
    conclude(base, candidates, propose.submit(base, candidates, options.dry_run), options, report)
