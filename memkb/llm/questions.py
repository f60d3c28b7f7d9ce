"""Put standing questions to a model: of transcripts (level 1), and of approved lessons (level 2)."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from memkb.env import journal
from memkb.errors import FormatError, MemkbError
from memkb.learn import bookmarks, propose
from memkb.learn.bookmarks import Bookmark, Bookmarks
from memkb.learn.finish import conclude
from memkb.learn.ingest import ingest as ingest_by_rules
from memkb.learn.runs import Options, Report
from memkb.learn.sightings import session_name
from memkb.lesson.candidate import Candidate, Evidence
from memkb.lesson.model import Lesson
from memkb.llm import extract, loop
from memkb.llm.client import Endpoint, ModelClient
from memkb.store import queries
from memkb.store.base import Base
from memkb.store.catalog import Catalog
from memkb.store.queries import Query
from memkb.store.workspace import Workspace
from memkb.transcripts.reader import Transcript, span_hash
from memkb.util import markdown
from memkb.util.text import count, one_line
from memkb.util.types import Json


def make_judge(options: Options) -> loop.ChunkJudge:
    endpoint = Endpoint.of_program(*options.program) if options.program else Endpoint.configured()
    return loop.ChunkJudge(
        endpoint, None if options.estimate else ModelClient(endpoint), keep=not options.dry_run
    )


def _asked(base: Base, project: str, level: int, only: Sequence[str]) -> list[Query]:
    found = [query for query in queries.load(base, project) if query.level == level]
    if unknown := set(only) - {query.id for query in found}:
        raise MemkbError(
            f"There is no query {min(unknown)} of level {level}. These are: {', '.join(q.id for q in found) or 'none'}."
        )
    return [query for query in found if not only or query.id in only]


def ask_transcript(
    judge: loop.ChunkJudge, path: Path, project: str, query: Query
) -> tuple[loop.Outcome, list[Candidate], list[Json]]:
    transcript = Transcript(path)
    reader = extract.Reader(transcript.events(), judge.endpoint.chunk)
    outcome = loop.run(
        judge,
        "transcript_entry.md",
        query.question,
        query.budget,
        reader.chunks(),
        reader.is_grounded,
        exit_gate=False,
    )
    candidates, incidents = [], []
    for entry in outcome.entries:
        meta, body, proof, cited = reader.write_up(entry)
        lines, at = (min(e.lines[0] for e in cited), max(e.lines[1] for e in cited)), cited[0].at
        meta |= {"query": query.id, "scope": "repo", "key": project}
        identity = "" if entry.get("failed") else f"{query.id}\n{entry['quote'].strip()}"
        session, digest = transcript.session, span_hash(transcript.span(lines))
        evidence = Evidence(proof, path.name, lines, digest, session.client, at)
        name = at[:10] if session.client == "shell" else session.id or path.name
        candidates.append(Candidate(meta, body, evidence, session_name(name), identity))
        ran = {
            name: [
                e.text for e in cited if entry.get(name) and extract.ran(entry[name].strip(), e)
            ][:3]
            for name in ("failed", "worked")
        }
        incidents.append(
            {"source": str(path), "lines": list(lines), "error": entry.get("error") or "", **ran}
        )
    return outcome, candidates, incidents


def _count(report: Report, query: Query, outcome: loop.Outcome, source: str) -> None:
    report.chunks[query.id, "llm"] += outcome.chunks
    report.updates[query.id, "llm"] += outcome.updates
    report.rejected += Counter(ungrounded=outcome.ungrounded)
    report.unjudged += outcome.unjudged.total()
    report.unjudged_reasons += [
        {"source": source, "query": query.id, "chunks": n, "reason": why}
        for why, n in outcome.unjudged.items()
    ]


def cost(judge: loop.ChunkJudge) -> Json:
    if judge.client:
        return {
            "model": judge.endpoint.model,
            "requests": judge.client.requests,
            "tokens": judge.client.spent,
        }
    tokens_in, tokens_out = (sum(pair[n] for pair in judge.estimates) for n in (0, 1))
    return {
        "model": judge.endpoint.model,
        "requests": len(judge.estimates),
        "most_tokens_in": tokens_in,
        "most_tokens_out": tokens_out,
        "cap": judge.endpoint.max_tokens,
    }


def ingest(space: Workspace, paths: Sequence[Path], options: Options) -> Json:
    """The rules first, and then every standing question."""
    if options.tier != "llm":
        raise MemkbError(f"There is no tier {options.tier}. Use rules or llm.")
    judge = make_judge(options)
    result = ingest_by_rules(
        space,
        paths,
        options,
        lambda sources, report: _ask_all(judge, space, sources, options, report),
    )
    return result | {"cost": cost(judge)}


def _ask_all(
    judge: loop.ChunkJudge,
    space: Workspace,
    sources: list[tuple[Path, str]],
    options: Options,
    report: Report,
) -> None:
    """A file counts as done for a query only once every chunk of it has been judged."""
    jobs = []
    for path, project in sources:
        base = space.target(project, create=not options.dry_run)
        for query in _asked(base, project, 1, options.queries):
            done = (
                None
                if options.dry_run
                else Bookmarks(base, f"{judge.endpoint.model}{query}{project}")
            )
            old = done.get(os.path.realpath(path)) if done and not options.fresh else None
            if not (old and old.stamp == bookmarks.stamp(path)):
                jobs.append((path, project, query, base, done, bookmarks.stamp(path)))
    pool = ThreadPoolExecutor(judge.endpoint.concurrency)
    try:
        futures = [pool.submit(ask_transcript, judge, *job[:3]) for job in jobs]
        for number, ((path, project, query, base, done, stamp), future) in enumerate(
            zip(jobs, futures, strict=True), 1
        ):
            try:
                outcome, candidates, incidents = future.result()
            except (FormatError, OSError) as error:
                report.skip(path, error)
                continue
            filed = propose.submit(base, candidates, options.dry_run)
            conclude(base, candidates, filed, Options(options.dry_run), report)
            known = {(each["lesson"], each["source"]) for each in report.incidents}
            report.incidents += [
                {"lesson": f.id, **i}
                for f, i in zip(filed, incidents, strict=True)
                if f.result != "refused" and (f.id, i["source"]) not in known
            ]
            _count(report, query, outcome, str(path))
            if done and not outcome.unjudged:
                done.put(os.path.realpath(path), Bookmark(stamp))
                journal.note(
                    "model-decisions",
                    base=base.identity,
                    project=project,
                    query=f"{query.id} (llm)",
                    chunks=outcome.chunks,
                    updates=outcome.updates,
                )
            if options.progress:
                options.progress(number, len(jobs))
    finally:
        judge.stopped = True  # after Ctrl+C, running threads ask nothing more
        pool.shutdown(cancel_futures=True)


def _lesson_chunks(lessons: list[Lesson], size: int) -> Iterator[str]:
    chunk = ""
    for lesson in lessons:
        facts = {
            "seen": str(lesson.seen),
            "tip": lesson.tip,
            "failed": lesson.failed,
            "error": lesson.error,
            "worked": lesson.worked,
            "cause": lesson.cause,
        }
        chunk += "\n".join(
            [
                f"[{lesson.id}] {lesson.title}",
                *(f"{name}: {one_line(text, 300)}" for name, text in facts.items() if text),
                "\n",
            ]
        )
        if len(chunk) >= 4 * size:
            yield chunk
            chunk = ""
    if chunk:
        yield chunk


def _broader(
    entries: list[Json], title: str, query: Query, by_id: dict[str, Lesson], project: str
) -> Candidate:
    """One lesson that links to those under it. Its evidence lists them as they stood."""
    sections = []
    for entry in entries:
        links = (
            f"- [{markdown.escape(by_id[name].title)}]({quote(by_id[name].path.removeprefix('lessons/'))})"
            for name in dict.fromkeys(entry["lessons"])
        )
        heading = f"## {markdown.escape(entry['title'])}" if query.digest else "## Prevention"
        sections.append(f"{heading}\n\n{' '.join(entry['note'].split())}\n\n" + "\n".join(links))
    under = sorted({name for entry in entries for name in entry["lessons"]})
    listing = [f"{name}: {by_id[name].title}" for name in under]
    newest = max(by_id[name].created for name in under)
    evidence = Evidence(
        markdown.fenced("\n".join(listing)),
        "lessons",
        (1, len(under)),
        span_hash(listing),
        "synthesize",
        newest,
    )
    meta = {
        "title": one_line(title, 150),
        "query": query.id,
        "scope": "repo",
        "key": project,
        "tier": "llm",
    }
    meta["risk"] = next((by_id[name].risk for name in under if by_id[name].risk), "")
    return Candidate(meta, "\n\n".join(sections), evidence, query.id, "\n".join([query.id, *under]))


def synthesize(space: Workspace, options: Options) -> Json:
    judge, report, base, project = make_judge(options), Report(), space.first_base(), space.project
    asked = _asked(base, project, 2, options.queries)
    derived = {query.id for query in queries.load(base, project) if query.level == 2}
    ours = [each for each in Catalog(base).approved.lessons() if each.serves(project)]
    by_id = {
        each.id: each
        for each in sorted(ours, key=lambda each: (-each.seen, each.id))
        if each.query not in derived
    }
    if len(by_id) < 2:
        raise MemkbError(
            f"{project} has {count(len(by_id), 'approved lesson')}, "
            "and a synthesis needs two or more. Approve some first."
        )
    for query in asked:

        def is_grounded(entry: Json, least: int = 1 if query.digest else 2) -> bool:
            names = entry.get("lessons")
            cited = isinstance(names, list) and all(
                isinstance(name, str) and name in by_id for name in names
            )
            if not (
                cited and len(set(entry["lessons"])) >= least and isinstance(entry.get("note"), str)
            ):
                return False
            return all(
                any(text in by_id[name].text for name in entry["lessons"])
                for text in extract.quoted(entry)
            )

        chunks = _lesson_chunks(list(by_id.values()), judge.endpoint.chunk)
        outcome = loop.run(
            judge,
            "lesson_entry.md",
            query.question,
            query.budget,
            chunks,
            is_grounded,
            exit_gate=True,
        )
        groups = (
            [(outcome.entries, f"Digest of {project}")] * bool(outcome.entries)
            if query.digest
            else [([each], each["title"]) for each in outcome.entries]
        )
        candidates = [
            _broader(entries, title, query, by_id, project)
            for entries, title in groups
            if not (query.digest and outcome.unjudged)
        ]
        for digest in candidates if query.digest else ():
            digest.meta["supersedes"] = [each.id for each in ours if each.query == query.id]
        conclude(
            base,
            candidates,
            propose.submit(base, candidates, options.dry_run),
            Options(options.dry_run),
            report,
        )
        _count(report, query, outcome, base.root)
    return report.json() | {"cost": cost(judge)}
