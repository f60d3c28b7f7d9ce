"""Put some transcripts of one project to the rules, file the result, and account for each failure."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from memkb.env import journal
from memkb.gate import retries
from memkb.gate.sightings import Sighting
from memkb.gate.study import Verdict, study
from memkb.history import archive
from memkb.history.backtest import Backtest
from memkb.history.calls import Call, Source
from memkb.known_errors import patterns
from memkb.learn import sightings
from memkb.learn.bookmarks import Bookmark
from memkb.learn.findings import Filer
from memkb.learn.propose import Filed
from memkb.learn.reading import Reading
from memkb.learn.runs import Options, Report
from memkb.lesson import TOOL_FAILURES
from memkb.lesson.action import SHELL
from memkb.results.learning import ExplainedFailure, Incident
from memkb.store.base import Base
from memkb.store.workspace import Workspace
from memkb.util.redact import Redactor
from memkb.util.text import ends, visible

_SHOWN_CHARS = 2000  # of a command that gave no lesson


@dataclass
class _Tally:
    """What the failures of one transcript came to."""

    updated_chunks: set[int] = field(default_factory=set)  # those in which a lesson was found
    rejected: Counter[str] = field(default_factory=Counter)  # the other failures, by reason


def _as_typed(call: Call, most_chars: int | None = None) -> str:
    """The whole call as it ran, but for redaction."""
    text = call.typed or str(call.action)
    if most_chars:
        text = ends(text, most_chars)
    # The output goes along, so that a secret that it gives away is hidden in the call too.
    redacted, _ = Redactor(fingerprints=call.source.secrets).redact(text, call.output)
    return visible(redacted)


def _backtest(readings: list[Reading]) -> Backtest:
    """What has just been read, beside the rest of the history if there is a failure to judge."""
    sources = [each.intake.source for each in readings]
    if any(call.has_failed for call in _new_calls(readings)):
        history = archive.History(readings[0].project)
        sources += history.sources(without=[each.intake.name for each in readings])
    return Backtest(archive.in_order(sources))


def _new_calls(readings: list[Reading]) -> list[Call]:
    calls = []
    for each in readings:
        calls += each.calls
    return calls


def _decision(verdict: Verdict, filed: Filed | None) -> str:
    if filed is None:
        return verdict.reason
    if filed.result == "refused":
        return "rejected_before"
    return "lesson"


def _explained(path: str, verdict: Verdict, filed: Filed | None) -> ExplainedFailure:
    call = verdict.call
    sighting = verdict.sighting
    explained: ExplainedFailure = {
        "source": path,
        "lines": [call.first_line, call.last_line],
        "error": visible(sighting.fault.line if sighting else call.error),
        "command": _as_typed(call, None if filed else _SHOWN_CHARS),
        "decision": _decision(verdict, filed),
        "rule": verdict.rule,
    }
    if filed and sighting:
        explained["lines"] = list(sighting.lines)
        explained["lesson"] = filed.id
    return explained


def _incident(path: str, sighting: Sighting, lesson_id: str) -> Incident:
    return {
        "lesson": lesson_id,
        "source": path,
        "lines": list(sighting.lines),
        "error": visible(sighting.fault.line),
        "failed": [_as_typed(call) for call in sighting.failed],
        "worked": [_as_typed(call) for call in sighting.worked],
    }


def _account(
    reading: Reading,
    verdicts: list[Verdict],
    results: dict[Sighting, Filed],
    options: Options,
    report: Report,
) -> _Tally:
    """Add one transcript's failures to the report."""
    path = str(reading.transcript.path)
    tally = _Tally()
    for verdict in verdicts:
        sighting = verdict.sighting
        filed = None
        if verdict.finding and sighting:
            filed = results[sighting]
        if options.explain:
            report.decisions.append(_explained(path, verdict, filed))
        if not (sighting and filed) or filed.result == "refused":
            tally.rejected[_decision(verdict, filed)] += 1
            continue
        _, last_line = sighting.lines
        tally.updated_chunks.add(reading.chunk_of(last_line))
        # An incident is made of command lines, which the calls of other tools lack.
        if sighting.fix and verdict.call.tool == SHELL:
            report.incidents.append(_incident(path, sighting, filed.id))
    report.chunks[TOOL_FAILURES, "rules"] += len(reading.chunk_ends)
    report.updates[TOOL_FAILURES, "rules"] += len(tally.updated_chunks)
    report.rejected.update(tally.rejected)
    return tally


def _journal(base: Base, reading: Reading, tally: _Tally) -> None:
    source = reading.intake.source
    started = reading.transcript.session.started
    session = source.session
    if source.client == "shell":
        # A person's captures have no sessions, so each day counts as one.
        session = started[:10]
    part = None
    if source.calls:
        # A sub-agent shares its parent's session, so its first call tells the transcripts apart.
        part = f"{source.calls[0].at} {source.calls[0].agent}"
    journal.note(
        "decisions",
        base=base.identity,
        project=reading.project,
        query=TOOL_FAILURES,
        chunks=len(reading.chunk_ends),
        updates=len(tally.updated_chunks),
        rejected=tally.rejected,
        part=part,
        afresh=len(reading.calls) == len(source.calls),
        session=sightings.session_name(session),
        happened=started,
    )


def _bookmark(reading: Reading, verdicts: list[Verdict]) -> Bookmark:
    commands = [call for call in reading.calls if call.tool == SHELL] or reading.calls
    # The rules seek a fix only within a window of calls, so an older failure stays as it is.
    horizon = min((call.first_line for call in commands[-retries.WINDOW :]), default=0)
    unfixed = []
    incidents = []
    for verdict in verdicts:
        sighting = verdict.sighting
        if sighting is None:
            continue
        if sighting.fix:
            incidents.append(sighting.lines)
        elif sighting.key and sighting.reason != "retry" and sighting.call.first_line >= horizon:
            unfixed.append(sighting.call.first_line)
    return reading.bookmark(unfixed, incidents)


def judge(
    space: Workspace, readings: list[Reading], options: Options, report: Report
) -> list[Bookmark]:
    """Learn from readings of one project, and return where each is to be resumed."""
    project = readings[0].project
    backtest = _backtest(readings)
    base = space.target(project, create=not options.dry_run)
    # What a forked session copied from its parent is not among the backtest's calls.
    counted = set(backtest.calls)
    new = [call for call in _new_calls(readings) if call in counted]
    verdicts = study(new, backtest, patterns.load(base.read_own("patterns.toml")))

    findings = list(dict.fromkeys(verdict.finding for verdict in verdicts if verdict.finding))
    offsets = {each.intake.source: each.transcript.offsets for each in readings}
    results = Filer(space, project, backtest, offsets, options, report).file(findings)

    by_source: dict[Source, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_source[verdict.call.source].append(verdict)
    for each in readings:
        tally = _account(each, by_source[each.intake.source], results, options, report)
        if each.chunk_ends and not options.dry_run:
            _journal(base, each, tally)
    return [_bookmark(each, by_source[each.intake.source]) for each in readings]
