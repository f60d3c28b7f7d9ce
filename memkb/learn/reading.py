"""Read one transcript, from where the last run stopped."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field

from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.learn import bookmarks
from memkb.learn.bookmarks import Bookmark
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript

CHUNK_CHARS = 20_000  # about 5,000 tokens
_MAX_WAIT = 500  # lines after which a call without a result is given up


@dataclass(eq=False)
class Reading:
    """What one transcript gave. `name` and `stamp` are those of its bookmark."""

    transcript: Transcript
    intake: Intake
    name: str
    stamp: str
    calls: list[Call] = field(default_factory=list)  # those that are new
    chunk_ends: list[int] = field(default_factory=list)  # the last line of each chunk

    @property
    def project(self) -> str:
        return self.intake.source.project

    def chunk_of(self, line: int) -> int:
        return bisect.bisect_left(self.chunk_ends, line)


def size(event: Event) -> int:
    return len(event.text) + len(event.output)


def read(reading: Reading, events: Iterable[Event]) -> None:
    filled = last = 0
    for event in events:
        if filled >= CHUNK_CHARS:
            reading.chunk_ends.append(last)
            filled = 0
        filled, last = filled + size(event), max(last, event.lines[1])
        reading.intake.feed(event)
    reading.chunk_ends += [last] if filled else []
    reading.calls = reading.intake.close()


def resume_from(transcript: Transcript, old: Bookmark | None) -> tuple[int, int]:
    """The line and offset to start at. What the skipped part said of the session is restored."""
    if (
        old is None
        or not transcript.resumable
        or bookmarks.check(transcript.path, old.offset) != old.check
    ):
        return 1, 0
    for name, value in (old.session or {}).items():
        setattr(transcript.session, name, value)
    return old.line, old.offset


def bookmark_after(
    reading: Reading, open_lines: list[int], spans: list[tuple[int, int]]
) -> Bookmark:
    """`open_lines` are of failures that a longer transcript may fix, and `spans` of incidents."""
    transcript, stamp = reading.transcript, reading.stamp
    source = str(transcript.path.resolve())
    if not transcript.resumable:
        return Bookmark(stamp, source=source, project=reading.project)
    line, offset = transcript.end
    waiting = [start for start in transcript.open_lines if start > line - _MAX_WAIT]
    start = min([line, *open_lines, *waiting])
    for first, last in sorted(spans, key=lambda span: -span[1]):
        if first < start <= last:  # never begin inside an incident
            start = first
    if start != line:
        line, offset = (start, transcript.offsets[start]) if start in transcript.offsets else (1, 0)
    return Bookmark(
        stamp,
        line,
        offset,
        bookmarks.check(transcript.path, offset),
        source,
        reading.project,
        vars(transcript.session),
    )
