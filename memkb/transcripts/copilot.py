"""Copilot CLI: `tool.execution_start` joined to `tool.execution_complete`."""

import re
from collections.abc import Iterator

from memkb.clients import long_output
from memkb.transcripts.adapter import Adapter, PendingCall, by_code, cut, dig, text_of
from memkb.transcripts.events import Event, Turn
from memkb.util.types import Json

_EXIT = re.compile(r"<(?:exited|[^<>\n]{0,60} completed) with exit code (-?\d+)>")
_RUNNING = re.compile(r"<[^<>\n]{0,60}(?:shellId|sessionId): ([\w-]+)[^<>]*>")


class CopilotAdapter(Adapter):
    client = "copilot"

    def __init__(self) -> None:
        super().__init__()
        self.polls: dict[object, object] = {}  # the shell that each read call asks about
        self.turn = Turn()

    @staticmethod
    def knows(record: Json) -> bool:
        kind = str(record.get("type"))
        return kind.startswith(("session.", "tool.execution_", "user.")) and "data" in record

    def row(self, row: Json, line: int) -> Iterator[Event]:
        kind, data, at = row.get("type"), row.get("data") or {}, row.get("timestamp")
        if kind == "session.start":
            context = data.get("context") or {}
            self.describe(id=data.get("sessionId"), cwd=context.get("cwd"), started=at)
            if context.get("repository") and context.get("hostType") == "github":
                host = context.get("repositoryHost", "github.com")
                self.describe(remote=f"https://{host}/{context['repository']}")
        elif kind in ("user.message", "assistant.message"):
            self.turn = Turn(data.get("outputTokens"))
            yield from self.message(kind.split(".")[0], data.get("content"), line, at)
        elif kind == "tool.execution_start":
            tool, key = data["toolName"], data["toolCallId"]
            if tool.startswith(("read_", "write_")) and (
                shell := dig(data, "arguments", "shellId")
            ):
                self.polls[key] = str(shell)
            else:
                command = (
                    dig(data, "arguments", "command") if tool in ("bash", "powershell") else None
                )
                self.waiting[key] = PendingCall(
                    tool, command, line, at, arguments=data.get("arguments")
                )
                self.waiting[key].agent = data.get("parentToolCallId") or ""
                self.waiting[key].turn = self.turn
        elif kind == "tool.execution_complete":
            yield from self._result(data, line)

    def _result(self, data: Json, line: int) -> Iterator[Event]:
        key = self.polls.pop(data.get("toolCallId"), data.get("toolCallId"))
        if not (call := self.waiting.pop(key, None)):
            return
        text = text_of(dig(data, "result", "content") or dig(data, "error", "message"))
        if call.kind != "shell" or not data.get("success", True):
            yield self.finish(call, line, text, "ok" if data.get("success") else "refused")
            return
        found, output = cut(_EXIT, text)
        code = found[1] if found else dig(data, "shellExecution", "exitCode")
        running, so_far = cut(_RUNNING, text)
        if code is None and running:
            call.output = (call.output + long_output.restored(so_far))[-100_000:]
            self.waiting[running[1]] = call
        else:
            yield self.finish(call, line, long_output.restored(output), by_code(code))
