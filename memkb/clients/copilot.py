"""GitHub Copilot CLI."""

from __future__ import annotations

import os

from memkb.clients import long_output
from memkb.clients.payloads import code_after, first, text_of
from memkb.clients.protocol import HOOK_SECONDS, Client, HookLines, Result
from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from memkb.clients.moment import Answer, Events, Moment
    from memkb.util.types import Json


class Copilot(Client):
    name = "copilot"
    program = "copilot"
    folder = ".copilot"
    project_folder = ".github"
    hooks_file = "hooks/memkb.json"
    events: ClassVar[Events] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "preCompact": "compacting",
        "agentStop": "stop",
    }
    transcripts = "session-state/**/*.jsonl"

    variable = "COPILOT_HOME"
    shell_variables = ("COPILOT_CLI",)
    instructions = (".github/copilot-instructions.md", ".github/instructions/*.md")

    trust_advice = "It runs a project's hooks only in a folder that you trust."

    plugin_list = "settings.json"

    def session_folder(self) -> str:
        session = os.environ.get("COPILOT_AGENT_SESSION_ID")
        if not session:
            return ""
        from memkb.util.markdown import load_yaml

        path = os.path.join(self.home(), "session-state", session, "workspace.yaml")
        return text_of(first(load_yaml(paths.read_text(path)), "cwd"))

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        text = text_of(first(response, "textResultForLlm", "text_result_for_llm"))
        if moment.tool:
            return Result(text, 0)
        # A command that has ended is followed by `<shellId: 0 completed with exit code 1>`.
        code = code_after(text, "with exit code ")
        if code is None:
            return None
        output = text.rpartition("<")[0]
        moment.passing_file, _ = long_output.split(output)
        return Result(long_output.restored(output), code)

    def reply(self, moment: Moment, answer: Answer) -> Json:
        if answer.deny:
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        return {"additionalContext": answer.with_notice, "modifiedArgs": answer.arguments}

    def hook_arguments(self, event: str) -> str:
        # Its payloads do not name their event.
        return f"{self.name} {event}"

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
        if project:
            return os.path.join(project, ".mcp.json")
        return os.path.join(home, "mcp-config.json")

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        text = f"{error}\n<shellId: 0 completed with exit code 1>"
        return "postToolUse", {"toolResult": {"textResultForLlm": text}}


CLIENT = Copilot()
