"""What memkb needs to know of a client. The defaults are what most clients do. Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.clients import long_output
from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json

_MOMENTS = {
    "start": "sessionstart",
    "prompt": "userpromptsubmit userpromptsubmitted beforeagent beforesubmitprompt",
    "before": "pretooluse beforetool beforeshellexecution",
    "after": "posttooluse posttoolusefailure aftertool failed",
    "compacting": "precompact",  # takes no reply; the next moment that does speaks for it
    "compacted": "",
    "stop": "agentstop afteragent",
}
_SHELL_TOOLS = ("bash", "powershell", "shell", "run_shell_command", "")
_ENDS = 20_000  # of a longer text, the head and the tail are used
HOOK_SECONDS = 10
Result = tuple[str, int | None] | None  # output and exit code; None if the call has not ended
StoredSession = tuple[str, str, float]  # its id, its folder, and when it last changed


def is_elevated(arguments: object) -> bool:
    """Do a shell call's arguments ask to run it outside the client's sandbox?"""
    if not isinstance(arguments, dict):
        return False
    is_flagged = arguments.get("dangerouslyDisableSandbox") or arguments.get(
        "with_escalated_permissions"
    )
    return bool(is_flagged) or arguments.get("sandbox_permissions") == "require_escalated"


class Moment:
    """A hook's payload, the same for every client. A shell call has a `command` and no `tool`."""

    def __init__(self, client: str, event: str, via: str) -> None:
        self.client, self.event, self.via = client, event, via
        name = event.lower()
        self.kind = next(
            (kind for kind, names in _MOMENTS.items() if name in (kind, *names.split())), ""
        )
        self.session = self.cwd = self.transcript = self.prompt = ""
        self.root = ""  # the folder that the client was opened in, if the payload tells
        self.record_suffix = ""  # sets apart the recorded calls of a session's further folders
        self.call_id = ""
        self.cut_short = ""  # "timeout" or "refused", for a call that gave no verdict of its own
        self.passing_file = ""  # holds a long output, and is deleted when the session ends
        self.command = self.shell = self.tool = self.output = ""
        self.arguments: Json = {}
        self.replaceable: Json = {}  # a shell call's arguments, if the reply can surely change them
        self.failed: bool | None = None  # None if the payload cannot tell
        self.is_elevated = False  # the call asks to run outside the sandbox
        self.is_heard = False  # text in the reply reaches the model, other than as a denial


class HookLines:
    """One hook's command line for each shell. `usual` is for settings that have room for one."""

    def __init__(self, posix: str, powershell: str, usual: str) -> None:
        self.posix, self.powershell, self.usual = posix, powershell, usual


class Answer:
    def __init__(self, text: str = "", deny: bool = False, notice: str = "") -> None:
        self.text, self.deny = text, deny
        self.notice = notice  # for the user, not the agent
        self.arguments: Json = {}  # all of them, to run the call with in place of its own

    @property
    def with_notice(self) -> str:
        """For a client that cannot show the user anything, so that the agent must pass it on."""
        from memkb.lesson import marker

        relayed = self.notice and marker.wrap(f"Tell the user: {self.notice}")
        return "\n".join(filter(None, [self.text, relayed]))


def first(payload: Any, *names: str) -> Any:
    values = (payload.get(name) for name in names) if isinstance(payload, dict) else ()
    return next((value for value in values if value is not None), None)


def text_of(value: Any) -> str:
    text = value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"


