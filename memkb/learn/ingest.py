"""Learn from transcripts: read each through the gate, and hand the result to the write path."""

import gc
import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memkb.errors import FormatError, MemkbError
from memkb.history import archive
from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.importers import artifacts
from memkb.known import patterns
from memkb.learn import backfill, cursors, hindsight, judging, reading
from memkb.learn.cursors import Cursor, Cursors
from memkb.learn.filing import Options, Report, file_candidates
from memkb.learn.reading import Reading
from memkb.lesson.model import TOOL_FAILURES
from memkb.review.replay import Past
from memkb.store import queries
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Session
from memkb.transcripts.reader import Transcript
from memkb.util.bulk import without_collections
from memkb.util.types import Json

Sequel = Callable[[list[tuple[Path, str]], Report], None]  # given each transcript and its project
_RECENT = 20_000  # the latest calls of a run, by which lessons are judged
_BATCH = 60_000  # calls that are held in memory before the rules see them
_RULES = 2  # raise it when the rules would learn more from transcripts that were read already


class _Run:
    def __init__(self, space: Workspace, options: Options) -> None:
        self.space, self.options, self.report = space, options, Report()
        self.here = Workspace(space.cwd)
        home = space.target(create=not options.dry_run)
        rules = [
            home.read_own(path)
            for path in ("patterns.toml", *sorted(home.work_tree.stamps("queries")))
        ]
        self.cursors = (
            None if options.dry_run else Cursors(home, f"{_RULES}{space.chosen}{rules!r}")
        )
        self.readings: dict[str, list[Reading]] = defaultdict(list)  # by project, not yet judged
        self.held = 0  # calls in those
        self.queries: dict[str, list[queries.Query]] = {}
        self.keeps_history = not options.dry_run and archive.limit() > 0
        self.recent: deque[Call] = deque(maxlen=_RECENT)
        self.past = Past()
        self.sources: list[tuple[Path, str]] = []  # each wanted transcript, and its project
        self.done = self.total = 0

    def advance(self, size: int) -> None:
        self.done += size
        if self.options.progress:
            self.options.progress(min(self.done, self.total), self.total)

    def is_wanted(self, session: Session) -> bool:
        """Of the transcripts that memkb finds by itself, only those of this folder's project are."""
        return self.options.all_projects or self.here.project_of(session) == self.here.project

    def cursor(self, name: str) -> Cursor | None:
        return self.cursors.get(name) if self.cursors and not self.options.fresh else None

    def read(self, path: Path, found: bool, name: str = "", stamp: str = "") -> None:
        name, stamp = name or os.path.realpath(path), stamp or cursors.stamp(path)
        old = self.cursor(name)
        if old and old.stamp == stamp:
            self.report.files["unchanged"] += 1
            if not found or self.options.all_projects or old.project == self.space.project:
                self.sources.append((path, old.project))
            return
        transcript = Transcript(path)
        start = reading.resume_from(transcript, old)
        events, has_commands = transcript.located_events(start, self.advance)
        if found and not self.is_wanted(transcript.session):
            return
        project = self.space.project_of(transcript.session)
        if not project and has_commands:
            raise FormatError("it does not say which project it belongs to; pass --project")
        try:
            base = self.space.target(project, create=not self.options.dry_run)
        except MemkbError as error:
            raise FormatError(str(error)) from None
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
        self.readings[project].append(result)
        self.held += len(result.calls)
        self.sources.append((path, project))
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
                resumed = [reading.cursor_after(each, [], []) for each in readings]
            for each, cursor in zip(readings, resumed, strict=True):
                if self.cursors:
                    self.cursors.put(each.name, cursor)
        self.readings.clear()
        self.held = 0

    def look_back(self) -> None:
        """What the calls of this run say of the lessons that were there."""
        bases = [self.space.target(project) for project in self.queries] + self.space.bases
        for base in {base.root: base for base in bases}.values():
            hindsight.judge_fixes(base, self.recent)
            hindsight.follow(base, self.recent, self.past)

    def opencode(self, folder: Path) -> Iterator[tuple[Path, str, str]]:
        for session, cwd, changed in discover.opencode_sessions():
            old = self.cursor(session)
            is_new = self.options.tier == "llm" or not (old and old.stamp == str(changed))
            if (
                changed >= self.options.since
                and is_new
                and self.is_wanted(Session("opencode", cwd=cwd))
            ):
                yield discover.opencode_export(session, folder), session, str(changed)


@without_collections()
def ingest(
    space: Workspace, paths: Sequence[Path], options: Options, then: Sequel | None = None
) -> Json:
    """`then` runs after the rules, while exported sessions still lie in their scratch folder."""
    run = _Run(space, options)
    if not options.dry_run:
        backfill.catch_up(space)
    report = run.report
    report.chunks[TOOL_FAILURES, "rules"] = 0
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            (path, "", "")
            for path in (dict.fromkeys(discover.walk(paths)) if paths else discover.usual_files())
        ]
        files += [] if paths else run.opencode(Path(scratch))
        sizes = {path: path.stat().st_size if path.exists() else 0 for path, _, _ in files}
        run.total = sum(sizes.values())
        for path, name, stamp in files:
            before = run.done
            try:
                if path.stat().st_mtime >= options.since:
                    run.read(path, not paths, name, stamp)
            except FormatError as error:
                _other_file(space, path, error, options, report)
            except OSError as error:
                report.skip(path, error)
            run.advance(before + sizes[path] - run.done)
            if run.held >= _BATCH:
                run.judge()
                gc.collect()  # calls and their sources refer to each other
        run.judge()
        if run.recent:
            run.look_back()
        if then:
            then([each for each in run.sources if each[1]], report)
    return report.json(options.explain)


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
