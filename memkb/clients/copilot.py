"""GitHub Copilot CLI."""

from __future__ import annotations

import os

from memkb.clients.protocol import (
    HOOK_SECONDS,
    Answer,
    Client,
    Moment,
    Result,
    code_after,
    first,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json


class Copilot(Client):
    name = program = "copilot"
    variable = "COPILOT_HOME"
    folder = ".copilot"
    project_folder = ".github"
    transcripts = "session-state/**/*.jsonl"
    events = (
        "sessionStart",
        "userPromptSubmitted",
        "preToolUse",
        "postToolUse",
        "postToolUseFailure",
        "preCompact",
        "agentStop",
    )
    hooks_file = "hooks/memkb.json"

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        text = text_of(first(response, "textResultForLlm", "text_result_for_llm"))
        if moment.tool:
            return text, 0
        code = code_after(text, "with exit code ")
        return None if code is None else (text.rpartition("<")[0], code)

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        return {"additionalContext": answer.with_notice, "modifiedArgs": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        return f"{self.name} {event}"  # its payloads do not name their event

    def hook_entry(self, posix: str, powershell: str, windows: bool) -> Json:
        return {
            "type": "command",
            "bash": posix,
            "powershell": powershell,
            "timeoutSec": HOOK_SECONDS,
        }

    def settings(self) -> Json:
        return {"version": 1}

    def mcp_file(self, home: str, project: str) -> str:
        return (
            os.path.join(project, ".mcp.json") if project else os.path.join(home, "mcp-config.json")
        )


CLIENT = Copilot()
