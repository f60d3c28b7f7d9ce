"""Codex rollouts: function calls in three shell dialects, and `CommandExecution` items."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from memkb.clients.protocol import is_elevated
from memkb.errors import FormatError
from memkb.shell.words import is_absolute, program_name
from memkb.transcripts.adapter import Adapter, PendingCall, by_code, cached, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util import jsonio
from memkb.util.types import Json

_SHELL_TOOLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_HEADER = re.compile(
    r"(?:Exit code: |Process exited with code )(-?\d+)|Process running with session ID (\d+)"
)
_SANDBOX = re.compile(r"failed in sandbox.{0,200}?exit code: (-?\d+), stdout: ")


def command_text(command: Any) -> str | None:
    """`X` for `bash -lc X`; the quoted words for a plain argv."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else None
    words = [str(word) for word in command]
    shell = len(words) > 2 and program_name(words[0]).lower().endswith(("sh", "powershell", "cmd"))
    if shell and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    return shlex.join(words)


def _tool_name(item: Json) -> str:
    """As hooks see it: an MCP tool has its server's name before its own."""
    name, server = item.get("name", "local_shell"), str(item.get("namespace"))
    return f"{server.rstrip('_')}__{name}" if server.startswith("mcp__") else str(name)


def _arguments(text: str, is_shell: bool) -> Json:
    """A model may send another tool broken JSON, and that is a failure like any other."""
    try:
        arguments = jsonio.loads(text)
    except FormatError:
        if is_shell:
            raise
        return {}
    return arguments if is_shell or isinstance(arguments, dict) else {}


def _read_result(text: str) -> tuple[str, Status, str | None]:
    """Output, status, and the id of the process if it still runs."""
    if text.startswith('{"output"'):
        try:
            result = jsonio.loads(text)
        except FormatError:
            return text, "unknown", None
        return result["output"], by_code(dig(result, "metadata", "exit_code")), None
    head, found, output = text.partition("Output:\n")
    if len(head) < 600 and (header := _HEADER.search(head)):
        return output if found else "", by_code(header[1]), header[2]
    if sandbox := _SANDBOX.match(text):
        return text[sandbox.end() :].replace(", stderr: ", "\n", 1), by_code(sandbox[1]), None
    return text, "timeout" if "timed out" in text[:200] else "refused", None


class CodexAdapter(Adapter):
    client = "codex"

    def __init__(self) -> None:
        super().__init__()
        self.polls: dict[object, object] = {}  # the process that each `write_stdin` call asks about
        self.cwd = ""
        self.turn, self.total = Turn(), None  # the turn that is not counted yet; the last sum

    @staticmethod
    def knows(record: Json) -> bool:
        if record.get("type") in ("session_meta", "response_item", "event_msg", "turn_context"):
            return isinstance(record.get("payload"), dict)
        return "record_type" in record or {"call_id", "type"} <= record.keys()

    def row(self, row: Json, line: int) -> Iterator[Event]:
        item, at = row.get("payload", row), row.get("timestamp")
        kind = item.get("type") or row.get("type")
        if kind == "session_meta" or (kind is None and "id" in item):
            remote = dig(item, "git", "repository_url")
            self.describe(id=item.get("id"), cwd=item.get("cwd"), remote=remote, started=at)
        elif kind == "turn_context":
            self.cwd = item.get("cwd") or ""
        elif kind == "token_count":
            self._count(item.get("info"))
        elif kind == "message":
            text = text_of(item.get("content"))
            if found := re.search(r"<cwd>(.+?)</cwd>|Current working directory: (.+)", text[:400]):
                shell = re.search(r"<shell>(.+?)</shell>", text[:1000])
                self.describe(cwd=found[1] or found[2], shell=shell and shell[1])
            elif not text.startswith(("<", "# AGENTS.md")):  # the client's own preambles
                yield from self.message(item.get("role"), text, line, at)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._start(item, line, at)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from self._result(item, line)
        elif kind == "item_completed" and dig(item, "item", "type") == "CommandExecution":
            yield self._execution(item["item"], line, at)

    def _count(self, info: Any) -> None:
        """The same count is recorded again whenever the rate limits are."""
        total, last = dig(info, "total_token_usage"), dig(info, "last_token_usage")
        if last and (total is None or total != self.total):
            read = last.get("input_tokens"), cached(last.get("cached_input_tokens"))
            self.turn.count(*read, last.get("output_tokens"))
            self.turn, self.total = Turn(), total

    def _start(self, item: Json, line: int, at: object) -> None:
        name, arguments = _tool_name(item), item.get("action") or {}
        if "arguments" in item:
            arguments = _arguments(item["arguments"], name in (*_SHELL_TOOLS, "write_stdin"))
        if name == "write_stdin":
            self.polls[item["call_id"]] = str(arguments.get("session_id"))
            return
        given = arguments.get("command", arguments.get("cmd"))
        command = command_text(given) if name in _SHELL_TOOLS else None
        if name == "apply_patch" or (command and re.match(r"apply_?patch\b", command)):
            patch = command or item.get("input") or arguments.get("input")
            name, command, arguments = "apply_patch", None, arguments | {"input": patch}
        folder, home = arguments.get("workdir") or ".", self.cwd or self.session.cwd
        if not is_absolute(folder):
            folder = posixpath.normpath(posixpath.join(home, folder)) if home else ""
        call = self.waiting[item["call_id"]] = PendingCall(
            name, command, line, at, folder, arguments
        )
        if isinstance(given, list) and given and command == given[-1] != given[0]:
            call.shell = str(given[0])
        elif command:
            call.shell = text_of(arguments.get("shell"))
        call.elevated, call.turn = is_elevated(arguments), self.turn

    def _result(self, item: Json, line: int) -> Iterator[Event]:
        key = self.polls.pop(item.get("call_id"), item.get("call_id"))
        if call := self.waiting.pop(key, None):
            output, status, process = _read_result(text_of(item.get("output")))
            if process:
                call.output = (call.output + output)[-100_000:]
                self.waiting[process] = call
            elif call.kind == "shell" or status in ("ok", "failed"):
                yield self.finish(call, line, output, status)
            else:  # Codex records no status for other tools
                yield self.finish(call, line, output.rpartition("seconds\nOutput:\n")[2], "unknown")

    def _execution(self, item: Json, line: int, at: object) -> Event:
        """It holds all of the output, so it replaces the function call that it belongs to."""
        call = self.waiting.pop(item.get("id"), None) or self.waiting.pop(
            item.get("process_id"), None
        )
        cwd = unquote(item.get("cwd") or "").removeprefix("file://")
        call = call or PendingCall("shell", command_text(item["command"]), line, at, cwd)
        call.output = ""
        status = "refused" if item.get("status") == "declined" else by_code(item.get("exit_code"))
        return self.finish(call, line, text_of(item.get("aggregated_output")), status)
