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
from memkb.results.learning import SkippedFile
from memkb.results.review import ReplayedLesson, ReplayResult, TriggerCounts
from memkb.review import lookup
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.reader import Transcript
from memkb.util.bulk import without_collections
from memkb.util.text import one_line

_EXAMPLE_CHARS = 200


def examples(calls: Iterable[Call], most: int = 3) -> list[str]:
    """A few calls that differ, spread from the oldest to the newest."""
    by_text = {call.text: call for call in sorted(calls, key=order)}
    step = max(1, len(by_text) // most)
    spread = list(by_text.values())[::step]
    lines = []
    for call in shown(spread[:most]):
        line = one_line(str(call.action), _EXAMPLE_CHARS)
        if call.cwd != ".":
            line += f"  (in {call.cwd})"
        lines.append(line)
    return lines


class Past:
    """The history of any project, read at most once. `project` is where wider lessons are tried.

    With `latest`, only so many of its newest transcripts are read.
    """

    def __init__(self, project: str = "", latest: int | None = None) -> None:
        self._project = project
        self._latest = latest
        self._backtests: dict[str, Backtest] = {}

    def of(self, project: str) -> Backtest:
        key = project.lower()
        if key not in self._backtests:
            sources = itertools.islice(History(project).latest_first(), self._latest)
            self._backtests[key] = Backtest(archive.in_order(list(sources)))
        return self._backtests[key]

    def trial(self, lesson: Lesson) -> Trial | None:
        """The calls that a lesson's trigger fits. None without a trigger, or a history to try it on."""
        if not lesson.trigger:
            return None
        backtest = self.of(lesson.project or self._project)
        if not backtest.calls:
            return None
        return backtest.of_lesson(lesson)

    def counts(self, lesson: Lesson) -> TriggerCounts | None:
        """The numbers of `trial`."""
        trial = self.trial(lesson)
        if trial is None:
            return None
        return {"stopped": len(trial.stopped), "blocked": len(trial.blocked)}


def _read_transcript(space: Workspace, path: Path) -> Source:
    transcript = Transcript(path)
    events, _ = transcript.located_events()
    intake = Intake(transcript, space.project_of(transcript.session), patterns.load())
    for event in events:
        intake.feed(event)
    intake.close()
    return intake.source


def _read(space: Workspace, paths: Iterable[Path]) -> tuple[list[Source], list[SkippedFile]]:
    sources = []
    skipped: list[SkippedFile] = []
    for path in paths:
        try:
            sources.append(_read_transcript(space, path))
        except FormatError as error:
            skipped.append({"source": str(path), "reason": str(error)})
        except OSError as error:
            skipped.append({"source": str(path), "reason": error.strerror or str(error)})
    return sources, skipped


def _history(space: Workspace, all_projects: bool) -> list[Source]:
    """The calls that are kept. Before any ingest, those of the transcripts in their usual places."""
    if space.focus and not all_projects:
        sources = list(History(space.focus).sources())
    else:
        sources = []
        for history in archive.everyone():
            sources += history.sources()
    # Whoever has erased the history does not want it read again from the transcripts.
    if sources or History(space.project).erased_at:
        return sources
    # The usual places hold every project, so one that the user has chosen must not claim them all.
    sources, _ = _read(Workspace(space.cwd), discover.usual_files())
    return sources


def _by_project(sources: list[Source]) -> dict[str, Backtest]:
    grouped = defaultdict(list)
    for source in sources:
        grouped[source.project.lower()].append(source)
    return {project: Backtest(archive.in_order(own)) for project, own in grouped.items()}


def _lessons(space: Workspace, proposed: bool, all_projects: bool) -> list[Lesson]:
    statuses = ["approved"]
    if proposed:
        statuses.append("proposed")
    lessons = {}
    # Proposals come first, so in reverse a revision replaces the lesson that it revises.
    for entry in reversed(lookup.entries(space, *statuses)):
        if entry.change != "retire" and (all_projects or lookup.is_local(space, entry)):
            lessons[entry.lesson.id] = entry.lesson
    return [lesson for lesson in lessons.values() if lesson.trigger]


def _replayed(lesson: Lesson, backtests: dict[str, Backtest]) -> ReplayedLesson:
    stopped: list[Call] = []
    blocked: list[Call] = []
    for project, backtest in backtests.items():
        if lesson.serves(project):
            trial = backtest.of_lesson(lesson)
            stopped += trial.stopped
            blocked += trial.blocked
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
    space: Workspace, paths: Sequence[Path], proposed: bool, all_projects: bool
) -> ReplayResult:
    """Try every trigger on the history, or on the transcripts that are named."""
    lessons = _lessons(space, proposed, all_projects)
    skipped: list[SkippedFile] = []
    if paths:
        # A file that is named twice, as by its folder too, counts once.
        sources, skipped = _read(space, dict.fromkeys(discover.walk(paths)))
    else:
        sources = _history(space, all_projects)
    backtests = _by_project(sources)
    rows = [_replayed(lesson, backtests) for lesson in lessons]
    calls: list[Call] = []
    for backtest in backtests.values():
        calls += backtest.calls
    return {
        "lessons": sorted(rows, key=lambda row: -row["stopped"]),
        "calls": len(calls),
        "sessions": sessions(calls),
        "skipped": skipped,
    }