def decoded(value: Any) -> Any:
    """Some clients send an object as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return value


def code_after(text: str, label: str) -> int | None:
    if label not in text[-400:]:
        return None
    digits = text.rpartition(label)[2].split(">")[0].split("\n")[0].strip()
    return int(digits) if digits.lstrip("-").isdecimal() else None


def reply_text(response: Any) -> str:
    """What a tool answered: a text, its streams, MCP content blocks, or an object."""
    blocks = first(response, "content") or response
    if isinstance(blocks, list):
        return text_of("\n".join(text_of(first(block, "text")) for block in blocks))
    if not isinstance(response, dict):
        return text_of(response)
    if streams := [name for name in ("output", "stdout", "stderr") if name in response]:
        return "\n".join(filter(None, (text_of(response[name]) for name in streams)))
    return text_of(json.dumps(response, ensure_ascii=False))


class Client:
    name = ""
    program = ""  # its command
    variable = ""  # moves its folder
    shell_variables: tuple[str, ...] = ()  # one of which it sets for the commands that it runs
    folder = ""  # in the user's home
    project_folder = ""
    transcripts = ""  # a glob within its folder
    keeps_results = True  # in its transcripts; or else memkb's hooks record its calls
    instructions: tuple[str, ...] = ()  # a project's files for it; `*` may span folders
    export_switches: tuple[str, ...] = ()  # variables that keep an export from doing anything else
    plugin_folder = ""  # of its manifest, in the plugin that this repository is
    has_marketplace = False  # it lists plugins in that folder at the repository's root
    plugin_events: tuple[str, ...] = ()  # for other clients that load its hooks from the plugin
    plugin_list = ""  # the file in its folder that names memkb once that is installed as a plugin
    trust_advice = ""  # what the user must do before it runs new hooks
    asks_to_trust_hooks = False  # also a user's own, after each change to them
    silence = ""  # the reply that means no opinion
    sends_here_document = False  # appends the payload to a hook's command line
    hook_may_get_here_document = False  # from itself, or from another client that runs its hooks
    events: tuple[str, ...] = ()  # those that memkb's hook is installed for
    hooks_file = ""
    script = ""  # the template of its extension, if it has no command hooks
    mcp_section = "mcpServers"
    windows_shell = "bash"  # runs its commands on Windows, unless a tool's name says otherwise
    hears_before_a_call = False
    is_headless = False  # can answer one prompt with no tools, hooks or saved session

    def home(self) -> str:
        return os.environ.get(self.variable) or os.path.join(os.path.expanduser("~"), self.folder)

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        """Folders, each with a glob for the transcripts in it."""
        return [(self.home(), self.transcripts)] if self.transcripts else []

    def companions(self, transcript: str) -> list[str]:
        """The other files or folders that hold calls of a transcript's session."""
        helpers = os.path.join(os.path.splitext(transcript)[0], "subagents")
        if os.path.isdir(helpers):
            return [helpers]
        return []

    def database(self) -> str:
        """The file of a client that keeps its sessions in a database, and exports them."""
        return ""

    def stored_sessions(self) -> list[StoredSession]:
        return []

    def export_command(self, session: str) -> list[str]:
        raise NotImplementedError

    def memory_folder(self, root: str) -> str:
        """Where it keeps its own notes on the project at `root`."""
        return ""

    def session_folder(self) -> str:
        """For an MCP server that it has started somewhere else: the folder of its session."""
        return ""

    def read(self, payload: Json, event: str, via: str) -> Moment:
        moment = Moment(self.name, str(first(payload, "hook_event_name", "event") or event), via)
        session = first(payload, "session_id", "sessionId", "conversation_id", "session")
        moment.session = text_of(session) or "unknown"
        if helper := text_of(payload.get("agent_id")):  # it has heard nothing of its parent's
            moment.session += f"/{helper}"
        moment.cwd = text_of(payload.get("cwd")) or os.getcwd()
        transcript = first(payload, "transcript_path", "transcriptPath", "transcript")
        moment.transcript = text_of(transcript)
        moment.prompt = text_of(payload.get("prompt"))
        if moment.kind == "start" and payload.get("source") == "compact":
            moment.kind = "compacted"
        if moment.kind in ("before", "after") and not self._read_call(moment, payload):
            moment.kind = ""
        moment.is_heard = self.can_hear(moment)
        return moment

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        """Another client may ignore the reply that changes a call, or read it as a permission."""
        return True

    def _shell(self, tool: str) -> str:
        if tool.lower() == "powershell":
            return "powershell"
        named = os.environ.get("SHELL", "")
        if paths.platform() != "windows":
            return named
        return named if named and self.windows_shell == "powershell" else self.windows_shell

    def _read_call(self, moment: Moment, payload: Json) -> bool:
        """False if there is no call to speak of."""
        arguments = decoded(first(payload, "tool_input", "toolArgs"))
        tool = text_of(first(payload, "tool_name", "toolName"))
        if tool.lower() in _SHELL_TOOLS:
            moment.command = text_of(first(arguments or payload, "command"))
            moment.shell = self._shell(tool)
            moment.is_elevated = is_elevated(arguments)
            is_whole = first(arguments, "command") == moment.command
            if is_whole and self.is_surely_calling(payload, moment.via):
                moment.replaceable = arguments
        else:
            given = arguments if isinstance(arguments, dict) else {"input": arguments}
            moment.tool = tool
            moment.arguments = {k: text_of(v) or v for k, v in given.items() if v is not None}
        if moment.kind == "after":
            if (result := self._result(moment, payload)) is None:
                return False
            moment.output, code = result
            moment.failed = None if code is None else bool(code)
        return bool(moment.command or moment.tool)

    def _result(self, moment: Moment, payload: Json) -> Result:
        if moment.event.lower() != "posttoolusefailure":
            response = first(payload, "tool_response", "toolResult", "tool_result", "tool_output")
            return self.result(moment, response, payload)
        if payload.get("is_interrupt"):
            return None
        text = text_of(first(payload, "error", "error_message"))
        if text.startswith("Exit code"):
            text = text.partition("\n")[2]
        return long_output.restored(text), 1

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        response = decoded(response)
        if first(response, "backgroundTaskId") or first(response, "interrupted"):
            return None
        whole = long_output.ends(path) if (path := first(response, "persistedOutputPath")) else ""
        return whole or reply_text(response), first(response, "exitCode") or 0

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        """The event that follows a failed command, and the keys that report it, for `doctor`."""
        return "PostToolUseFailure", {"error": f"Exit code 1\n{error}"}

    def can_hear(self, moment: Moment) -> bool:
        if moment.kind == "before":
            return self.hears_before_a_call
        return moment.kind in ("start", "prompt", "after", "compacted")

    def reply(self, moment: Moment, answer: Answer) -> Json:
        said: Json = {"additionalContext": answer.text}
        if answer.deny:
            said = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        elif answer.arguments:
            said = self.replacing(answer.arguments) | (said if answer.text else {})
        is_said = answer.text or answer.arguments
        return {
            "hookSpecificOutput": is_said and {"hookEventName": moment.event, **said},
            "systemMessage": answer.notice,
        }

    def replacing(self, arguments: Json) -> Json:
        """What has a call run with other arguments. It grants no permission."""
        return {"updatedInput": arguments}

    def hook_arguments(self, event: str) -> str:
        return self.name

    def hook_entry(self, lines: HookLines) -> Json:
        """One event's entry in its settings. It has no matcher, so that every tool is seen."""
        return {"hooks": [{"type": "command", "command": lines.usual, "timeout": HOOK_SECONDS}]}

    def settings(self) -> Json:
        """What its hooks file needs beside the hooks."""
        return {}

    def mcp_file(self, home: str, project: str) -> str:
        """`home` is its folder for the user, or within the `project` if one is given."""
        return os.path.join(home, "mcp.json")

    def mcp_entry(self, server: str) -> Json:
        return {"command": server, "args": ["mcp"]}

    def headless_arguments(self, system: str) -> list[str]:
        """The arguments with which it answers the prompt on stdin, and does nothing else."""
        raise NotImplementedError

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        """The model's text, and what went wrong if the output says so."""
        return stdout, ""


class ScriptedClient(Client):
    """A client with no command hooks. memkb's own extension speaks for it."""

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        return text_of(payload.get("output")), payload.get("exit")

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "after", {"output": error, "exit": 1}

    def reply(self, moment: Moment, answer: Answer) -> Json:
        return {
            "deny" if answer.deny else "context": answer.text,
            "command": answer.arguments.get("command"),
            "notice": answer.notice,
        }
