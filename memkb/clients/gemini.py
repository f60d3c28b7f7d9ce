"""Gemini CLI."""

from __future__ import annotations

import os

from memkb.clients.protocol import (
    HOOK_SECONDS,
    Answer,
    Client,
    HookLines,
    Moment,
    Result,
    code_after,
    first,
    reply_text,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json


class Gemini(Client):
    name = program = "gemini"
    variable = "GEMINI_CLI_HOME"
    windows_shell = "powershell"
    project_folder = ".gemini"
    transcripts = "tmp/*/chats/**/*.json*"
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")
    shell_variables = ("GEMINI_CLI",)
    hooks_file = "settings.json"
    instructions = ("GEMINI.md",)
    trust_advice = "It runs a project's hooks only in a folder that you trust."

    def home(self) -> str:
        return os.path.join(super().home(), ".gemini")  # its variable stands for the user's home

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        text = reply_text(first(response, "llmContent"))
        if moment.tool:
            error = first(response, "error")
            return (f"{first(error, 'message') or ''}\n{text}", 1) if error else (text, 0)
        output = text.partition("Output: ")[2].partition("\nExit Code: ")[0]
        return output.partition("\nProcess Group PGID")[0], code_after(text, "\nExit Code: ") or 0

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "AfterTool", {"tool_response": {"llmContent": f"Output: {error}\nExit Code: 1"}}

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            return {"decision": "deny", "reason": answer.text}
        return super().reply(moment, answer)

    def replacing(self, arguments: Json) -> Json:
        return {"tool_input": arguments}

    def hook_entry(self, lines: HookLines) -> Json:
        entry = super().hook_entry(lines)
        entry["hooks"][0]["timeout"] = 1000 * HOOK_SECONDS
        return entry

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(home, "settings.json")


CLIENT = Gemini()
