"""Codex."""

from __future__ import annotations

import json
import os

from memkb.clients.protocol import Client, HookLines, Moment, Result, decoded, first, reply_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.util.types import Json


_FEATURES = (
    "hooks plugins apps shell_tool unified_exec view_image multi_agent goals image_generation "
    "sleep_tool tool_suggest code_mode_host"
)


def _exit_code(transcript: str, call_id: str) -> int | None:
    """Its payload has no exit code, but the transcript has it by now."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 20)))
            lines = file.read().split(b"\n")
        line = next(
            each
            for each in reversed(lines)
            if b'"CommandExecution"' in each and call_id.encode() in each
        )
        return int(json.loads(line)["payload"]["item"]["exit_code"])
    except (OSError, StopIteration, ValueError, KeyError, TypeError):
        return None


class Codex(Client):
    name = program = "codex"
    variable = "CODEX_HOME"
    windows_shell = "powershell"
    folder = project_folder = ".codex"
    transcripts = "*sessions/**/rollout-*.jsonl*"
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    shell_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    hooks_file = "hooks.json"
    plugin_folder = ".codex-plugin"
    plugin_list = "config.toml"
    asks_to_trust_hooks = True
    trust_advice = (
        "Codex runs hooks only once you trust them: start it, and approve them when it asks."
    )
    mcp_section = "mcp_servers"
    hears_before_a_call = True
    is_headless = True

    def read(self, payload: Json, event: str, via: str) -> Moment:
        moment = super().read(payload, event, via)
        if moment.command.startswith(("apply_patch", "applypatch")):  # an edit, sent to the shell
            moment.tool, moment.arguments = "apply_patch", {"input": moment.command}
            moment.command = ""
        return moment

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        return "turn_id" in payload

    def replacing(self, arguments: Json) -> Json:
        """It takes them only with `allow`, past which its own rules still hold."""
        return super().replacing(arguments) | {"permissionDecision": "allow"}

    def result(self, moment: Moment, response: Any, payload: Json) -> Result:
        return reply_text(response), _exit_code(moment.transcript, str(payload.get("tool_use_id")))

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "PostToolUse", {"tool_response": error, "turn_id": "1"}

    def hook_entry(self, lines: HookLines) -> Json:
        """It runs hooks in the user's login shell, which may be fish, so each system gets its own line."""
        entry = super().hook_entry(lines)
        if lines.usual != lines.posix:
            entry["hooks"][0] |= {"command": lines.posix, "commandWindows": lines.powershell}
        return entry

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(home, "config.toml")

    def headless_arguments(self, system: str) -> list[str]:
        """It has no switch for all tools. The user's config stays, as it names their provider."""
        from memkb.env.config import read_toml

        servers = read_toml(self.mcp_file(self.home(), "")).get(self.mcp_section, {})
        settings = [
            "agents.enabled=false",
            'web_search="disabled"',
            "project_doc_max_bytes=0",
            "notify=[]",
            *(f"mcp_servers.{name}.enabled=false" for name in servers),
            *(f"features.{name}=false" for name in _FEATURES.split()),
        ]
        alone = ["--ephemeral", "--skip-git-repo-check", "--ignore-rules", "-s", "read-only"]
        return ["exec", *alone, *(word for each in settings for word in ("-c", each)), "--json"]

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        text = problem = ""
        for event in map(decoded, stdout.splitlines()):
            item = first(event, "item")
            if first(item, "type") == "agent_message":
                text = str(first(item, "text") or "")
            elif first(event, "type") == "turn.failed":
                problem = str(first(first(event, "error"), "message"))
        return text, problem


CLIENT = Codex()
