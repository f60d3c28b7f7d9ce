"""Gemini CLI: one document, or JSONL in which a message is written again as it grows."""

import re
from collections.abc import Iterator
from pathlib import Path

from memkb.env import paths
from memkb.transcripts.adapter import (
    Adapter,
    Locate,
    PendingCall,
    by_code,
    cut,
    dig,
    has_drive,
    less_cached,
    text_of,
)
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_SHELL_TOOL = "run_shell_command"
_ENDED = ("success", "error", "cancelled")
_OUTPUT_LABEL = "Output: "
_OUTPUT_LABEL_WITHIN = 2000
# Labelled lines follow a command's output. A success may have no exit code among them.
_TRAILER = re.compile(r"(?m)^(?:Error: \(none\)|Exit Code: |Signal: |Process Group PGID: )")
_EXIT_CODE = re.compile(r"(?m)^Exit Code: (-?\d+)")
_SIGNAL = re.compile(r"(?m)^Signal: (?!\(none\)|0$)")
_FOLDER = re.compile(r"\[current working directory (.+?)\]")


def _read_result(text: str) -> tuple[str, Status]:
    # A command that was cancelled, or moved to the background, has no output.
    if _OUTPUT_LABEL not in text[:_OUTPUT_LABEL_WITHIN]:
        return text, "refused"
    _, head = cut(_TRAILER, text)
    trailer = text[len(head) :]
    output = head.partition(_OUTPUT_LABEL)[2]
    output = output.removesuffix("</untrusted_context>").removeprefix("(empty)")
    if _SIGNAL.search(trailer):
        return output, "failed"
    if code := _EXIT_CODE.search(trailer):
        return output, by_code(code[1])
    return output, "ok"


def _turn(tokens: object) -> Turn:
    counts = [dig(tokens, name) for name in ("input", "output", "thoughts")]
    return Turn(*counts, less_cached(dig(tokens, "cached")))


class GeminiAdapter(Adapter):
    client = "gemini"

    def __init__(self) -> None:
        super().__init__()
        self.done: set[object] = set()  # the messages and calls that have given their event

    @staticmethod
    def knows(record: Json) -> bool:
        return {"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini"

    def consult(self, path: Path) -> None:
        # Newer versions name the folder only in a file beside `chats`, one or two levels up.
        for folder in path.resolve().parents[1:3]:
            self.describe(cwd=paths.read_text(str(folder / ".project_root")))

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        yield from self.row(document, 1)
        for message in document.get("messages", ()):
            yield from self._message(message, locate)

    def row(self, row: Json, line: int) -> Iterator[Event]:
        if "projectHash" in row:
            self.describe(id=row.get("sessionId"), started=row.get("startTime"))
        elif "id" in row:
            yield from self._message(row, lambda text: line)

    def _message(self, message: Json, locate: Locate) -> Iterator[Event]:
        message_id = message.get("id")
        if text_of(message.get("content")) and message_id not in self.done:
            self.done.add(message_id)
            role = message.get("type")
            if role == "gemini":
                role = "assistant"
            line = locate(str(message_id))
            yield from self.message(role, message["content"], line, message.get("timestamp"))
        turn = _turn(message.get("tokens"))
        for tool in message.get("toolCalls") or ():
            key = tool.get("id") or (message_id, str(tool.get("args")))
            if tool.get("status") in _ENDED and key not in self.done:
                self.done.add(key)
                yield self._call(tool, turn, locate)

    def _call(self, tool: Json, turn: Turn, locate: Locate) -> Event:
        if folder := _FOLDER.search(tool.get("description") or ""):
            self.describe(cwd=folder[1])
        arguments = tool.get("args") or {}
        is_shell = tool["name"] == _SHELL_TOOL
        command = arguments.get("command") if is_shell else None
        line = locate(str(tool.get("id")))
        at = tool.get("timestamp")
        call = PendingCall(tool["name"], command, line, at, self._folder(arguments), arguments)
        call.turn = turn
        parts = tool.get("result") or [{}]
        response = dig(parts[0], "functionResponse", "response")
        text = text_of(dig(response, "output") or dig(response, "error"))
        output = text
        status: Status = "ok"
        if is_shell:
            output, status = _read_result(text)
        # A command that ran is a success for the tool, whatever its exit code was.
        if tool["status"] != "success":
            status = "refused"
        return self.finish(call, locate(text), output, status)

    def _folder(self, arguments: Json) -> str:
        folder: str = arguments.get("dir_path") or arguments.get("directory") or ""
        if folder and self.session.cwd and not (folder.startswith("/") or has_drive(folder)):
            return f"{self.session.cwd}/{folder}".removesuffix("/.")
        return folder


ADAPTER = GeminiAdapter
