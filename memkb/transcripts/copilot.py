"""Copilot CLI: `tool.execution_start` joined to `tool.execution_complete`."""

import re
from collections.abc import Iterator

from memkb.clients import long_output
from memkb.transcripts.adapter import Adapter, PendingCall, by_code, cut, dig, text_of
from memkb.transcripts.events import Event, Turn
from memkb.util.types import Json

_SHELL_TOOLS = ("bash", "powershell")
_POLL_PREFIXES = ("read_", "write_")  # of the tools that ask a running shell for more output
_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_EXIT_NOTE = re.compile(r"<(?:exited|[^<>\n]{0,60} completed) with exit code (?P<code>-?\d+)>")
_RUNNING_NOTE = re.compile(r"<[^<>\n]{0,60}(?:shellId|sessionId): (?P<shell>[\w-]+)[^<>]*>")


class CopilotAdapter(Adapter):
    client = "copilot"

    def __init__(self) -> None:
        super().__init__()
        self.polls: dict[object, str] = {}  # the shell that each poll asks about
        self.turn = Turn()

    @staticmethod
    def knows(record: Json) -> bool:
        kind = str(record.get("type"))
        return kind.startswith(("session.", "tool.execution_", "user.")) and "data" in record

    def row(self, row: Json, line: int) -> Iterator[Event]:
        kind = str(row.get("type"))
        data = row.get("data") or {}
        at = row.get("timestamp")
        if kind == "session.start":
            self._describe_session(data, at)
        elif kind in _ROLES:
            self.turn = Turn(data.get("outputTokens"))
            yield from self.message(_ROLES[kind], data.get("content"), line, at)
        elif kind == "tool.execution_start":
            self._start(data, line, at)
        elif kind == "tool.execution_complete":
            yield from self._result(data, line)

    def _describe_session(self, data: Json, at: object) -> None:
        context = data.get("context") or {}
        self.describe(id=data.get("sessionId"), cwd=context.get("cwd"), started=at)
        if context.get("repository") and context.get("hostType") == "github":
            host = context.get("repositoryHost", "github.com")
            self.describe(remote=f"https://{host}/{context['repository']}")

    def _start(self, data: Json, line: int, at: object) -> None:
        tool = data["toolName"]
        arguments = data.get("arguments")
        if tool.startswith(_POLL_PREFIXES) and dig(arguments, "shellId"):
            self.polls[data["toolCallId"]] = str(dig(arguments, "shellId"))
            return
        command = None
        if tool in _SHELL_TOOLS:
            command = dig(arguments, "command")
        call = PendingCall(tool, command, line, at, arguments=arguments)
        call.agent = data.get("parentToolCallId") or ""
        call.turn = self.turn
        self.waiting[data["toolCallId"]] = call

    def _result(self, data: Json, line: int) -> Iterator[Event]:
        # A command that runs on waits under its shell's id, where the result of a poll finds it.
        call_id = data.get("toolCallId")
        call = self.waiting.pop(self.polls.pop(call_id, call_id), None)
        if not call:
            return
        text = text_of(dig(data, "result", "content") or dig(data, "error", "message"))
        # `success` says that the tool ran, whatever its command's exit code was.
        if call.kind != "shell" or not data.get("success", True):
            yield self.finish(call, line, text, "ok" if data.get("success") else "refused")
            return
        exit_note, output = cut(_EXIT_NOTE, text)
        code = exit_note["code"] if exit_note else dig(data, "shellExecution", "exitCode")
        running_note, so_far = cut(_RUNNING_NOTE, text)
        if code is None and running_note:
            call.gather(long_output.restored(so_far))
            self.waiting[running_note["shell"]] = call
        else:
            yield self.finish(call, line, long_output.restored(output), by_code(code))


ADAPTER = CopilotAdapter
