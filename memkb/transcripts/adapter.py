"""What the adapters share: pairing calls with results, and cleaning what clients add."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from memkb import clients
from memkb.lesson import marker
from memkb.lesson.action import kind_of, shell_name
from memkb.transcripts.events import CallKind, Event, Role, Session, Status, Turn
from memkb.util.dates import timestamp
from memkb.util.text import ends, plain
from memkb.util.types import Json

OUTPUT_CHARS = 8_000  # errors stand at the head or the tail of an output
_DENIAL_CHARS = 1_000  # within which a result shows that memkb denied the call
_CLOSING_NOTE_CHARS = 12_000
_RUNNING_OUTPUT_CHARS = 100_000
# `timeout` exits with 124, and a shell reports an interrupt as 130.
_STATUS_BY_CODE: dict[str, Status] = {"0": "ok", "124": "timeout", "130": "refused"}
_ROLES: tuple[Role, ...] = ("user", "assistant")

Locate = Callable[[str], int]  # gives the next line of a document that holds a text


def text_of(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = []
    for part in content:
        if isinstance(part, dict):
            part = part.get("text")
        if isinstance(part, str):
            texts.append(part)
    return "\n".join(texts)


def dig(value: Any, *keys: str) -> Any:
    """The value under some nested keys, or None if any of them is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def less_cached(count: object) -> int:
    """What to add to a count of tokens to take the cached ones off it."""
    if type(count) is not int:
        return 0
    return -count


def by_code(code: object) -> Status:
    """The status that an exit code stands for, whether it is a number or a text."""
    if code is None or code == "":
        return "unknown"
    return _STATUS_BY_CODE.get(str(code), "failed")


def cut(pattern: re.Pattern[str], text: str) -> tuple[re.Match[str] | None, str]:
    """A client's closing note near the end of an output, and the output before it."""
    note = pattern.search(text, max(0, len(text) - _CLOSING_NOTE_CHARS))
    if not note:
        return None, text
    return note, text[: note.start()]


def has_drive(path: str) -> bool:
    return path[1:2] == ":"


class PendingCall:
    """A call that waits for its result. It is a shell call if `command` is a text."""

    # There is one of these for every call in every transcript.
    __slots__ = (
        "agent",
        "arguments",
        "at",
        "cwd",
        "elevated",
        "kind",
        "line",
        "output",
        "shell",
        "text",
        "turn",
    )

    def __init__(
        self,
        tool: str,
        command: object,
        line: int,
        at: object,
        cwd: object = "",
        arguments: object = None,
    ) -> None:
        self.kind: CallKind = "tool"
        self.text = tool
        if isinstance(command, str):
            self.kind = "shell"
            self.text = command
        elif kind_of(tool) == "edit":
            self.kind = "edit"
        self.line = line
        self.at = at
        self.cwd = cwd if isinstance(cwd, str) else ""
        self.arguments = arguments
        self.shell = "powershell" if tool.lower() == "powershell" else ""
        self.agent = ""
        self.elevated = False
        self.turn: Turn | None = None
        self.output = ""  # what a long-running command has printed so far

    def gather(self, output: str) -> None:
        """Keep a part of the output of a command that runs on."""
        self.output = (self.output + output)[-_RUNNING_OUTPUT_CHARS:]


class Adapter:
    """Turns the records of one transcript format into Events.

    A subclass sets `client`, and has `knows` and either `row` (for JSONL) or `document`. These may
    index a record freely: the reader turns a missing or mistyped field into a warning.
    """

    client: ClassVar[str]

    def __init__(self) -> None:
        self.session = Session(self.client)
        # The reader resumes a growing transcript no later than the first of these calls.
        self.waiting: dict[object, PendingCall] = {}

    @staticmethod
    def knows(record: Json) -> bool:
        """Is this row, or whole document, in the adapter's format?"""
        raise NotImplementedError

    def consult(self, path: Path) -> None:
        """Learn what the files around a transcript say of it."""

    def row(self, row: Json, line: int) -> Iterator[Event]:
        """The events that one row of a JSONL transcript completes."""
        return iter(())

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        """The events of a transcript that is a single document."""
        return self.row(document, 1)

    def describe(self, **facts: object) -> None:
        """Fill in attributes of the session. The first value of each stays."""
        for name, value in facts.items():
            if value and not getattr(self.session, name):
                setattr(self.session, name, timestamp(value) if name == "started" else str(value))

    def finish(self, call: PendingCall, line: int, output: str, status: Status) -> Event:
        """The event of a call whose result stands at `line`."""
        output = ends(call.output + output, OUTPUT_CHARS)
        if status != "ok" and marker.is_denial(output[:_DENIAL_CHARS]):
            output = ""
            status = "refused"
        elif marker.is_own_command(call.text):
            # memkb prints past failures, which are not to be learned a second time.
            output = ""
        elif call.kind == "shell" or status != "ok":
            output = marker.strip(plain(output)).strip("\n")
        cwd = call.cwd or self.session.cwd
        return Event(
            call.kind,
            call.text,
            (call.line, max(line, call.line)),
            output,
            status,
            cwd,
            timestamp(call.at) or self.session.started,
            call.agent,
            call.elevated,
            call.arguments,
            self._shell(call, cwd),
            call.turn,
        )

    def _shell(self, call: PendingCall, cwd: str) -> str:
        if shell := call.shell or self.session.shell:
            return shell_name(shell)
        if has_drive(cwd) and self.client in clients.CLIENTS:
            return shell_name(clients.get(self.client).windows_shell)
        return ""

    def message(self, role: Any, content: Any, line: int, at: object) -> Iterator[Event]:
        """The event of a message, if it is the user's or the model's and has text."""
        if role in _ROLES and (text := text_of(content)):
            text = marker.strip(ends(text, OUTPUT_CHARS))
            yield Event(role, text, (line, line), at=timestamp(at))
