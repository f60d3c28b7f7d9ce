"""`Client`: all that memkb needs to know of a coding agent. Hooks import this."""

from __future__ import annotations

import os

from memkb.clients import long_output
from memkb.clients.moment import FAILURE_EVENT, Answer, Moment, usual_kind
from memkb.clients.payloads import decoded, first, is_elevated, reply_text, text_of
from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from memkb.clients.moment import Events, Kind
    from memkb.clients.stored import StoredSession
    from memkb.util.types import Json


HOOK_SECONDS = 10  # how long clients are set to wait for a hook
# The empty name is for a payload that holds a command and names no tool.
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command", "")


class Result:
    """How a call has ended. `code` is its exit code, or None if the payload cannot tell."""

    def __init__(self, output: str, code: int | None) -> None:
        self.output = output
        self.code = code


class HookLines:
    """One hook's command line for each shell. `usual` is for settings that have room for one."""

    def __init__(self, posix: str, powershell: str, usual: str) -> None:
        self.posix = posix
        self.powershell = powershell
        self.usual = usual


class Client:
    """The defaults are what most clients do, so a subclass states only where its client differs.

    Every client fills in the first group of attributes. One whose payloads have a form of their own
    also overrides `read`, `result` and `reply`, and the two `made_up_` methods for `doctor`.
    """

    # Every client needs these.
    name = ""  # in `CLIENTS`, and on memkb's command line
    program = ""  # the command that starts it
    folder = ""  # its own, within the user's home
    project_folder = ""  # its own, within a project
    hooks_file = ""  # within either of those folders
    events: ClassVar[Events] = {}  # those that memkb listens to, each with what it means
    transcripts = ""  # a glob within `folder`

    # These describe its surroundings.
    variable = ""  # the environment variable that moves `folder`
    shell_variables: tuple[str, ...] = ()  # one of which it sets for the commands that it runs
    windows_shell = "bash"  # runs its commands on Windows, unless a tool's name says otherwise
    instructions: tuple[str, ...] = ()  # a project's files for it; `*` may span folders
    mcp_section = "mcpServers"  # the key of the servers in `mcp_file`

    # These describe how it runs hooks.
    silence = ""  # the reply that means no opinion
    hears_before_a_call = False  # its model reads advice on a call that is not denied
    sends_here_document = False  # it appends the payload to a hook's command line
    hook_may_get_here_document = False  # from itself, or from another client that runs its hooks
    trust_advice = ""  # what the user must do before it runs new hooks
    asks_to_trust_hooks = False  # also a user's own, after each change to them

    # These are for a client that can install this repository as a plugin.
    plugin_folder = ""  # of its manifest
    has_marketplace = False  # it lists plugins in that folder at the repository's root
    plugin_events: tuple[str, ...] = ()  # for other clients that load its hooks from the plugin
    plugin_list = ""  # the file in `folder` that names memkb once the plugin is installed

    # These are rarely needed.
    keeps_results = True  # in its transcripts; or else memkb's hooks record its calls
    export_switches: tuple[str, ...] = ()  # variables that keep an export from doing anything else
    is_headless = False  # it can answer one prompt with no tools, hooks or saved session

    # Where its files lie.

    def home(self) -> str:
        """Its folder for this user."""
        return os.environ.get(self.variable) or os.path.join(os.path.expanduser("~"), self.folder)

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        """Folders, each with a glob for the transcripts in it."""
        if not self.transcripts:
            return []
        return [(self.home(), self.transcripts)]

    def companions(self, transcript: str) -> list[str]:
        """The other files or folders that hold calls of a transcript's session."""
        sub_agents = os.path.join(os.path.splitext(transcript)[0], "subagents")
        if os.path.isdir(sub_agents):
            return [sub_agents]
        return []

    def memory_folder(self, root: str) -> str:
        """Where it keeps its own notes on the project at `root`, if it does."""
        return ""

    def session_folder(self) -> str:
        """The folder of its session, for an MCP server that it has started somewhere else."""
        return ""

    # Reading a hook's payload.

    def kind_of(self, event: str) -> Kind:
        """What one of its events means, in any letter case."""
        for name, kind in self.events.items():
            if name.lower() == event.lower():
                return kind
        return usual_kind(event)

    def read(self, payload: Json, event: str, via: str) -> Moment:
        """The moment of a payload. `event` is from the command line, for one that names none."""
        moment = Moment(self.name, str(first(payload, "hook_event_name", "event") or event), via)
        moment.kind = self.kind_of(moment.event)
        session = first(payload, "session_id", "sessionId", "conversation_id", "session")
        moment.session = text_of(session) or "unknown"
        # A sub-agent has heard nothing of what its parent was told, so it is a session of its own.
        if sub_agent := text_of(payload.get("agent_id")):
            moment.session += f"/{sub_agent}"
        moment.cwd = text_of(payload.get("cwd")) or os.getcwd()
        transcript = first(payload, "transcript_path", "transcriptPath", "transcript")
        moment.transcript = text_of(transcript)
        moment.prompt = text_of(payload.get("prompt"))
        if moment.kind == "start" and payload.get("source") == "compact":
            moment.kind = "compacted"
        if moment.kind in ("before", "after"):
            self._read_call(moment, payload)
            is_running = moment.kind == "after" and not self._read_result(moment, payload)
            if is_running or not (moment.command or moment.tool):
                moment.kind = ""
        moment.is_heard = self.can_hear(moment)
        return moment

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        """How a call has ended, by the tool's response. None if it runs on, or was interrupted."""
        response = decoded(response)
        if first(response, "backgroundTaskId") or first(response, "interrupted"):
            return None
        output = ""
        if path := first(response, "persistedOutputPath"):
            output = long_output.ends(path)
        return Result(output or reply_text(response), first(response, "exitCode") or 0)

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        """Is it certain that this client sent the payload?

        Another may ignore the reply that changes a call, or read it as a permission.
        """
        return True

    def can_hear(self, moment: Moment) -> bool:
        """Does text in the reply reach the model, other than as a denial?"""
        if moment.kind == "before":
            return self.hears_before_a_call
        return moment.kind in ("start", "prompt", "after", "compacted")

    def _read_call(self, moment: Moment, payload: Json) -> None:
        arguments = decoded(first(payload, "tool_input", "toolArgs"))
        tool = text_of(first(payload, "tool_name", "toolName"))
        if tool.lower() not in _SHELL_TOOLS:
            moment.tool = tool
            moment.arguments = _tool_arguments(arguments)
            return
        moment.command = text_of(first(arguments or payload, "command"))
        moment.shell = self._shell(tool)
        moment.is_elevated = is_elevated(arguments)
        # A command that `text_of` has cut must never run in place of the whole one.
        is_whole = first(arguments, "command") == moment.command
        if is_whole and self.is_surely_calling(payload, moment.via):
            moment.replaceable = arguments

    def _shell(self, tool: str) -> str:
        if tool.lower() == "powershell":
            return "powershell"
        users_shell = os.environ.get("SHELL", "")
        if paths.platform() != "windows":
            return users_shell
        if self.windows_shell == "powershell":
            return users_shell or "powershell"
        return self.windows_shell

    def _read_result(self, moment: Moment, payload: Json) -> bool:
        """Fill in how the call has ended. False if it has not."""
        if moment.event.lower() == FAILURE_EVENT:
            result = _reported_failure(payload)
        else:
            response = first(payload, "tool_response", "toolResult", "tool_result", "tool_output")
            result = self.result(moment, response, payload)
        if result is None:
            return False
        moment.output = result.output
        if result.code is not None:
            moment.failed = bool(result.code)
        return True

    # Replying.

    def reply(self, moment: Moment, answer: Answer) -> Json:
        """The object that the hook prints. Keys with empty values are left out of it."""
        said: Json = {}
        if answer.deny:
            said = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        else:
            if answer.arguments:
                said |= self.replacing(answer.arguments)
            if answer.text:
                said["additionalContext"] = answer.text
        if not (answer.text or answer.arguments):
            return {"systemMessage": answer.notice}
        return {
            "hookSpecificOutput": {"hookEventName": moment.event, **said},
            "systemMessage": answer.notice,
        }

    def replacing(self, arguments: Json) -> Json:
        """The keys that have a call run with other arguments. They grant no permission."""
        return {"updatedInput": arguments}

    # What `install` writes.

    def hook_arguments(self, event: str) -> str:
        """What follows `memkb-hook` on the command line."""
        return self.name

    def hook_entry(self, lines: HookLines) -> Json:
        """One event's entry under `hooks`. It has no matcher, so that every tool is seen."""
        return {"hooks": [{"type": "command", "command": lines.usual, "timeout": HOOK_SECONDS}]}

    def settings(self) -> Json:
        """What its hooks file needs beside the hooks."""
        return {}

    def mcp_file(self, home: str, project: str) -> str:
        """The file of its MCP servers. `home` is its folder, within the `project` if one is given."""
        return os.path.join(home, "mcp.json")

    def mcp_entry(self, server: str) -> Json:
        return {"command": server, "args": ["mcp"]}

    # The payloads with which `doctor` tries its hooks.

    def made_up_call(self, event: str, session: str, cwd: str, command: str) -> Json:
        """The payload of an event about a shell command."""
        return {
            "hook_event_name": event,
            "session_id": session,
            "cwd": cwd,
            "tool_name": "shell",
            "tool_input": {"command": command},
        }

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        """The event that follows a failed command, and the keys that it adds to `made_up_call`."""
        return "PostToolUseFailure", {"error": f"Exit code 1\n{error}"}

    # Only for a client that keeps its sessions in a database, and exports them.

    def database(self) -> str:
        return ""

    def stored_sessions(self) -> list[StoredSession]:
        return []

    def export_command(self, session: str) -> list[str]:
        """The command that prints a session's transcript."""
        raise NotImplementedError

    # Only for a client that `is_headless`.

    def headless_arguments(self, system: str) -> list[str]:
        """The arguments with which it answers the prompt on stdin, and does nothing else."""
        raise NotImplementedError

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        """The model's text, and what went wrong if the output says so."""
        return stdout, ""


def _tool_arguments(given: Any) -> Json:
    """A tool's arguments as an object, without empty ones, and with long texts cut."""
    if not isinstance(given, dict):
        given = {"input": given}
    return {name: text_of(value) or value for name, value in given.items() if value is not None}


def _reported_failure(payload: Json) -> Result | None:
    """The result in the event that some clients keep for failures."""
    if payload.get("is_interrupt"):
        return None
    text = text_of(first(payload, "error", "error_message"))
    if text.startswith("Exit code"):
        text = text.partition("\n")[2]
    return Result(long_output.restored(text), 1)
