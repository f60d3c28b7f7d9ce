"""Read any agent's transcript as one stream of Events. The content tells the format."""

import codecs
import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from memkb.errors import FormatError
from memkb.transcripts.adapter import Adapter
from memkb.transcripts.atif import AtifAdapter
from memkb.transcripts.captures import CapturesAdapter
from memkb.transcripts.claude_code import ClaudeCodeAdapter
from memkb.transcripts.codex import CodexAdapter
from memkb.transcripts.copilot import CopilotAdapter
from memkb.transcripts.cursor import CursorAdapter
from memkb.transcripts.events import Event, Session
from memkb.transcripts.files import MAX_BYTES, lines_of, open_plain
from memkb.transcripts.gemini import GeminiAdapter
from memkb.transcripts.mini_swe_agent import MiniSweAgentAdapter
from memkb.transcripts.opencode import OpenCodeAdapter
from memkb.transcripts.pi import PiAdapter
from memkb.transcripts.swe_agent import SweAgentAdapter
from memkb.util import jsonio
from memkb.util.redact import redact
from memkb.util.text import MIB
from memkb.util.types import Json

ADAPTERS: tuple[type[Adapter], ...] = (
    *(
        CapturesAdapter,
        GeminiAdapter,
        PiAdapter,
        CodexAdapter,
        CopilotAdapter,
        ClaudeCodeAdapter,
        CursorAdapter,
    ),
    *(OpenCodeAdapter, AtifAdapter, MiniSweAgentAdapter, SweAgentAdapter),
)
_MAX_AHEAD = 2000
_ODD_SHAPE = (AttributeError, IndexError, KeyError, TypeError)
_ODD = "a field of a call is missing, or of the wrong type"
UNREAD_CALLS = (
    "it holds calls, and memkb could read none of them. The client may have changed its format; "
    "upgrade memkb"
)
# How any client so far has marked a call or its result. Inside a text, the quotes are escaped.
_CALL_MARK = (
    rb'"type" ?: ?"(?:tool(?:[-_.]?(?:[uU]se|[cC]all|[rR]esult|[iI]nvo|[eE]xec)[\w.]*)?'
    rb'|\w+_call|CommandExecution)"|"tool_?[cC]alls" ?: ?\[\s*(?:\{|$)'
)
_MAX_PARALLEL = 10  # calls that may all be running at the end of a transcript
_UNKNOWN = "it is no transcript in a format that memkb knows (see the manual's Learning page)"


