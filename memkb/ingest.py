"""Learn from transcripts: read each through the gate, and hand the result to the write path."""

import itertools
import os
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memkb import cursors, hindsight, journal, propose, queries, reading, review
from memkb.catalog import Catalog
from memkb.cursors import Cursor, Cursors
from memkb.errors import FormatError, MemkbError
from memkb.gate import patterns
from memkb.importers import artifacts
from memkb.model import TOOL_FAILURES, Candidate, Json, Session
from memkb.propose import Filed
from memkb.reading import Reading
from memkb.replay import Run
from memkb.store.base import Base
from memkb.transcripts import Transcript, discover
from memkb.workspace import Workspace

Progress = Callable[[int, int], None]  # bytes read, bytes in all
_HISTORY = 20_000  # the latest calls of a run, against which new triggers are tried
RECURRING = 3  # sessions after which `approve = "recurring"` needs no reviewer


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    approve: bool = False
    risky: bool = False
    explain: bool = False
    fresh: bool = False
    all_projects: bool = False
    since: float = 0  # leave out files last changed before this time
    progress: Progress | None = None


@dataclass
class Report:
    incidents: list[Json] = field(default_factory=list)
    lessons: list[Json] = field(default_factory=list)
    chunks: Counter[str] = field(default_factory=Counter)
    updates: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    decisions: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    skipped: list[Json] = field(default_factory=list)
    files: Counter[str] = field(default_factory=Counter)
    evidence: int = 0
    unjudged: int = 0
    derived_excluded: int = 0

    def skip(self, path: Path, error: Exception) -> None:
        reason = (
            f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        )
        self.skipped.append({"source": str(path), "reason": reason})

    def json(self, explain: bool = False) -> Json:
        rates = [
            {
                "id": name,
                "chunks": n,
                "updates": self.updates[name],
                "update_rate": round(self.updates[name] / n, 4) if n else 0.0,
            }
            for name, n in self.chunks.items()
        ]
        return {
            "incidents": self.incidents,
            "lessons": self.lessons,
            "evidence": self.evidence,
            "queries": rates,
            "rejected": dict(self.rejected.most_common()),
            "unjudged": self.unjudged,
            "derived_excluded": self.derived_excluded,
            "files": {"read": self.files["read"], "unchanged": self.files["unchanged"]},
            "warnings": self.warnings,
            "skipped": self.skipped,
        } | (
            {"decisions": sorted(self.decisions, key=lambda d: (d["source"], d["lines"]))}
            if explain
            else {}
        )


def conclude(
    base: Base, candidates: list[Candidate], filed: list[Filed], options: Options, report: Report
) -> None:
    """Approve what the options and the base allow, and report the new lessons."""
    touched = {each.id for each in filed if each.result in ("new", "evidence", "known")}
    approved: set[str] = set()
    recurring = base.is_personal and base.settings.approve == "recurring"
    if touched and not options.dry_run and (options.approve or recurring):
        new = [
            e.lesson
            for e in Catalog(base).waiting()
            if e.change == "new" and e.lesson.id in touched and not e.lesson.by_model
        ]
        if options.approve:
            approved = {each.id for each in new if options.risky or not each.risk}
        else:
            approved = {
                e.id for e in new if e.seen >= RECURRING and e.query == TOOL_FAILURES and not e.risk
            }
        if approved or options.approve:
            review.approve(base, approved)
    for candidate, each in zip(candidates, filed, strict=True):
        report.evidence += each.result == "evidence"
        if each.result == "new":
            facts = {
                "project": candidate.meta.get("key", ""),
                "risk": candidate.meta.get("risk") or "",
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
        self.runs: deque[Run] = deque(maxlen=_HISTORY)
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
            return
        transcript = Transcript(path)
        start = reading.resume_from(transcript, old)
        events = transcript.events(start, self.advance)
        ahead = []
        for event in events:  # the project is known once the working directory is
            ahead.append(event)
            if transcript.session.cwd or event.cwd or len(ahead) > 2000:
                transcript.session.cwd = transcript.session.cwd or event.cwd
                break
        if found and not self.is_wanted(transcript.session):
            return
        project = self.space.project_of(transcript.session)
        if not project and any(event.kind == "shell" for event in ahead):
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
        open_lines = reading.read(
            result, itertools.chain(ahead, events), table, self.options.explain, self.runs
        )
        result.cursor = reading.cursor_after(result, open_lines, stamp)
        self.readings[base.root].append((name, result))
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
                each.id: c.meta["key"]
                for c, each in zip(candidates, filed, strict=True)
                if each.result == "new" and c.meta.get("trigger")
            }
            whole = {r.cursor.source for r in readings if r.cursor}
            earlier = (
                [
                    Path(path)
                    for path in self.cursors.sources(set(new.values()))
                    if path not in whole
                ]
                if new
                else []
            )
            hindsight.judge_fixes(base, self.runs)
            hindsight.tighten(base, self.space, set(new), self.runs, earlier)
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
            report.chunks[TOOL_FAILURES] += len(each.chunk_ends)
            report.updates[TOOL_FAILURES] += len(updated)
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
            if (
                changed >= self.options.since
                and self.is_wanted(Session("opencode", cwd=cwd))
                and not (old and old.stamp == str(changed))
            ):
                yield discover.opencode_export(session, folder), session, str(changed)


def ingest(space: Workspace, paths: Sequence[Path], options: Options) -> Json:
    run = _Run(space, options)
    report = run.report
    report.chunks[TOOL_FAILURES] = 0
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
        for root in run.readings:
            run.file(root)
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
    report.files["read"] += 1
    report.derived_excluded += found.derived
    report.warnings += [
        {"source": str(path), "line": n, "reason": why} for n, why in found.warnings
    ]
    file_candidates(space.target(create=not options.dry_run), found.candidates, options, report)
