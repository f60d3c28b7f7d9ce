"""The first five minutes: what this user's past sessions teach."""

from typing import TypedDict

from memkb.history import archive
from memkb.learn import backlog, ingest, notes
from memkb.learn.runs import Options, Progress
from memkb.results.learning import BacklogResult, NotesSource, SkippedFile
from memkb.results.review import FailureCost, LessonSummary
from memkb.review import cost, lookup, replay
from memkb.store.catalog import Entry
from memkb.store.workspace import Workspace, personal

_SHOWN = 10  # lessons in each list


class Proposal(LessonSummary):
    """A new lesson, with what its trigger would have done. That is None if it cannot be tried."""

    cost: FailureCost | None
    stopped: int | None
    blocked: int | None
    by_model: bool


class LessonAtWork(LessonSummary):
    """An approved lesson, with what it has done since."""

    cost: FailureCost | None
    stopped: int
    repaired: int


class Survey(TypedDict):
    """What `start` has found."""

    files: int  # transcripts
    proposed: int
    lessons: list[Proposal]  # the most repeated
    at_work: list[LessonAtWork]  # those that have done the most
    notes: list[NotesSource]
    skipped: list[SkippedFile]


def workspace(space: Workspace) -> Workspace:
    """The personal base alone, unless the user has named another."""
    return Workspace(space.cwd, space.named or personal().root)


def _proposal(entry: Entry, past: replay.Past, costs: cost.Ledger) -> Proposal:
    proposal: Proposal = {
        **lookup.summary(entry),
        "cost": costs.of(entry.lesson),
        "stopped": None,
        "blocked": None,
        "by_model": entry.lesson.by_model,
    }
    if counts := past.counts(entry.lesson):
        proposal["stopped"] = counts["stopped"]
        proposal["blocked"] = counts["blocked"]
    return proposal


def _at_work(space: Workspace, costs: cost.Ledger) -> list[LessonAtWork]:
    entries = list(lookup.entries(space, "approved"))
    prevented = cost.prevented([entry.lesson.id for entry in entries])

    def worth(entry: Entry) -> tuple[int, int]:
        counts = prevented[entry.lesson.id]
        return counts["stopped"] + counts["repaired"], entry.lesson.seen

    entries.sort(key=worth, reverse=True)
    shown: list[LessonAtWork] = []
    for entry in entries[:_SHOWN]:
        lesson = entry.lesson
        shown.append({**lookup.summary(entry), "cost": costs.of(lesson), **prevented[lesson.id]})
    return shown


def survey(space: Workspace, progress: Progress) -> Survey:
    """Learn from the transcripts of every project, and pick what is most worth showing."""
    report = ingest.ingest(space, [], Options(all_projects=True, progress=progress))
    waiting = [entry for entry in lookup.entries(space, "proposed") if entry.change == "new"]
    past = replay.Past()
    costs = cost.Ledger(past)
    return {
        "files": report["files"]["read"] + report["files"]["unchanged"],
        "proposed": len(waiting),
        "lessons": [_proposal(entry, past, costs) for entry in waiting[:_SHOWN]],
        "at_work": _at_work(space, costs),
        "notes": notes.survey(space),
        "skipped": report["skipped"],
    }


def costliest_backlog(home: Workspace, here: str) -> BacklogResult | None:
    """The first page of this project's backlog, or else of the project with the most failures."""
    summaries = [history.summary() for history in archive.everyone()]
    summaries.sort(key=lambda each: -each["failures"])
    projects = [here, *(each["project"] for each in summaries)]
    for project in dict.fromkeys(projects):
        page = backlog.backlog(Workspace(home.cwd, home.named, project))
        if page["families"]:
            return page
    return None
