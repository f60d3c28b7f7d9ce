"""Learn from transcripts: read each through the gate, and hand the result to the write path."""

import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.gate import patterns
from memkb.history import archive
from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.importers import artifacts
from memkb.learn import backfill, cursors, hindsight, propose, reading
from memkb.learn.cursors import Cursor, Cursors
from memkb.learn.filing import Options, Report, conclude, file_candidates
from memkb.learn.reading import Reading
from memkb.lesson.model import TOOL_FAILURES
from memkb.review.replay import Past
from memkb.store import queries
from memkb.store.base import Base
from memkb.store.workspace import Workspace
from memkb.transcripts import discover
from memkb.transcripts.events import Session
from memkb.transcripts.reader import Transcript
from memkb.util.types import Json

Sequel = Callable[[list[tuple[Path, str]], Report], None]  # given each transcript and its project
_RECENT = 20_000  # the latest calls of a run, by which lessons are judged


class _Run:
    def __init__(self, space: Workspace, options: Options) -> None:
        self.space, self.options, self.report = space, options, Report()
        self.here = Workspace(space.cwd)
        home = space.target(create=not options.dry_run)
        rules = [
            home.read_own(path)
            for path in ("patterns.toml", *sorted(home.work_tree.stamps("queries")))
        ]
        self.cursors = None if options.dry_run else Cursors(home, f"{space.chosen}{rules!r}")
        self.readings: dict[str, list[tuple[str, Reading]]] = defaultdict(list)  # by base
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
        result = Reading(transcript, project)
        table = patterns.load(base.read_own("patterns.toml"))
        intake = (
            Intake(transcript, project, name, start[0]) if self.keeps_history and project else None
        )
        open_lines = reading.read(result, events, table, self.options.explain, intake)
        if intake:
            self.recent += intake.save(even_erased=self.options.fresh)
        result.cursor = reading.cursor_after(result, open_lines, stamp)
        self.readings[base.root].append((name, result))
        self.sources.append((path, project))
        self.report.files["read"] += 1
        self.report.warnings += [
            {"source": str(path), "line": n, "reason": why} for n, why in transcript.warnings
        ]

    def file(self, root: str) -> None:
        report = self.report
        readings = [
            r
            for _, r in self.readings[root]
            if TOOL_FAILURES in (q.id for q in self.queries[r.project])
        ]
        candidates = [
            c for each in readings for c in each.candidates(sealed=not self.options.dry_run)
        ]
        base = Base(root, bool(self.space.named))
        filed = propose.submit(base, candidates, self.options.dry_run)
        if self.cursors:
            new = {
                each.id
                for c, each in zip(candidates, filed, strict=True)
                if each.result == "new" and c.meta.get("trigger")
            }
            hindsight.judge_fixes(base, self.recent)
            hindsight.follow_taught(base, self.recent, self.past)
            hindsight.tighten(base, new, self.past)
        conclude(base, candidates, filed, self.options, report)
        proposed = {each.id for each in filed if each.result != "tentative"}
        results = iter(filed)
        for each in readings:
            source, updated = str(each.transcript.path), set()
            for incident, chunk in zip(each.incidents, each.chunks, strict=True):
                result = next(results)
                where = {"source": source, "lines": list(incident.lines), "error": incident.error}
                reason = (
                    "rejected_before"
                    if result.result == "refused"
                    else ""
                    if result.id in proposed
                    else "transient"
                )
                report.decisions.append(
                    where
                    | {
                        "command": incident.failed[0].text,
                        "decision": reason or "lesson",
                        "lesson": result.id,
                    }
                )
                if reason:
                    each.refusals[reason] += 1
                    continue
                updated.add(chunk)
                commands = {
                    "failed": [e.text for e in incident.failed],
                    "worked": [e.text for e in incident.worked],
                }
                report.incidents.append({"lesson": result.id, **where, **commands})
            report.chunks[TOOL_FAILURES, "rules"] += len(each.chunk_ends)
            report.updates[TOOL_FAILURES, "rules"] += len(updated)
            report.rejected.update(each.refusals)
            report.decisions += [{"source": source, **decision} for decision in each.decisions]
            if not self.options.dry_run and each.chunk_ends:
                started = each.transcript.session.started
                counts = {
                    "chunks": len(each.chunk_ends),
                    "updates": len(updated),
                    "rejected": each.refusals,
                }
                counts |= {"session": each.session_of(started), "happened": started}
                journal.note(
                    "decisions",
                    base=base.identity,
                    project=each.project,
                    query=TOOL_FAILURES,
                    **counts,
                )
        for name, each in self.readings[root]:
            if self.cursors and each.cursor:
                self.cursors.put(name, each.cursor)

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
        for project in run.queries if run.keeps_history else ():
            archive.History(project).trim()
        for root in run.readings:
            run.file(root)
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