class _Locator:
    """Finds the line of a value in a JSON document, moving forward only."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at, self.line = data if b"\n" in data[:-2] else b"", 0, 1

    def __call__(self, text: str) -> int:
        runs = re.findall(
            r"[ !#-%(-.0-;=?-\[\]-~]+", text[:80]
        )  # writers escape the rest differently
        needle = text if re.fullmatch(r'"\w+"', text) else max(runs, key=len, default="")
        found = self.data.find(needle.encode(), self.at) if needle else -1
        if found >= 0:
            self.line += self.data.count(b"\n", self.at, found)
            self.at = found + 1
        return self.line


class Transcript:
    """One file. Raises FormatError if it is no transcript."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[tuple[int, str]] = []
        self.offsets: dict[int, int] = {}  # of each line at which a call starts
        self.end = 1, 0  # the line and offset after the last whole line that was read
        self._document: tuple[Json, bytes] | None = None
        with open_plain(path) as file:
            self._adapter = self._detect(file)()
        self._adapter.consult(path)

    @property
    def session(self) -> Session:
        return self._adapter.session

    @property
    def resumable(self) -> bool:
        return self._document is None

    @property
    def open_lines(self) -> list[int]:
        """Where the calls start that have no result yet."""
        return [call.line for call in self._adapter.waiting.values()]

    def _detect(self, file: IO[bytes]) -> type[Adapter]:
        size = file.seek(0, 2)
        file.seek(0)
        first = b""
        for _, line in zip(range(200), lines_of(file), strict=False):
            if line is None:
                raise FormatError("one of its lines is larger than the limit of 256 MiB")
            line = line.removeprefix(codecs.BOM_UTF8).strip()
            first = first or line[:1]
            try:
                record = jsonio.loads_shallow(line) if line.startswith(b"{") else None
            except FormatError:
                continue
            if record and (adapter := _adapter_for(record)):
                if not any(key in record for key in ("messages", "steps", "trajectory")):
                    return adapter
                self._document = record, b""
                return adapter
        if first != b"{":
            raise FormatError(_UNKNOWN if first else "it is empty")
        if size > MAX_BYTES:
            raise FormatError("it is larger than the limit of 256 MiB for a single document")
        file.seek(0)
        data = file.read().removeprefix(codecs.BOM_UTF8)
        try:
            record = jsonio.loads_shallow(data)
        except FormatError as error:
            raise FormatError(
                _UNKNOWN if "Extra data" in str(error) else f"{error}, line {error.line}"
            ) from None
        if not (adapter := _adapter_for(record)):
            raise FormatError(_UNKNOWN)
        self._document = record, data
        return adapter

    def events(
        self, start: tuple[int, int] = (1, 0), advance: Callable[[int], None] | None = None
    ) -> Iterator[Event]:
        """The events from a line and its offset on. `advance` hears of the bytes read."""
        has_calls = start[0] > 1  # the part that was read earlier has been judged
        for event in self._events(start, advance):
            has_calls = has_calls or event.kind not in ("user", "assistant")
            yield event
        if not has_calls:
            marks = call_marks(self.path)
            if len(marks) > min(len(self._adapter.waiting), _MAX_PARALLEL):
                self.warnings.append((marks[0], UNREAD_CALLS))

    def _events(
        self, start: tuple[int, int], advance: Callable[[int], None] | None
    ) -> Iterator[Event]:
        if self._document:
            try:
                yield from self._adapter.document(self._document[0], _Locator(self._document[1]))
            except (*_ODD_SHAPE, FormatError):
                self.warnings.append((1, f"the rest of the document: {_ODD}"))
            return
        self.end = number, offset = start
        told, waiting = offset, self._adapter.waiting
        with open_plain(self.path) as file:
            file.seek(offset)
            for line in lines_of(file):
                try:
                    if line is None:
                        raise FormatError("it is larger than the limit of 256 MiB")
                    if isinstance(
                        row := {} if line.isspace() else jsonio.loads_shallow(line), dict
                    ):
                        for event in self._adapter.row(row, number):
                            if event.lines[0] == number and event.kind == "shell":
                                self.offsets[number] = offset
                            yield event
                    else:
                        raise FormatError("it is no JSON object")
                except FormatError as error:
                    self.warnings.append((number, str(error)))
                except _ODD_SHAPE:
                    self.warnings.append((number, _ODD))
                if waiting and next(reversed(waiting.values())).line == number:
                    self.offsets[number] = offset
                number, offset = number + 1, offset + len(line) if line else file.tell()
                if line is None or line.endswith(b"\n"):
                    self.end = number, offset
                if advance and offset - told > 4 * MIB:
                    advance(offset - told)
                    told = offset

    def located_events(
        self, start: tuple[int, int] = (1, 0), advance: Callable[[int], None] | None = None
    ) -> tuple[Iterator[Event], bool]:
        """`events`, read far enough to know the working directory; and whether a command was met."""
        events, ahead = self.events(start, advance), []
        for event in events:
            ahead.append(event)
            if self.session.cwd or event.cwd or len(ahead) > _MAX_AHEAD:
                self.session.cwd = self.session.cwd or event.cwd
                break
        return itertools.chain(ahead, events), any(event.kind == "shell" for event in ahead)

    def span(self, lines: tuple[int, int]) -> Iterator[str]:
        return source_lines(self.path, lines, self.offsets.get(lines[0]))


def call_marks(path: Path) -> list[int]:
    """The line of each thing that looks like a call or a result, whatever the format."""
    with open_plain(path) as file:
        return [
            number
            for number, line in enumerate(lines_of(file), 1)
            for _ in re.finditer(_CALL_MARK, line or b"")
        ]


def _adapter_for(record: object) -> type[Adapter] | None:
    return next((a for a in ADAPTERS if isinstance(record, dict) and a.knows(record)), None)


def source_lines(path: Path, lines: tuple[int, int], offset: int | None = None) -> Iterator[str]:
    """Some lines of a file, each redacted and without its line ending."""
    with open_plain(path) as file:
        file.seek(offset or 0)
        for number, line in enumerate(lines_of(file), 1 if offset is None else lines[0]):
            if number > lines[1]:
                break
            if number >= lines[0]:
                yield redact((line or b"").decode("utf-8-sig", "replace").rstrip("\r\n"))


def span_hash(lines: Iterable[str]) -> str:
    """The `sha256` of an evidence file: over the redacted lines, each ended by a line feed."""
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line.encode() + b"\n")
    return digest.hexdigest()
