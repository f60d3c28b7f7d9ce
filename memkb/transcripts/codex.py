"""Codex rollouts: function calls in three shell dialects, and `CommandExecution` items."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from memkb.clients.payloads import is_elevated
from memkb.env.gitconfig import without_credentials
from memkb.errors import FormatError
from memkb.shell.words import is_absolute, program_name
from memkb.transcripts.adapter import Adapter, PendingCall, by_code, dig, less_cached, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util import jsonio
from memkb.util.types import Json

_WRAPPED_ROWS = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_SHELL_TOOLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_POLL_TOOL = "write_stdin"  # it asks for more output of a command that still runs
_SHELL_ENDINGS = ("sh", "powershell", "cmd")
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_PATCH_COMMAND = re.compile(r"apply_?patch\b")

# A result opens with the client's own words, and what comes later is the command's.
_HEADER = re.compile(
    r"(?:Exit code: |Process exited with code )(?P<code>-?\d+)"
    r"|Process running with session ID (?P<process>\d+)"
)
_HEADER_CHARS = 600
_SANDBOX = re.compile(r"failed in sandbox.{0,200}?exit code: (?P<code>-?\d+), stdout: ")
_TIMEOUT_WITHIN = 200

# The client tells the model of its surroundings in messages that pass for the user's.
_PREAMBLES = ("<", "# AGENTS.md")
_CWD = re.compile(r"<cwd>(.+?)</cwd>|Current working directory: (.+)")
_CWD_WITHIN = 400
_SHELL = re.compile(r"<shell>(.+?)</shell>")
_SHELL_WITHIN = 1000


class _Result(NamedTuple):
    output: str
    status: Status
    process: str | None = None  # its id, if it still runs


def _command_text(command: Any) -> str | None:
    """`X` for `bash -lc X`, and the quoted words for a plain argv."""
    if isinstance(command, str):
        return command
    if not isinstance(command, list):
        return None
    words = [str(word) for word in command]
    match words:
        case [program, *_, flag, script] if flag.lower() in _SCRIPT_FLAGS:
            if program_name(program).lower().endswith(_SHELL_ENDINGS):
                return script
    return shlex.join(words)


def _tool_name(item: Json) -> str:
    """A tool's name as hooks see it, in which an MCP tool has its server's before its own."""
    name = str(item.get("name", "local_shell"))
    server = str(item.get("namespace"))
    if server.startswith("mcp__"):
        return f"{server.rstrip('_')}__{name}"
    return name


def _arguments(item: Json, tool: str) -> Any:
    if "arguments" not in item:
        return item.get("action") or {}
    if tool in _SHELL_TOOLS or tool == _POLL_TOOL:
        return jsonio.loads(item["arguments"])
    # A model may send another tool broken JSON, and that is a failure like any other.
    try:
        arguments = jsonio.loads(item["arguments"])
    except FormatError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def _read_result(text: str) -> _Result:
    if text.startswith('{"output"'):
        try:
            result = jsonio.loads(text)
        except FormatError:
            return _Result(text, "unknown")
        return _Result(result["output"], by_code(dig(result, "metadata", "exit_code")))
    head, _, output = text.partition("Output:\n")
    if len(head) < _HEADER_CHARS and (header := _HEADER.search(head)):
        return _Result(output, by_code(header["code"]), header["process"])
    if sandbox := _SANDBOX.match(text):
        output = text[sandbox.end() :].replace(", stderr: ", "\n", 1)
        return _Result(output, by_code(sandbox["code"]))
    if "timed out" in text[:_TIMEOUT_WITHIN]:
        return _Result(text, "timeout")
    return _Result(text, "refused")


class CodexAdapter(Adapter):
    client = "codex"

    def __init__(self) -> None:
        super().__init__()
        self.polls: dict[object, str] = {}  # the process that each poll asks about
        self.cwd = ""  # of the current turn
        self.turn = Turn()  # the one that is not counted yet
        self.total_usage = None  # at the last count

    @staticmethod
    def knows(record: Json) -> bool:
        if record.get("type") in _WRAPPED_ROWS:
            return isinstance(record.get("payload"), dict)
        # Early rollouts hold their items bare.
        return "record_type" in record or {"call_id", "type"} <= record.keys()

    def row(self, row: Json, line: int) -> Iterator[Event]:
        item = row.get("payload", row)
        kind = item.get("type") or row.get("type")
        at = row.get("timestamp")
        if kind in _CALLS:
            self._start(item, line, at)
        elif kind in _RESULTS:
            yield from self._result(item, line)
        elif kind == "item_completed" and dig(item, "item", "type") == "CommandExecution":
            yield self._execution(item["item"], line, at)
        elif kind == "message":
            yield from self._message(item, line, at)
        elif kind == "token_count":
            self._count(item.get("info"))
        elif kind == "turn_context":
            self.cwd = item.get("cwd") or ""
        elif kind == "session_meta" or (kind is None and "id" in item):
            remote = without_credentials(text_of(dig(item, "git", "repository_url")))
            self.describe(id=item.get("id"), cwd=item.get("cwd"), remote=remote, started=at)

    def _message(self, item: Json, line: int, at: object) -> Iterator[Event]:
        text = text_of(item.get("content"))
        if cwd := _CWD.search(text[:_CWD_WITHIN]):
            self.describe(cwd=cwd[1] or cwd[2])
            if shell := _SHELL.search(text[:_SHELL_WITHIN]):
                self.describe(shell=shell[1])
        elif not text.startswith(_PREAMBLES):
            yield from self.message(item.get("role"), text, line, at)

    def _count(self, info: Any) -> None:
        """Give the current turn its tokens, and begin the next."""
        total = dig(info, "total_token_usage")
        last = dig(info, "last_token_usage")
        # The same count is recorded again whenever the rate limits are.
        is_repeated = total is not None and total == self.total_usage
        if not last or is_repeated:
            return
        cached = less_cached(last.get("cached_input_tokens"))
        self.turn.count(last.get("input_tokens"), cached, last.get("output_tokens"))
        self.turn = Turn()
        self.total_usage = total

    def _start(self, item: Json, line: int, at: object) -> None:
        tool = _tool_name(item)
        arguments = _arguments(item, tool)
        if tool == _POLL_TOOL:
            self.polls[item["call_id"]] = str(arguments.get("session_id"))
            return
        given = arguments.get("command", arguments.get("cmd"))
        command = _command_text(given) if tool in _SHELL_TOOLS else None
        # A model may send its edits to the shell tool.
        if tool == "apply_patch" or _PATCH_COMMAND.match(command or ""):
            tool = "apply_patch"
            arguments = arguments | {
                "input": command or item.get("input") or arguments.get("input")
            }
            command = None
        call = PendingCall(tool, command, line, at, self._folder(arguments), arguments)
        was_unwrapped = isinstance(given, list) and given and command == given[-1] != given[0]
        if was_unwrapped:
            call.shell = str(given[0])
        elif command:
            call.shell = text_of(arguments.get("shell"))
        call.elevated = is_elevated(arguments)
        call.turn = self.turn
        self.waiting[item["call_id"]] = call

    def _folder(self, arguments: Json) -> str:
        folder: str = arguments.get("workdir") or "."
        if is_absolute(folder):
            return folder
        if cwd := self.cwd or self.session.cwd:
            return posixpath.normpath(posixpath.join(cwd, folder))
        return ""

    def _result(self, item: Json, line: int) -> Iterator[Event]:
        # A command that runs on waits under its process's id, where the result of a poll finds it.
        call_id = item.get("call_id")
        call = self.waiting.pop(self.polls.pop(call_id, call_id), None)
        if not call:
            return
        result = _read_result(text_of(item.get("output")))
        if result.process:
            call.gather(result.output)
            self.waiting[result.process] = call
        elif call.kind == "shell" or result.status in ("ok", "failed"):
            yield self.finish(call, line, result.output, result.status)
        else:
            # Codex records no status for other tools, only how long they took.
            output = result.output.rpartition("seconds\nOutput:\n")[2]
            yield self.finish(call, line, output, "unknown")

    def _execution(self, item: Json, line: int, at: object) -> Event:
        """The event of an item that holds all of the output, and so ends its function call."""
        call = self.waiting.pop(item.get("id"), None)
        if not call:
            call = self.waiting.pop(item.get("process_id"), None)
        if not call:
            cwd = unquote(item.get("cwd") or "").removeprefix("file://")
            call = PendingCall("shell", _command_text(item["command"]), line, at, cwd)
        call.output = ""
        status = by_code(item.get("exit_code"))
        if item.get("status") == "declined":
            status = "refused"
        return self.finish(call, line, text_of(item.get("aggregated_output")), status)


ADAPTER = CodexAdapter
