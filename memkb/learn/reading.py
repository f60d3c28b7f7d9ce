"""Read one transcript, from where the last run stopped."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memkb.history.calls import Call
from memkb.history.intake import Intake
from memkb.learn import bookmarks
from memkb.learn.bookmarks import Bookmark
from memkb.transcripts.events import Event
from memkb.transcripts.reader import Transcript

CHUNK_CHARS = 20_000  # about 5,000 tokens
_MAX_WAIT = 500  # lines after which a call without a result is given up


class Position(NamedTuple):
    """The start of a line in a transcript."""

    line: int
    offset: int  # in bytes


_START = Position(1, 0)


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

    def read(self, events: Iterable[Event]) -> None:
        """Make calls of the events. Chunks serve only to work out the update rate."""
        filled = last_line = 0
        for event in events:
            if filled >= CHUNK_CHARS:
                self.chunk_ends.append(last_line)
                filled = 0
            filled += len(event.text) + len(event.output)
            last_line = max(last_line, event.lines[1])
            self.intake.feed(event)
        if filled:
            self.chunk_ends.append(last_line)
        self.calls = self.intake.close()

    def _resume_at(self, unfixed: Sequence[int], incidents: Sequence[tuple[int, int]]) -> Position:
        transcript = self.transcript
        end = Position(*transcript.end)
        unanswered = [line for line in transcript.open_lines if line > end.line - _MAX_WAIT]
        start = min([end.line, *unfixed, *unanswered])
        # The latest first, as stepping back over one incident may lead into an earlier one.
        for first, last in sorted(incidents, key=lambda span: -span[1]):
            if first < start <= last:
                start = first
        if start == end.line:
            return end
        if start in transcript.offsets:
            return Position(start, transcript.offsets[start])
        return _START

    def bookmark(
        self, unfixed: Sequence[int] = (), incidents: Sequence[tuple[int, int]] = ()
    ) -> Bookmark:
        """Where the next run is to go on: before any open failure, and never inside an incident.

        `unfixed` has the lines of failures that a longer transcript may fix, and `incidents` the
        first and the last line of those whose fix was seen.
        """
        transcript = self.transcript
        source = str(transcript.path.resolve())
        if not transcript.resumable:
            return Bookmark(self.stamp, source=source, project=self.project)
        line, offset = self._resume_at(unfixed, incidents)
        check = bookmarks.check(transcript.path, offset)
        session = vars(transcript.session)
        return Bookmark(self.stamp, line, offset, check, source, self.project, session)


def resume(transcript: Transcript, old: Bookmark | None) -> Position:
    """Where to start reading. What the skipped part said of the session is restored."""
    if old is None or not transcript.resumable:
        return _START
    is_replaced = bookmarks.check(transcript.path, old.offset) != old.check
    if is_replaced:
        return _START
    for name, value in (old.session or {}).items():
        setattr(transcript.session, name, value)
    return Position(old.line, old.offset)
