"""Cursor."""

from __future__ import annotations

import os

from memkb.clients.protocol import (
    HOOK_SECONDS,
    Answer,
    Client,
    HookLines,
    Moment,
    Result,
    decoded,
    first,
    text_of,
)
from memkb.env import paths, recorded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json

_CUT_SHORT = {"timeout": "timeout", "permission_denied": "refused"}
_STATUS_LINE = "Command failed with exit code"
_FURTHER_FOLDER = "+"


def _folder(root: object) -> str:
    """On Windows it writes `/c:/shop`."""
    path = text_of(root)
    return path[1:] if path[:1] == "/" and path[2:3] == ":" else path


class Cursor(Client):
    name = "cursor"
    program = "cursor-agent"
    windows_shell = "powershell"
    folder = project_folder = ".cursor"
    transcripts = "projects/*/agent-transcripts/*/*.jsonl"
    keeps_results = False
    events = (
        "sessionStart",
        "beforeSubmitPrompt",
        "beforeShellExecution",
        "preToolUse",
        "postToolUse",
        "postToolUseFailure",
        "preCompact",
        "stop",
    )
    shell_variables = ("CURSOR_AGENT",)
    hooks_file = "hooks.json"
    instructions = (".cursorrules", ".cursor/rules/*.md", ".cursor/rules/*.mdc")
    plugin_folder = ".cursor-plugin"
    has_marketplace = True
    plugin_list = "plugins/local/memkb/.cursor-plugin/plugin.json"
    trust_advice = "It runs a project's hooks only in a workspace that you trust."
    silence = "{}"  # `allow` could be taken for a permission, and no reply is logged as a failure
    sends_here_document = hook_may_get_here_document = True

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        return [(recorded.folder(), "*.jsonl")]

    def read(self, payload: Json, event: str, via: str) -> Moment:
        """A user's hooks run in its own folder, and a call's `cwd` may be empty or relative."""
        moment = super().read(payload, event, via)
        roots = [_folder(root) for root in payload.get("workspace_roots") or [moment.cwd]]
        moment.cwd = os.path.normpath(os.path.join(roots[0], _folder(payload.get("cwd"))))
        holding = (root for root in roots if (moment.cwd + os.sep).startswith(root + os.sep))
        moment.root = next(holding, roots[0])
        if moment.root != roots[0]:
            # A transcript belongs to one project, and each folder of a workspace may be another.
            moment.record_suffix = _FURTHER_FOLDER + paths.file_name(moment.root)
        moment.transcript = recorded.calls_file(moment.session)
        moment.call_id = text_of(payload.get("tool_use_id"))
        moment.cut_short = _CUT_SHORT.get(text_of(payload.get("failure_type")), "")
        if moment.output.startswith(_STATUS_LINE):
            moment.output = moment.output.partition("\n")[2]
        return moment

    def companions(self, transcript: str) -> list[str]:
        import glob

        stem = os.path.splitext(transcript)[0]
        return sorted(glob.glob(f"{glob.escape(stem)}{_FURTHER_FOLDER}*.jsonl"))

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        if moment.command and first(decoded(response), "shell_id") is not None:
            return None  # it runs on in the background
        return super().result(moment, response, payload)

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "postToolUseFailure", {"error_message": error, "failure_type": "error"}

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        """It translates the replies of hooks that were written for Claude Code."""
        return via == self.name

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:  # its documentation names the first key, and its source reads the second
            return {"permission": "deny", "agent_message": answer.text, "user_message": answer.text}
        return {"additional_context": answer.with_notice, "updated_input": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        return f"{self.name} {event}"

    def hook_entry(self, lines: HookLines) -> Json:
        return {"command": lines.usual, "timeout": HOOK_SECONDS}

    def mcp_entry(self, server: str) -> Json:
        """It starts a user's or a plugin's server in the home folder."""
        return {"command": server, "args": ["mcp", "--folder", "${workspaceFolder}"]}

    def settings(self) -> Json:
        return {"version": 1}


CLIENT = Cursor()
