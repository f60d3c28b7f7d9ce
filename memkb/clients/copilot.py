"""GitHub Copilot CLI."""

from __future__ import annotations

import os

from memkb.clients import long_output
from memkb.clients.protocol import (
    HOOK_SECONDS,
    Answer,
    Client,
    HookLines,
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
    shell_variables = ("COPILOT_CLI",)
    hooks_file = "hooks/memkb.json"
    instructions = (".github/copilot-instructions.md", ".github/instructions/*.md")
    plugin_list = "settings.json"
    trust_advice = "It runs a project's hooks only in a folder that you trust."

    def session_folder(self) -> str:
        if not (session := os.environ.get("COPILOT_AGENT_SESSION_ID")):
            return ""
        from memkb.env.paths import read_text
        from memkb.util.markdown import load_yaml

        path = os.path.join(self.home(), "session-state", session, "workspace.yaml")
        return text_of(first(load_yaml(read_text(path)), "cwd"))

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        text = text_of(first(response, "textResultForLlm", "text_result_for_llm"))
        if moment.tool:
            return text, 0
        code = code_after(text, "with exit code ")
        if code is None:
            return None
        output = text.rpartition("<")[0]
        moment.passing_file = long_output.split(output)[0]
        return long_output.restored(output), code

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        text = f"{error}\n<shellId: 0 completed with exit code 1>"
        return "postToolUse", {"toolResult": {"textResultForLlm": text}}

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        return {"additionalContext": answer.with_notice, "modifiedArgs": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        return f"{self.name} {event}"  # its payloads do not name their event

    def hook_entry(self, lines: HookLines) -> Json:
        return {
            "type": "command",
            "bash": lines.posix,
            "powershell": lines.powershell,
            "timeoutSec": HOOK_SECONDS,
        }

    def settings(self) -> Json:
        return {"version": 1}

    def mcp_file(self, home: str, project: str) -> str:
        return (
            os.path.join(project, ".mcp.json") if project else os.path.join(home, "mcp-config.json")
        )


CLIENT = Copilot()
