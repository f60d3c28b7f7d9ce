"""What the adapters share: pairing calls with results, and cleaning what clients add."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal

from memkb import clients
from memkb.lesson import marker
from memkb.lesson.action import kind_of, shell_name
from memkb.transcripts.events import Event, Session, Status, Turn
from memkb.util.text import ends, plain, timestamp
from memkb.util.types import Json

OUTPUT_CHARS = 8_000  # errors stand at the head or the tail of an output
Locate = Callable[[str], int]


def text_of(content: Any) -> str:
    """The text of a string, or of a list of content blocks."""
    if isinstance(content, list):
        texts = []
        for part in content:  # every row comes here, so this is a plain loop
            text = part.get("text") if isinstance(part, dict) else part
            if isinstance(text, str):
                texts.append(text)
        return "\n".join(texts)
    return content if isinstance(content, str) else ""


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def cached(count: object) -> int:
    """A count of cached tokens, to be taken off a count that includes them."""
    return -count if type(count) is int else 0


def by_code(code: object) -> Status:
    if code is None or code == "":
        return "unknown"
    return {"0": "ok", "124": "timeout", "130": "refused"}.get(str(code), "failed")  # type: ignore[return-value]


def cut(pattern: re.Pattern[str], text: str) -> tuple[re.Match[str] | None, str]:
    """Find a client's closing note near the end of an output, and the output before it."""
    found = pattern.search(text, max(0, len(text) - 12_000))
    return found, text[: found.start()] if found else text


class PendingCall:
    """A call that waits for its result."""

    __slots__ = (
        *("agent", "arguments", "at", "cwd", "elevated"),
        *("kind", "line", "output", "shell", "text", "turn"),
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
        self.kind: Literal["shell", "edit", "tool"] = "tool"
        if isinstance(command, str):
            self.kind = "shell"
        elif kind_of(tool) == "edit":
            self.kind = "edit"
        self.text = command if isinstance(command, str) else tool
        self.line, self.at, self.arguments = line, at, arguments
        self.cwd = cwd if isinstance(cwd, str) else ""
        self.agent = self.output = ""  # `output` gathers the parts of a long-running command
        self.elevated = False
        self.turn: Turn | None = None
        self.shell = "powershell" if tool.lower() == "powershell" else ""


class Adapter:
    """Turns the records of one transcript format into Events."""

    client: ClassVar[str]

    def __init__(self) -> None:
        self.session = Session(self.client)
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
        """The events of a single document. `locate` finds the next line that holds a text."""
        return self.row(document, 1)

    def describe(self, **facts: object) -> None:
        for name, value in facts.items():
            if value and not getattr(self.session, name):
                setattr(self.session, name, timestamp(value) if name == "started" else str(value))

    def finish(self, call: PendingCall, line: int, output: str, status: Status) -> Event:
        output = ends(call.output + output, OUTPUT_CHARS)
        if marker.is_denial(output[:1000]) and status != "ok":
            output, status = "", "refused"
        elif marker.is_own_command(call.text):
            output = ""  # past failures, which are not to be learned a second time
        elif call.kind == "shell" or status != "ok":
            output = marker.strip(plain(output)).strip("\n")
        at = timestamp(call.at) or self.session.started
        cwd, lines = call.cwd or self.session.cwd, (call.line, max(line, call.line))
        shell = call.shell or self.session.shell
        if not shell and cwd[1:2] == ":" and self.client in clients.CLIENTS:
            shell = clients.get(self.client).windows_shell
        return Event(
            call.kind,
            call.text,
            lines,
            output,
            status,
            cwd,
            at,
            call.agent,
            call.elevated,
            call.arguments,
            shell and shell_name(shell),
            call.turn,
        )

    def message(self, role: object, content: Any, line: int, at: object) -> Iterator[Event]:
        if role in ("user", "assistant") and (text := text_of(content)):
            kind: Literal["user", "assistant"] = "user" if role == "user" else "assistant"
            yield Event(
                kind, marker.strip(ends(text, OUTPUT_CHARS)), (line, line), at=timestamp(at)
            )
