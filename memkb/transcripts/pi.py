"""pi: `toolCall` blocks, `toolResult` rows, and commands that the user typed."""

import re
from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, PendingCall, by_code, cut, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_STATUS = re.compile(r"Command (?:exited with code (-?\d+)|(aborted)|timed out after)")


def read_result(text: str, is_error: bool) -> tuple[str, Status]:
    if not is_error:
        return text.removeprefix("(no output)"), "ok"
    found, text = cut(_STATUS, text)
    status: Status = "refused"  # with no status line, an extension stopped the call
    if found and not found[2]:
        status = by_code(found[1]) if found[1] else "timeout"
    return text.removeprefix("(no output)"), status


class PiAdapter(Adapter):
    client = "pi"

    @staticmethod
    def knows(record: Json) -> bool:
        header = record.get("type") == "session" and "cwd" in record
        return header or (record.get("type") == "message" and bool(dig(record, "message", "role")))

    def row(self, row: Json, line: int) -> Iterator[Event]:
        at = row.get("timestamp")
        if row.get("type") == "session":
            self.describe(id=row.get("id"), cwd=row.get("cwd"), started=at)
        if row.get("type") != "message":
            return
        message = row["message"]
        role, content = message.get("role"), message.get("content")
        yield from self.message(role, content, line, at)
        if role == "assistant" and isinstance(content, list):
            turn = Turn(
                *(dig(message, "usage", name) for name in ("input", "cacheWrite", "output"))
            )
            for block in content:
                if block.get("type") == "toolCall":
                    is_shell = block["name"] in ("bash", "powershell")
                    command = dig(block, "arguments", "command") if is_shell else None
                    self.waiting[block["id"]] = PendingCall(
                        block["name"], command, line, at, arguments=block.get("arguments")
                    )
                    self.waiting[block["id"]].turn = turn
        elif role == "toolResult" and (call := self.waiting.pop(message.get("toolCallId"), None)):
            yield self.finish(call, line, *read_result(text_of(content), message.get("isError")))
        elif role == "bashExecution":
            status = "refused" if message.get("cancelled") else by_code(message.get("exitCode"))
            typed = PendingCall("bash", message["command"], line, at)
            yield self.finish(typed, line, text_of(message.get("output")), status)
