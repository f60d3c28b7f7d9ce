"""Read the transcripts that have changed, put them through the gate, and file what it finds."""

import errno
import gc
from collections import defaultdict, deque
from pathlib import Path

from memkb.env.project import keep_key
from memkb.errors import FormatError, MemkbError
from memkb.history import archive
from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.importers import artifacts
from memkb.known_errors import patterns
from memkb.learn import judging, reading, recheck
from memkb.learn.finish import file_candidates
from memkb.learn.reading import Reading
from memkb.learn.runs import Options, Report
from memkb.learn.unread import Shelf, Unread
from memkb.lesson import TOOL_FAILURES
from memkb.review import cost
from memkb.review.replay import Past
from memkb.store import queries
from memkb.store.workspace import Workspace
from memkb.transcripts.reader import Transcript

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RECENT = 20_000  # the latest calls of a run, by which lessons are judged
_BATCH = 60_000  # calls that are held in memory before the rules see them


class _Run:
    def __init__(self, shelf: Shelf, total: int) -> None:
        self.shelf, self.space, self.options, self.report = (
            shelf,
            shelf.space,
            shelf.options,
            shelf.report,
        )
        self.readings: dict[str, list[Reading]] = defaultdict(list)  # by project, not yet judged
        self.held = 0  # calls in those
        self.queries: dict[str, list[queries.Query]] = {}
        self.keeps_history = not self.options.dry_run and archive.limit() > 0
        self.recent: deque[Call] = deque(maxlen=_RECENT)
        self.with_failures: set[str] = set()  # the projects whose history has new ones
        self.past = Past()
        self.done, self.total = 0, total

    def advance(self, size: int) -> None:
        self.done += size
        if self.options.progress:
            self.options.progress(min(self.done, self.total), self.total)

    def read(self, file: Unread) -> None:
        path, name, stamp = file.path, file.name, file.stamp
        transcript = Transcript(path)
        start = reading.resume_from(transcript, self.shelf.bookmark(name))
        events, has_commands = transcript.located_events(start, self.advance)
        if not self.shelf.is_wanted(transcript.session):
            self.shelf.pass_over(file, transcript.session)
            return
        project = self.space.project_of(transcript.session)
        if not project and has_commands:
            raise FormatError("it does not say which project it belongs to; pass --project")
        try:
            base = self.space.target(project, create=not self.options.dry_run)
        except MemkbError as error:
            raise FormatError(str(error)) from None
        if base.is_personal and not (self.options.dry_run or self.space.chosen):
            keep_key(transcript.session.cwd)
        if project not in self.queries:
            self.queries[project] = [
                query for query in queries.load(base, project) if query.level == 1
            ]
        known = patterns.load(base.read_own("patterns.toml"))
        result = Reading(
            transcript, Intake(transcript, project, known, name, start[0]), name, stamp
        )
        reading.read(result, events)
        if self.keeps_history and project:
            result.intake.save(even_erased=self.options.fresh)
            self.recent += result.calls
            if any(call.has_failed for call in result.calls):
                self.with_failures.add(project)
        self.readings[project].append(result)
        self.held += len(result.calls)
        self.shelf.projects[path] = project
        self.report.files["read"] += 1
        self.report.warnings += [
            {"source": str(path), "line": n, "reason": why} for n, why in transcript.warnings
        ]

    def judge(self) -> None:
        for project, readings in self.readings.items():
            if self.keeps_history and project:
                archive.History(project).trim()
            if TOOL_FAILURES in (query.id for query in self.queries[project]):
                resumed = judging.judge(self.space, readings, self.options, self.report)
            else:
                resumed = [reading.bookmark_after(each, [], []) for each in readings]
            for each, bookmark in zip(readings, resumed, strict=True):
                if self.shelf.bookmarks:
                    self.shelf.bookmarks.put(each.name, bookmark)
        self.readings.clear()
        self.held = 0

    def look_back(self) -> None:
        """What the calls of this run say of the lessons that were there."""
        bases = [self.space.target(project) for project in self.queries] + self.space.bases
        bases = list({base.root: base for base in bases}.values())
        for base in bases:
            recheck.judge_fixes(base, self.recent)
            recheck.follow(base, self.recent, self.past)
        for project in self.with_failures:
            cost.save(project, bases, self.past.of(project))


def learn_from(shelf: Shelf, files: list[Unread]) -> None:
    run = _Run(shelf, sum(file.size for file in files))
    for file in files:
        before = run.done
        try:
            run.read(file)
        except FormatError as error:
            _other_file(run.space, file.path, error, run.options, run.report)
        except MemoryError:
            run.report.skip(
                file.path, FormatError("there is not enough memory for one of its lines")
            )
        except OSError as error:
            if error.errno in _NO_ROOM:  # for the history, which is no fault of the transcript's
                raise
            run.report.skip(file.path, error)
        run.advance(before + file.size - run.done)
        if run.held >= _BATCH:
            run.judge()
            gc.collect()  # calls and their sources refer to each other
    run.judge()
    if shelf.bookmarks:
        shelf.bookmarks.sweep()
    if run.recent:
        run.look_back()


def _other_file(
    space: Workspace, path: Path, error: FormatError, options: Options, report: Report
) -> None:
    """A file that is no transcript may be an orchestrator's artifacts, or memkb's own export."""
    try:
        found = artifacts.read(path, space.project if space.chosen else "")
    except (FormatError, OSError) as refusal:
        report.skip(path, refusal)
        return
    if found is None:
        report.skip(path, error)
        return
    report.imported(path, found)
    file_candidates(space.target(create=not options.dry_run), found.candidates, options, report)
