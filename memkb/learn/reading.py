"""Read one transcript through the rules gate, from where the last run stopped."""

import bisect
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from memkb.gate import Gate
from memkb.gate.incident import Incident
from memkb.gate.patterns import Patterns
from memkb.history.intake import Intake, root_of
from memkb.learn import cursors
from memkb.learn.cursors import Cursor
from memkb.lesson.model import Candidate, Evidence
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript, span_hash
from memkb.util.redact import redact
from memkb.util.text import ends
from memkb.util.types import Json

CHUNK_CHARS = 20_000  # about 5,000 tokens
_MAX_WAIT = 500  # lines after which a call without a result is given up


@dataclass
class Reading:
    """What one transcript gave."""

    transcript: Transcript
    project: str
    incidents: list[Incident] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    decisions: list[Json] = field(default_factory=list)  # each no, if it is to be explained
    chunk_ends: list[int] = field(default_factory=list)  # the last line of each chunk
    chunks: list[int] = field(default_factory=list)  # the chunk of each incident
    cursor: Cursor | None = None

    def session_of(self, at: str) -> str:
        """A person's captures have no sessions, so each day counts as one."""
        session = self.transcript.session
        name = at[:10] if session.client == "shell" else session.id or self.transcript.path.name
        return hashlib.sha256(name.encode()).hexdigest()[:12]

    def evidence(self, body: str, lines: tuple[int, int], at: str, sealed: bool) -> Evidence:
        digest = span_hash(self.transcript.span(lines)) if sealed else ""
        return Evidence(
            body, self.transcript.path.name, lines, digest, self.transcript.session.client, at
        )

    def candidates(self, sealed: bool) -> list[Candidate]:
        """Only a `sealed` candidate has the hash of its lines, which costs a second reading."""
        found, root = [], root_of(self.transcript.session.cwd)
        linked = os.path.isfile(os.path.join(os.path.expanduser(root), ".git"))

        def portable(text: str) -> str:
            """A linked worktree will be gone, so its paths are given from its top."""
            return (
                re.sub(rf"{re.escape(redact(root))}(?![\w.-])", ".", text)
                if root and linked
                else text
            )

        copies: Counter[str] = Counter()
        for incident in self.incidents:
            at = incident.failed[0].at
            copies[incident.body] += 1  # no more than five of one failure can become evidence
            evidence = self.evidence(
                portable(incident.excerpt),
                incident.lines,
                at,
                sealed and copies[incident.body] <= 10,
            )
            head = {
                key: incident.meta[key] for key in ("title", "tip", "query", "category", "tags")
            }
            meta = head | {"scope": "repo", "key": self.project} | incident.meta
            meta |= {key: portable(meta[key]) for key in ("title", "tip")}
            found.append(
                Candidate(
                    meta,
                    portable(incident.body),
                    evidence,
                    self.session_of(at),
                    tentative=incident.tentative,
                )
            )
        return found


def size(event: Event) -> int:
    return len(event.text) + len(event.output)


def read(
    reading: Reading,
    events: Iterable[Event],
    patterns: Patterns,
    explain: bool,
    intake: Intake | None,
) -> list[int]:
    """Fill in a Reading. Returns the lines of failures that a longer transcript may still fix."""
    gate, session = Gate(patterns), reading.transcript.session
    gate.root = root_of(session.cwd)

    def note(incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            if not incident.reason:
                reading.incidents.append(incident)
                continue
            reading.refusals[incident.reason] += 1
            if explain:
                command = redact(ends(incident.failed[0].text, 2000))
                reading.decisions.append(
                    {
                        "lines": list(incident.lines),
                        "command": command,
                        "error": redact(incident.error),
                        "decision": incident.reason,
                    }
                )

    filled = last = 0
    for event in events:
        if filled >= CHUNK_CHARS:
            reading.chunk_ends.append(last)
            filled = 0
        filled, last = filled + size(event), max(last, event.lines[1])
        if event.kind in ("shell", "edit"):
            note(gate.feed(event))
        if intake:
            intake.feed(event)
    note(gate.close())
    reading.chunk_ends += [last] if filled else []
    reading.chunks = [
        bisect.bisect_left(reading.chunk_ends, each.lines[1]) for each in reading.incidents
    ]
    return gate.open_lines


def resume_from(transcript: Transcript, old: Cursor | None) -> tuple[int, int]:
    """The line and offset to start at. What the skipped part said of the session is restored."""
    if (
        old is None
        or not transcript.resumable
        or cursors.check(transcript.path, old.offset) != old.check
    ):
        return 1, 0
    for name, value in old.session.items():
        setattr(transcript.session, name, value)
    return old.line, old.offset


def cursor_after(reading: Reading, open_lines: list[int], stamp: str) -> Cursor:
    transcript, source = reading.transcript, str(reading.transcript.path.resolve())
    if not transcript.resumable:
        return Cursor(stamp, source=source, project=reading.project)
    line, offset = transcript.end
    waiting = [start for start in transcript.open_lines if start > line - _MAX_WAIT]
    start = min([line, *open_lines, *waiting])
    for incident in sorted(reading.incidents, key=lambda each: -each.lines[1]):
        if incident.lines[0] < start <= incident.lines[1]:  # never begin inside an incident
            start = incident.lines[0]
    if start != line:
        line, offset = (start, transcript.offsets[start]) if start in transcript.offsets else (1, 0)
    return Cursor(
        stamp,
        line,
        offset,
        cursors.check(transcript.path, offset),
        source,
        reading.project,
        asdict(transcript.session),
    )
