"""Put some transcripts of one project to the rules, file the result, and account for each failure."""

from collections import Counter, defaultdict

from memkb.env import journal
from memkb.gate import retries
from memkb.gate.study import Verdict, study
from memkb.history import archive
from memkb.history.backtest import Backtest
from memkb.history.calls import Call, Source
from memkb.known_errors import patterns
from memkb.learn import reading, sightings
from memkb.learn.bookmarks import Bookmark
from memkb.learn.findings import Filer
from memkb.learn.propose import Filed
from memkb.learn.reading import Reading
from memkb.learn.runs import Options, Report
from memkb.lesson import TOOL_FAILURES
from memkb.lesson.action import SHELL
from memkb.store.base import Base
from memkb.store.workspace import Workspace
from memkb.util.redact import Redactor
from memkb.util.text import ends, visible
from memkb.util.types import Json

_SHOWN_CHARS = 2000  # of a command that gave no lesson


def _typed(call: Call, most: int | None = None) -> str:
    """The whole call as it ran, but for redaction."""
    text = call.typed or str(call.action)
    redactor = Redactor(fingerprints=call.source.secrets)
    return visible(redactor.redact(ends(text, most) if most else text, call.output)[0])


def _backtest(readings: list[Reading]) -> Backtest:
    """What has just been read, beside the rest of the history if there is a failure to judge."""
    sources = [each.intake.source for each in readings]
    if any(call.has_failed for each in readings for call in each.calls):
        history = archive.History(readings[0].project)
        sources += history.sources(without=[each.intake.name for each in readings])
    return Backtest(archive.in_order(sources))


def _decision(verdict: Verdict, filed: Filed | None) -> str:
    if not filed:
        return verdict.reason
    return "rejected_before" if filed.result == "refused" else "lesson"


def _account(
    each: Reading, verdicts: list[tuple[Verdict, Filed | None]], options: Options, report: Report
) -> Json:
    """Add one transcript's failures to the report. Returns its counts."""
    refusals, updated = Counter[str](), set()
    for verdict, filed in verdicts:
        call, sighting, decision = verdict.call, verdict.sighting, _decision(verdict, filed)
        lines = sighting.lines if sighting and filed else (call.first_line, call.last_line)
        error = visible(sighting.fault.line if sighting else call.error)
        where = {"source": str(each.transcript.path), "lines": list(lines), "error": error}
        lesson = {"lesson": filed.id} if filed else {}
        if options.explain:
            command = _typed(call, None if filed else _SHOWN_CHARS)
            facts = {"command": command, "decision": decision, "rule": verdict.rule}
            report.decisions.append(where | facts | lesson)
        if decision != "lesson":
            refusals[decision] += 1
            continue
        updated.add(each.chunk_of(lines[1]))
        if sighting and sighting.fix and call.tool == SHELL:  # an incident has command lines
            calls = {"failed": sighting.failed, "worked": sighting.worked}
            commands = {name: [_typed(call) for call in own] for name, own in calls.items()}
            report.incidents.append(lesson | where | commands)
    report.chunks[TOOL_FAILURES, "rules"] += len(each.chunk_ends)
    report.updates[TOOL_FAILURES, "rules"] += len(updated)
    report.rejected.update(refusals)
    return {"chunks": len(each.chunk_ends), "updates": len(updated), "rejected": refusals}


def _note(base: Base, each: Reading, counts: Json) -> None:
    source, started = each.intake.source, each.transcript.session.started
    session = sightings.session_name(started[:10] if source.client == "shell" else source.session)
    where = {"base": base.identity, "project": each.project, "query": TOOL_FAILURES}
    first = source.calls[0] if source.calls else None  # a sub-agent shares its parent's session
    part = {
        "part": first and f"{first.at} {first.agent}",
        "afresh": len(each.calls) == len(source.calls),
    }
    journal.note("decisions", **where, **counts, **part, session=session, happened=started)


def _bookmark(each: Reading, verdicts: list[Verdict]) -> Bookmark:
    commands = [call for call in each.calls if call.tool == SHELL] or each.calls
    horizon = min((call.first_line for call in commands[-retries.WINDOW :]), default=0)
    found = [verdict.sighting for verdict in verdicts if verdict.sighting]
    unfixed = (s.call.first_line for s in found if s.key and not s.fix and s.reason != "retry")
    spans = [sighting.lines for sighting in found if sighting.fix]
    return reading.bookmark_after(each, [line for line in unfixed if line >= horizon], spans)


def judge(
    space: Workspace, readings: list[Reading], options: Options, report: Report
) -> list[Bookmark]:
    """Returns where each transcript is to be resumed."""
    project, backtest = readings[0].project, _backtest(readings)
    base = space.target(project, create=not options.dry_run)
    counted = set(backtest.calls)  # what a forked session copied is not among them
    new = [call for each in readings for call in each.calls if call in counted]
    verdicts = study(new, backtest, patterns.load(base.read_own("patterns.toml")))
    findings = list(dict.fromkeys(verdict.finding for verdict in verdicts if verdict.finding))
    offsets = {each.intake.source: each.transcript.offsets for each in readings}
    results = Filer(space, project, backtest, offsets, options, report).file(findings)
    by_source: dict[Source, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_source[verdict.call.source].append(verdict)
    for each in readings:
        own = by_source[each.intake.source]
        filed = [(v, results[v.sighting] if v.finding and v.sighting else None) for v in own]
        counts = _account(each, filed, options, report)
        if each.chunk_ends and not options.dry_run:
            _note(base, each, counts)
    return [_bookmark(each, by_source[each.intake.source]) for each in readings]
