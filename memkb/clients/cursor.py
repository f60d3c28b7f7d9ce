"""Cursor."""

from __future__ import annotations

from memkb.clients.protocol import HOOK_SECONDS, Answer, Client, Moment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json


class Cursor(Client):
    name = "cursor"
    program = "cursor-agent"
    windows_shell = "powershell"
    folder = project_folder = ".cursor"
    events = (
        "sessionStart",
        "beforeShellExecution",
        "preToolUse",
        "postToolUse",
        "postToolUseFailure",
        "preCompact",
        "stop",
    )
    hooks_file = "hooks.json"

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        """It translates the replies of hooks that were written for Claude Code."""
        return via == self.name

    def can_hear(self, moment: Moment) -> bool:
        return moment.kind == "start" or moment.event.lower() == "posttooluse"

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if moment.event.lower() not in ("beforeshellexecution", "pretooluse"):
            return {"additional_context": answer.with_notice}
        if answer.deny:  # its documentation names the first key, and its source reads the second
            return {"permission": "deny", "agent_message": answer.text, "user_message": answer.text}
        return {"permission": "" if moment.tool else "allow", "updated_input": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        return f"{self.name} {event}"

    def silence(self, event: str) -> str:
        return '{"permission": "allow"}' if event == "beforeShellExecution" else ""

    def hook_entry(self, posix: str, powershell: str, windows: bool) -> Json:
        return {"command": powershell if windows else posix, "timeout": HOOK_SECONDS}

    def settings(self) -> Json:
        return {"version": 1}


CLIENT = Cursor()
