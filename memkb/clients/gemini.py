"""Gemini CLI."""

from __future__ import annotations

import os

from memkb.clients.payloads import code_after, first, reply_text
from memkb.clients.protocol import HOOK_SECONDS, Client, HookLines, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from memkb.clients.moment import Answer, Events, Moment
    from memkb.util.types import Json

_EXIT_LABEL = "\nExit Code: "


def _shell_result(text: str) -> Result:
    """The result in labelled lines, among which a success has no exit code."""
    output = text.partition("Output: ")[2]
    for label in (_EXIT_LABEL, "\nProcess Group PGID"):
        output = output.partition(label)[0]
    return Result(output, code_after(text, _EXIT_LABEL) or 0)


class Gemini(Client):
    name = "gemini"
    program = "gemini"
    project_folder = ".gemini"
    hooks_file = "settings.json"
    events: ClassVar[Events] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "AfterAgent": "stop",
    }
    transcripts = "tmp/*/chats/**/*.json*"

    variable = "GEMINI_CLI_HOME"
    shell_variables = ("GEMINI_CLI",)
    windows_shell = "powershell"
    instructions = ("GEMINI.md",)

    trust_advice = "It runs a project's hooks only in a folder that you trust."

    def home(self) -> str:
        # Its variable stands for the user's home, and not for its own folder.
        return os.path.join(super().home(), ".gemini")

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        text = reply_text(first(response, "llmContent"))
        if not moment.tool:
            return _shell_result(text)
        if error := first(response, "error"):
            return Result(f"{first(error, 'message') or ''}\n{text}", 1)
        return Result(text, 0)

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            return {"decision": "deny", "reason": answer.text}
        return super().reply(moment, answer)

    def replacing(self, arguments: Json) -> Json:
        return {"tool_input": arguments}

    def hook_entry(self, lines: HookLines) -> Json:
        entry = super().hook_entry(lines)
        entry["hooks"][0]["timeout"] = 1000 * HOOK_SECONDS  # it counts in milliseconds
        return entry

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(home, "settings.json")

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "AfterTool", {"tool_response": {"llmContent": f"Output: {error}{_EXIT_LABEL}1"}}


CLIENT = Gemini()
