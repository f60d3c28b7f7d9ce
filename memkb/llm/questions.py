"""Put standing questions to a model, of transcripts or of approved lessons, and file the answers."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.learn import bookmarks, propose
from memkb.learn.bookmarks import Bookmark, Bookmarks
from memkb.learn.finish import conclude
from memkb.learn.ingest import ingest as ingest_by_rules
from memkb.learn.runs import Options, Report
from memkb.lesson.candidate import Candidate
from memkb.llm import extract, loop
from memkb.llm.broaden import Synthesis
from memkb.llm.client import Endpoint, ModelClient
from memkb.results.learning import IngestResult
from memkb.results.models import SynthesizeResult
from memkb.store import queries
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.queries import Query
from memkb.store.workspace import Workspace


class _Job(NamedTuple):
    """One question for one transcript."""

    path: Path
    project: str
    query: Query
    base: Base
    done: Bookmarks | None  # None in a dry run
    stamp: str  # of the file before it is read


def _judge(options: Options) -> loop.ChunkJudge:
    endpoint = Endpoint.of_program(*options.program) if options.program else Endpoint.configured()
    if options.estimate:
        return loop.ChunkJudge(endpoint, client=None)
    return loop.ChunkJudge(endpoint, ModelClient(endpoint), keep=not options.dry_run)


def _queries(base: Base, project: str, level: int, only: Sequence[str] = ()) -> list[Query]:
    """A project's queries of one level, or `only` those of them."""
    found = [query for query in queries.load(base, project) if query.level == level]
    if not only:
        return found
    ids = [query.id for query in found]
    if unknown := set(only) - set(ids):
        raise MemkbError(
            f"There is no query {min(unknown)} of level {level}. "
            f"These are: {', '.join(ids) or 'none'}."
        )
    return [query for query in found if query.id in only]


def _propose(
    base: Base, candidates: list[Candidate], dry_run: bool, report: Report
) -> list[propose.Filed]:
    filed = propose.submit(base, candidates, dry_run)
    # The run's own options are not passed on: only a person approves what a model has written.
    conclude(base, candidates, filed, Options(dry_run=dry_run), report)
    return filed


def _count(report: Report, query: Query, outcome: loop.LoopResult, source: str) -> None:
    report.chunks[query.id, "llm"] += outcome.chunks
    report.updates[query.id, "llm"] += outcome.updates
    if outcome.ungrounded:
        report.rejected["ungrounded"] += outcome.ungrounded
    report.unjudged += outcome.unjudged.total()
    for reason, chunks in outcome.unjudged.items():
        report.unjudged_reasons.append(
            {"source": source, "query": query.id, "chunks": chunks, "reason": reason}
        )


def _jobs(
    space: Workspace, sources: list[tuple[Path, str]], model: str, options: Options
) -> list[_Job]:
    """The questions that this model has yet to answer for each transcript as it stands."""
    jobs = []
    for path, project in sources:
        base = space.target(project, create=not options.dry_run)
        stamp = bookmarks.stamp(path)
        for query in _queries(base, project, loop.OF_TRANSCRIPTS, options.queries):
            done = None
            if not options.dry_run:
                # Another model, or a changed question, has bookmarks of its own and reads afresh.
                done = Bookmarks(base, f"{model}{query}{project}")
            job = _Job(path, project, query, base, done, stamp)
            if options.fresh or not _is_done(job):
                jobs.append(job)
    return jobs


def _is_done(job: _Job) -> bool:
    if job.done is None:
        return False
    bookmark = job.done.get(os.path.realpath(job.path))
    return bookmark is not None and bookmark.stamp == job.stamp


def _file_findings(
    job: _Job, findings: list[extract.ModelLesson], dry_run: bool, report: Report
) -> None:
    filed = _propose(job.base, [finding.candidate for finding in findings], dry_run, report)
    source = str(job.path)
    # The rules, or another question, may have reported the same incident.
    reported = {each["lesson"] for each in report.incidents if each["source"] == source}
    for lesson, finding in zip(filed, findings, strict=True):
        if lesson.result == "refused" or lesson.id in reported:
            continue
        report.incidents.append(
            {
                "lesson": lesson.id,
                "source": source,
                "lines": list(finding.candidate.evidence.lines),
                "error": finding.error,
                "failed": finding.failed,
                "worked": finding.worked,
            }
        )


def _mark_done(job: _Job, outcome: loop.LoopResult) -> None:
    # A file with an unjudged chunk stays open, so that the next run asks again.
    if job.done is None or outcome.unjudged:
        return
    job.done.put(os.path.realpath(job.path), Bookmark(job.stamp))
    journal.note(
        "model-decisions",
        base=job.base.identity,
        project=job.project,
        query=f"{job.query.id} (llm)",
        chunks=outcome.chunks,
        updates=outcome.updates,
    )


def _run_jobs(judge: loop.ChunkJudge, jobs: list[_Job], options: Options, report: Report) -> None:
    """Threads wait for the model. This one files their answers, in the order of the jobs."""
    pool = ThreadPoolExecutor(judge.endpoint.concurrency)
    try:
        futures = [pool.submit(extract.read, judge, j.path, j.project, j.query) for j in jobs]
        for number, (job, future) in enumerate(zip(jobs, futures, strict=True), 1):
            try:
                reading = future.result()
            except (FormatError, OSError) as error:
                report.skip(job.path, error)
                continue
            _file_findings(job, reading.findings, options.dry_run, report)
            _count(report, job.query, reading.outcome, str(job.path))
            _mark_done(job, reading.outcome)
            if options.progress:
                options.progress(number, len(jobs))
    finally:
        # After Ctrl+C, the threads that still run must ask nothing more.
        judge.stopped = True
        pool.shutdown(cancel_futures=True)


def ingest(space: Workspace, paths: Sequence[Path], options: Options) -> IngestResult:
    """Learn from transcripts: by the rules first, and then by every standing question."""
    if options.tier != "llm":
        raise MemkbError(f"There is no tier {options.tier}. Use rules or llm.")
    judge = _judge(options)

    # This runs within the ingest, as sessions that a client has exported are deleted after it.
    def ask_model(sources: list[tuple[Path, str]], report: Report) -> None:
        _run_jobs(judge, _jobs(space, sources, judge.endpoint.model, options), options, report)

    return {**ingest_by_rules(space, paths, options, ask_model), "cost": judge.cost()}


def synthesize(space: Workspace, options: Options) -> SynthesizeResult:
    """Propose broader lessons and a digest, from a project's approved lessons."""
    judge = _judge(options)
    base = space.first_base()
    project = space.project
    asked = _queries(base, project, loop.OF_LESSONS, options.queries)
    level_two = {query.id for query in _queries(base, project, loop.OF_LESSONS)}
    approved = [lesson for lesson in Catalog(base).approved.lessons() if lesson.serves(project)]
    synthesis = Synthesis(project, approved, level_two)
    report = Report()
    for query in asked:
        outcome = synthesis.ask(judge, query)
        _propose(base, synthesis.candidates(query, outcome), options.dry_run, report)
        _count(report, query, outcome, base.root)
    return {**report.json(), "cost": judge.cost()}
