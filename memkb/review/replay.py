"""Try lessons' triggers on past calls: which failures would they stop, and which good calls block?"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from memkb.errors import FormatError
from memkb.history import archive
from memkb.history.archive import History
from memkb.history.backtest import Backtest, Trial
from memkb.history.calls import Call, Source, order, sessions, shown
from memkb.history.intake import Intake
from memkb.known_errors import patterns
from memkb.lesson.model import Lesson
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.reader import Transcript
from memkb.util.bulk import without_collections
from memkb.util.text import one_line
from memkb.util.types import Json


def examples(calls: Iterable[Call], most: int = 3) -> list[str]:
    """A few calls that differ, spread from the oldest to the newest."""
    distinct = list({call.text: call for call in sorted(calls, key=order)}.values())
    chosen = shown(distinct[:: max(1, len(distinct) // most)][:most])
    return [
        one_line(str(call.action), 200) + (f"  (in {call.cwd})" if call.cwd != "." else "")
        for call in chosen
    ]


class Past:
    """The history of any project, read at most once. `project` is where wider lessons are tried.

    With `latest`, only so many of its newest transcripts are read.
    """

    def __init__(self, project: str = "", latest: int | None = None) -> None:
        self._project, self._latest = project, latest
        self._backtests: dict[str, Backtest] = {}

    def of(self, project: str) -> Backtest:
        if project.lower() not in self._backtests:
            sources = itertools.islice(History(project).latest_first(), self._latest)
            self._backtests[project.lower()] = Backtest(archive.in_order(list(sources)))
        return self._backtests[project.lower()]

    def counts(self, lesson: Lesson) -> Json | None:
        """None if it has no trigger, or there is no history to try it on."""
        if not lesson.trigger:
            return None
        backtest = self.of(lesson.project or self._project)
        if not backtest.calls:
            return None
        trial = backtest.of_lesson(lesson)
        return {"stopped": len(trial.stopped), "blocked": len(trial.blocked)}


def _read(space: Workspace, paths: Iterable[Path], skipped: list[Json]) -> list[Source]:
    sources = []
    for path in paths:
        try:
            transcript = Transcript(path)
            events, _ = transcript.located_events()
            intake = Intake(transcript, space.project_of(transcript.session), patterns.load())
            for event in events:
                intake.feed(event)
            intake.close()
            sources.append(intake.source)
        except (FormatError, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            skipped.append({"source": str(path), "reason": reason})
    return sources


def _kept(space: Workspace, all_projects: bool) -> list[Source]:
    """Before anything has been ingested, the transcripts in each client's usual place."""
    histories = [History(space.focus)] if space.focus and not all_projects else archive.everyone()
    sources = [source for history in histories for source in history.sources()]
    if sources or History(space.project).erased_at:
        return sources
    return _read(Workspace(space.cwd), discover.usual_files(), [])


def _row(lesson: Lesson, trials: list[Trial]) -> Json:
    stopped = [call for trial in trials for call in trial.stopped]
    blocked = [call for trial in trials for call in trial.blocked]
    return {
        "id": lesson.id,
        "title": lesson.title,
        "stopped": len(stopped),
        "blocked": len(blocked),
        "sessions": sessions(stopped),
        "blocked_commands": examples(blocked),
    }


@without_collections()
def replay(
    space: Workspace, lessons: Sequence[Lesson], paths: Sequence[Path], all_projects: bool
) -> Json:
    """Over the history, or over the transcripts that are named."""
    skipped: list[Json] = []
    files = dict.fromkeys(discover.walk(paths))
    by_project = defaultdict(list)
    for source in _read(space, files, skipped) if paths else _kept(space, all_projects):
        by_project[source.project.lower()].append(source)
    backtests = {key: Backtest(archive.in_order(each)) for key, each in by_project.items()}
    rows = []
    for lesson in (lesson for lesson in lessons if lesson.trigger):
        keys = [key for key in backtests if lesson.serves(key)]
        rows.append(_row(lesson, [backtests[key].of_lesson(lesson) for key in keys]))
    calls = [call for backtest in backtests.values() for call in backtest.calls]
    return {
        "lessons": sorted(rows, key=lambda row: -row["stopped"]),
        "calls": len(calls),
        "sessions": sessions(calls),
        "skipped": skipped,
    }
