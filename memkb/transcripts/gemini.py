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
    cached,
    cut,
    dig,
    text_of,
)
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_TRAILER = re.compile(
    r"^(?:Error: \(none\)|Exit Code: |Signal: |Process Group PGID: )", re.MULTILINE
)
_FOLDER = re.compile(r"\[current working directory (.+?)\]")


def read_result(text: str) -> tuple[str, Status]:
    if "Output: " not in text[:2000]:
        return text, "refused"  # cancelled, or moved to the background
    trailer, output = cut(_TRAILER, text)
    code = re.search(r"^Exit Code: (-?\d+)", text[trailer.start() :], re.M) if trailer else None
    output = output.partition("Output: ")[2].removesuffix("</untrusted_context>")
    if trailer and re.search(r"^Signal: (?!\(none\)|0$)", text[trailer.start() :], re.M):
        return output.removeprefix("(empty)"), "failed"
    return output.removeprefix("(empty)"), by_code(code[1] if code else 0)


class GeminiAdapter(Adapter):
    client = "gemini"

    def __init__(self) -> None:
        super().__init__()
        self.done: set[object] = set()

    @staticmethod
    def knows(record: Json) -> bool:
        return {"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini"

    def consult(self, path: Path) -> None:
        """Newer versions name the folder only in a file beside `chats`."""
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
        if text_of(message.get("content")) and message.get("id") not in self.done:
            self.done.add(message.get("id"))
            role = "assistant" if message.get("type") == "gemini" else message.get("type")
            line = locate(str(message.get("id")))
            yield from self.message(role, message["content"], line, message.get("timestamp"))
        counts = (dig(message, "tokens", name) for name in ("input", "output", "thoughts"))
        turn = Turn(*counts, cached(dig(message, "tokens", "cached")))
        for tool in message.get("toolCalls") or ():
            key = tool.get("id") or (message.get("id"), str(tool.get("args")))
            if tool.get("status") not in ("success", "error", "cancelled") or key in self.done:
                continue
            self.done.add(key)
            if folder := _FOLDER.search(tool.get("description") or ""):
                self.describe(cwd=folder[1])
            arguments, shell = tool.get("args") or {}, tool["name"] == "run_shell_command"
            cwd = arguments.get("dir_path") or arguments.get("directory") or ""
            if cwd and self.session.cwd and cwd[0] != "/" and cwd[1:2] != ":":
                cwd = f"{self.session.cwd}/{cwd}".removesuffix("/.")
            at, command = tool.get("timestamp"), arguments.get("command") if shell else None
            call = PendingCall(
                tool["name"], command, locate(str(tool.get("id"))), at, cwd, arguments
            )
            call.turn = turn
            response = dig((tool.get("result") or [{}])[0], "functionResponse", "response")
            text = text_of(dig(response, "output") or dig(response, "error"))
            output, status = read_result(text) if shell else (text, "ok")
            yield self.finish(
                call, locate(text), output, status if tool["status"] == "success" else "refused"
            )
