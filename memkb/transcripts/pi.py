"""pi: `toolCall` blocks, `toolResult` rows, and commands that the user typed."""

import re
from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, PendingCall, by_code, cut, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_SHELL_TOOLS = ("bash", "powershell")
_TOKEN_COUNTS = ("input", "cacheWrite", "output")
_NO_OUTPUT = "(no output)"
_STATUS_LINE = re.compile(
    r"Command (?:exited with code (?P<code>-?\d+)|(?P<aborted>aborted)|timed out after)"
)


def _read_result(text: str, is_error: bool) -> tuple[str, Status]:
    if not is_error:
        return text.removeprefix(_NO_OUTPUT), "ok"
    status_line, output = cut(_STATUS_LINE, text)
    output = output.removeprefix(_NO_OUTPUT)
    # With no status line, an extension has stopped the call.
    if not status_line or status_line["aborted"]:
        return output, "refused"
    if status_line["code"]:
        return output, by_code(status_line["code"])
    return output, "timeout"


class PiAdapter(Adapter):
    client = "pi"

    @staticmethod
    def knows(record: Json) -> bool:
        if record.get("type") == "session":
            return "cwd" in record
        return record.get("type") == "message" and bool(dig(record, "message", "role"))

    def row(self, row: Json, line: int) -> Iterator[Event]:
        at = row.get("timestamp")
        if row.get("type") == "session":
            self.describe(id=row.get("id"), cwd=row.get("cwd"), started=at)
        if row.get("type") != "message":
            return
        message = row["message"]
        role = message.get("role")
        content = message.get("content")
        yield from self.message(role, content, line, at)
        if role == "assistant" and isinstance(content, list):
            self._start_calls(message, line, at)
        elif role == "toolResult":
            if call := self.waiting.pop(message.get("toolCallId"), None):
                output, status = _read_result(text_of(content), message.get("isError"))
                yield self.finish(call, line, output, status)
        elif role == "bashExecution":
            yield self._typed_command(message, line, at)

    def _start_calls(self, message: Json, line: int, at: object) -> None:
        turn = Turn(*(dig(message, "usage", name) for name in _TOKEN_COUNTS))
        for block in message["content"]:
            if block.get("type") != "toolCall":
                continue
            arguments = block.get("arguments")
            command = None
            if block["name"] in _SHELL_TOOLS:
                command = dig(arguments, "command")
            call = PendingCall(block["name"], command, line, at, arguments=arguments)
            call.turn = turn
            self.waiting[block["id"]] = call

    def _typed_command(self, message: Json, line: int, at: object) -> Event:
        status = by_code(message.get("exitCode"))
        if message.get("cancelled"):
            status = "refused"
        call = PendingCall("bash", message["command"], line, at)
        return self.finish(call, line, text_of(message.get("output")), status)


ADAPTER = PiAdapter
