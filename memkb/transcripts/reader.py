"""Read any agent's transcript as one stream of Events."""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from memkb.errors import FormatError
from memkb.transcripts.detect import format_of
from memkb.transcripts.events import Event, Session
from memkb.transcripts.files import lines_of, open_plain
from memkb.transcripts.locator import Locator
from memkb.util import jsonio
from memkb.util.redact import redact
from memkb.util.text import MIB
from memkb.util.types import Json

Position = tuple[int, int]  # a line's number, and the offset at which it starts
Advance = Callable[[int], None]  # hears how many more bytes have been read

UNREAD_CALLS = (
    "it holds calls, and memkb could read none of them. The client may have changed its format; "
    "upgrade memkb"
)
_START: Position = (1, 0)
# An adapter raises one of these when a record is not as it expects.
_ODD_SHAPE = (AttributeError, IndexError, KeyError, TypeError)
_ODD = "a field of a call is missing, or of the wrong type"
# How any client so far has marked a call or its result. Inside a text, the quotes are escaped.
_CALL_MARK = (
    rb'"type" ?: ?"(?:tool(?:[-_.]?(?:[uU]se|[cC]all|[rR]esult|[iI]nvo|[eE]xec)[\w.]*)?'
    rb'|\w+_call|CommandExecution)"|"tool_?[cC]alls" ?: ?\[\s*(?:\{|$)'
)
_MAX_PARALLEL = 10  # calls that may all be running at the end of a transcript
_MAX_AHEAD = 2000  # events that are read in search of the working directory
_ADVANCE_BYTES = 4 * MIB


class Unreadable(NamedTuple):
    """A part of a file that was passed over."""

    line: int
    reason: str


class LocatedEvents(NamedTuple):
    events: Iterator[Event]
    has_commands: bool  # among those that were read ahead


def _parse_row(line: bytes | None) -> Json:
    if line is None:
        raise FormatError("it is larger than the limit of 256 MiB")
    if line.isspace():
        return {}
    row = jsonio.loads_shallow(line)
    if not isinstance(row, dict):
        raise FormatError("it is no JSON object")
    return row


class Transcript:
    """One file, in whichever format. Raises FormatError if it is no transcript."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_plain(path) as file:
            self._format = format_of(file)
        self._adapter = self._format.adapter()
        self._adapter.consult(path)
        # These fill up as the events are read.
        self.warnings: list[Unreadable] = []
        self.has_unread_calls = False  # it seems to hold calls, and gave none
        self.offsets: dict[int, int] = {}  # of each line at which a call starts
        self.end = _START  # just after the last whole line

    @property
    def session(self) -> Session:
        return self._adapter.session

    @property
    def resumable(self) -> bool:
        """Can reading start in the middle? A single document is always read whole."""
        return self._format.document is None

    @property
    def open_lines(self) -> list[int]:
        """Where the calls start that have no result yet."""
        return [call.line for call in self._adapter.waiting.values()]

    def events(self, start: Position = _START, advance: Advance | None = None) -> Iterator[Event]:
        """The events from some position on."""
        if self._format.document is None:
            events = self._events_of_rows(start, advance)
        else:
            events = self._events_of_document(self._format.document)
        # A part that was read earlier has been judged then.
        first_line, _ = start
        has_calls = first_line > 1
        for event in events:
            has_calls = has_calls or event.is_call
            yield event
        if not has_calls:
            self._look_for_unread_calls()

    def located_events(
        self, start: Position = _START, advance: Advance | None = None
    ) -> LocatedEvents:
        """`events`, of which enough have been read ahead for `session.cwd` to be known."""
        events = self.events(start, advance)
        ahead = []
        for event in events:
            ahead.append(event)
            self.session.cwd = self.session.cwd or event.cwd
            if self.session.cwd or len(ahead) > _MAX_AHEAD:
                break
        has_commands = any(event.kind == "shell" for event in ahead)
        return LocatedEvents(itertools.chain(ahead, events), has_commands)

    def span(self, lines: tuple[int, int]) -> Iterator[str]:
        """The redacted text from one of its lines to another."""
        return source_lines(self.path, lines, self.offsets.get(lines[0]))

    def _look_for_unread_calls(self) -> None:
        """Warn if the client seems to have changed its format, which would otherwise go unnoticed."""
        marks = call_marks(self.path)
        still_running = min(len(self._adapter.waiting), _MAX_PARALLEL)
        if len(marks) > still_running:
            self.has_unread_calls = True
            self.warnings.append(Unreadable(marks[0], UNREAD_CALLS))

    def _events_of_document(self, document: Json) -> Iterator[Event]:
        try:
            yield from self._adapter.document(document, Locator(self._format.source))
        except (*_ODD_SHAPE, FormatError):
            self.warnings.append(Unreadable(1, f"the rest of the document: {_ODD}"))

    def _events_of_rows(self, start: Position, advance: Advance | None) -> Iterator[Event]:
        self.end = start
        number, offset = start
        reported = offset
        with open_plain(self.path) as file:
            file.seek(offset)
            for line in lines_of(file):
                yield from self._events_of_row(line, number, offset)
                number += 1
                offset = file.tell() if line is None else offset + len(line)
                # The client may still be writing a last line that has no ending.
                if line is None or line.endswith(b"\n"):
                    self.end = number, offset
                if advance and offset - reported > _ADVANCE_BYTES:
                    advance(offset - reported)
                    reported = offset

    def _events_of_row(self, line: bytes | None, number: int, offset: int) -> Iterator[Event]:
        try:
            for event in self._adapter.row(_parse_row(line), number):
                if event.kind == "shell" and event.lines[0] == number:
                    self.offsets[number] = offset
                yield event
        except FormatError as error:
            self.warnings.append(Unreadable(number, str(error)))
        except _ODD_SHAPE:
            self.warnings.append(Unreadable(number, _ODD))
        # A call that has started on this line is the newest of those that wait.
        waiting = self._adapter.waiting
        if waiting and next(reversed(waiting.values())).line == number:
            self.offsets[number] = offset


def call_marks(path: Path) -> list[int]:
    """The line of each thing that looks like a call or a result, whatever the format."""
    marks = []
    with open_plain(path) as file:
        for number, line in enumerate(lines_of(file), 1):
            for _ in re.finditer(_CALL_MARK, line or b""):
                marks.append(number)
    return marks


def source_lines(path: Path, lines: tuple[int, int], offset: int | None = None) -> Iterator[str]:
    """Some lines of a file, redacted and without their endings. `offset` is the first's, if known."""
    first, last = lines
    with open_plain(path) as file:
        number_at_offset = 1
        if offset is not None:
            file.seek(offset)
            number_at_offset = first
        for number, line in enumerate(lines_of(file), number_at_offset):
            if number > last:
                break
            if number >= first:
                yield redact((line or b"").decode("utf-8-sig", "replace").rstrip("\r\n"))


def span_hash(lines: Iterable[str]) -> str:
    """The `sha256` of an evidence file: over the redacted lines, each ended by a line feed."""
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line.encode() + b"\n")
    return digest.hexdigest()
