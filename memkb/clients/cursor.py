"""Cursor. Its transcripts hold no results, so memkb's hooks record its calls."""

from __future__ import annotations

import os

from memkb.clients.payloads import decoded, first, text_of
from memkb.clients.protocol import HOOK_SECONDS, Client, HookLines, Result
from memkb.env import paths, recorded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from memkb.clients.moment import Answer, Events, Moment
    from memkb.util.types import Json

_CUT_SHORT = {"timeout": "timeout", "permission_denied": "refused"}  # by `failure_type`
_STATUS_LINE = "Command failed with exit code"
_FURTHER_FOLDER = "+"  # in the name of a record, between the session and the folder


def _folder(given: object) -> str:
    """A folder as the system spells it. On Windows, Cursor writes `/c:/shop`."""
    path = text_of(given)
    if path.startswith("/") and path[2:3] == ":":
        return path[1:]
    return path


def _root_holding(cwd: str, roots: list[str]) -> str:
    """The folder of a workspace in which a call runs, or else the first."""
    for root in roots:
        if (cwd + os.sep).startswith(root + os.sep):
            return root
    return roots[0]


class Cursor(Client):
    name = "cursor"
    program = "cursor-agent"
    folder = ".cursor"
    project_folder = ".cursor"
    hooks_file = "hooks.json"
    events: ClassVar[Events] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "beforeShellExecution": "before",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "preCompact": "compacting",
        "stop": "stop",
    }
    transcripts = "projects/*/agent-transcripts/*/*.jsonl"

    shell_variables = ("CURSOR_AGENT",)
    windows_shell = "powershell"
    instructions = (".cursorrules", ".cursor/rules/*.md", ".cursor/rules/*.mdc")

    # `allow` could be taken for a permission, and no reply at all is logged as a failure.
    silence = "{}"
    sends_here_document = True
    hook_may_get_here_document = True
    trust_advice = "It runs a project's hooks only in a workspace that you trust."

    plugin_folder = ".cursor-plugin"
    has_marketplace = True
    plugin_list = "plugins/local/memkb/.cursor-plugin/plugin.json"

    keeps_results = False

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        return [(recorded.folder(), "*.jsonl")]

    def companions(self, transcript: str) -> list[str]:
        import glob

        stem = os.path.splitext(transcript)[0]
        return sorted(glob.glob(f"{glob.escape(stem)}{_FURTHER_FOLDER}*.jsonl"))

    def read(self, payload: Json, event: str, via: str) -> Moment:
        moment = super().read(payload, event, via)
        # A user's hooks run in Cursor's own folder, and a call's `cwd` may be empty or relative.
        roots = [_folder(root) for root in payload.get("workspace_roots") or [moment.cwd]]
        moment.cwd = os.path.normpath(os.path.join(roots[0], _folder(payload.get("cwd"))))
        moment.root = _root_holding(moment.cwd, roots)
        if moment.root != roots[0]:
            # A transcript belongs to one project, and each folder of a workspace may be another.
            moment.record_suffix = _FURTHER_FOLDER + paths.file_name(moment.root)
        moment.transcript = recorded.calls_file(moment.session)
        moment.call_id = text_of(payload.get("tool_use_id"))
        moment.cut_short = _CUT_SHORT.get(text_of(payload.get("failure_type")), "")
        if moment.output.startswith(_STATUS_LINE):
            moment.output = moment.output.partition("\n")[2]
        return moment

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        runs_in_background = first(decoded(response), "shell_id") is not None
        if moment.command and runs_in_background:
            return None
        return super().result(moment, response, payload)

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        # It translates the replies of hooks that were written for another client.
        return via == self.name

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            # Its documentation names `agent_message`, and its source reads `user_message`.
            return {"permission": "deny", "agent_message": answer.text, "user_message": answer.text}
        return {"additional_context": answer.with_notice, "updated_input": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        return f"{self.name} {event}"

    def hook_entry(self, lines: HookLines) -> Json:
        return {"command": lines.usual, "timeout": HOOK_SECONDS}

    def settings(self) -> Json:
        return {"version": 1}

    def mcp_entry(self, server: str) -> Json:
        # It starts a user's or a plugin's server in the home folder.
        return {"command": server, "args": ["mcp", "--folder", "${workspaceFolder}"]}

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "postToolUseFailure", {"error_message": error, "failure_type": "error"}


CLIENT = Cursor()
