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
from memkb.learn import judging, propose, reading, recheck
from memkb.learn.finish import conclude
from memkb.learn.reading import Reading
from memkb.learn.unread import Shelf, Unread
from memkb.lesson import TOOL_FAILURES
from memkb.review import cost
from memkb.review.replay import Past
from memkb.store import queries
from memkb.store.base import Base
from memkb.transcripts.reader import Transcript

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_RECENT_CALLS = 20_000  # the latest of a run, by which the lessons that were there are judged
_BATCH_CALLS = 60_000  # that are held in memory before the rules see them


class _Run:
    """One ingest, from its first changed transcript to its last."""

    def __init__(self, shelf: Shelf, total_bytes: int) -> None:
        self._shelf = shelf
        self._space = shelf.space
        self._options = shelf.options
        self._report = shelf.report
        self._keeps_history = not self._options.dry_run and archive.limit() > 0
        self._unjudged: dict[str, list[Reading]] = defaultdict(list)  # by project
        self._unjudged_calls = 0
        self._uses_rules: dict[str, bool] = {}  # by project, as each can switch their query off
        self._recent: deque[Call] = deque(maxlen=_RECENT_CALLS)
        self._with_failures: set[str] = set()  # the projects whose history has new ones
        self._done_bytes = 0
        self._total_bytes = total_bytes

    def take(self, file: Unread) -> None:
        """Read one file, or report why that cannot be done."""
        end = self._done_bytes + file.size
        try:
            self._read(file)
        except FormatError as error:
            self._read_other(file.path, error)
        except MemoryError:
            too_long = FormatError("there is not enough memory for one of its lines")
            self._report.skip(file.path, too_long)
        except OSError as error:
            # A disk that has no room for the history is no fault of the transcript's.
            if error.errno in _NO_ROOM:
                raise
            self._report.skip(file.path, error)
        # A file counts in full, even if it was resumed or skipped.
        self._advance(end - self._done_bytes)
        if self._unjudged_calls >= _BATCH_CALLS:
            self._judge()
            # Calls and their sources refer to each other, and the collector is off during a run.
            gc.collect()

    def finish(self) -> None:
        self._judge()
        if self._shelf.bookmarks:
            self._shelf.bookmarks.sweep()
        if self._recent:
            self._look_back()

    def _advance(self, size: int) -> None:
        self._done_bytes += size
        if self._options.progress:
            self._options.progress(min(self._done_bytes, self._total_bytes), self._total_bytes)

    def _base_for(self, project: str, cwd: str) -> Base:
        """The base that takes the lessons of a session that ran in `cwd`."""
        dry_run = self._options.dry_run
        try:
            base = self._space.target(project, create=not dry_run)
        except MemkbError as error:
            # Only this transcript is skipped, and the run goes on.
            raise FormatError(str(error)) from None
        if base.is_personal and not (dry_run or self._space.chosen):
            keep_key(cwd)
        return base

    def _read(self, file: Unread) -> None:
        transcript = Transcript(file.path)
        start = reading.resume(transcript, self._shelf.bookmark(file.name))
        events, has_commands = transcript.located_events(start, self._advance)
        if not self._shelf.is_wanted(transcript.session):
            self._shelf.pass_over(file, transcript.session)
            return
        project = self._space.project_of(transcript.session)
        if not project and has_commands:
            raise FormatError("it does not say which project it belongs to; pass --project")
        base = self._base_for(project, transcript.session.cwd)
        if project not in self._uses_rules:
            self._uses_rules[project] = _uses_rules(base, project)

        known = patterns.load(base.read_own("patterns.toml"))
        intake = Intake(transcript, project, known, file.name, start.line)
        result = Reading(transcript, intake, file.name, file.stamp)
        result.read(events)
        if self._keeps_history and project:
            self._add_to_history(result)
        self._unjudged[project].append(result)
        self._unjudged_calls += len(result.calls)
        self._shelf.projects[file.path] = project
        self._report.read(file.path, transcript.warnings)

    def _add_to_history(self, result: Reading) -> None:
        result.intake.save(even_erased=self._options.fresh)
        self._recent += result.calls
        if any(call.has_failed for call in result.calls):
            self._with_failures.add(result.project)

    def _read_other(self, path: Path, why_no_transcript: FormatError) -> None:
        """A file that is no transcript may be an orchestrator's artifacts, or memkb's own export."""
        space = self._space
        try:
            found = artifacts.read(path, space.project if space.chosen else "")
        except (FormatError, OSError) as error:
            self._report.skip(path, error)
            return
        if found is None:
            self._report.skip(path, why_no_transcript)
            return
        self._report.imported(path, found)
        base = space.target(create=not self._options.dry_run)
        filed = propose.submit(base, found.candidates, self._options.dry_run)
        conclude(base, found.candidates, filed, self._options, self._report)

    def _judge(self) -> None:
        for project, readings in self._unjudged.items():
            if self._keeps_history and project:
                archive.History(project).trim()
            if self._uses_rules[project]:
                marks = judging.judge(self._space, readings, self._options, self._report)
            else:
                marks = [each.bookmark() for each in readings]
            # Bookmarks move last, so that an interrupted run loses no lesson.
            if self._shelf.bookmarks:
                for each, bookmark in zip(readings, marks, strict=True):
                    self._shelf.bookmarks.put(each.name, bookmark)
        self._unjudged.clear()
        self._unjudged_calls = 0

    def _look_back(self) -> None:
        """Record what the calls of this run say of the lessons that were there."""
        targets = [self._space.target(project) for project in self._uses_rules]
        by_root = {base.root: base for base in [*targets, *self._space.bases]}
        bases = list(by_root.values())
        past = Past()
        for base in bases:
            recheck.judge_fixes(base, self._recent)
            recheck.follow(base, self._recent, past)
        for project in self._with_failures:
            cost.save(project, bases, past.of(project))


def _uses_rules(base: Base, project: str) -> bool:
    asked = queries.load(base, project)
    return any(query.id == TOOL_FAILURES and query.level == 1 for query in asked)


def learn_from(shelf: Shelf, files: list[Unread]) -> None:
    """Learn from some of a shelf's transcripts. The result is added to its report."""
    run = _Run(shelf, sum(file.size for file in files))
    for file in files:
        run.take(file)
    run.finish()
