"""Codex."""

from __future__ import annotations

import json
import os

from memkb.clients.payloads import decoded, first, reply_text
from memkb.clients.protocol import Client, HookLines, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from memkb.clients.moment import Events, Moment
    from memkb.util.types import Json

_TAIL_BYTES = 1 << 20  # of a transcript, in which a call that has just ended is sought
# It has no switch for all tools, so a headless run turns each of these off.
_FEATURES = (
    "hooks plugins apps shell_tool unified_exec view_image multi_agent goals image_generation "
    "sleep_tool tool_suggest code_mode_host"
)
_HEADLESS_SETTINGS = (
    "agents.enabled=false",
    'web_search="disabled"',
    "project_doc_max_bytes=0",
    "notify=[]",
)


def _last_lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        return file.read().split(b"\n")


def _exit_code(transcript: str, call_id: str) -> int | None:
    """A call's exit code, which the payload lacks and the transcript has by now."""
    try:
        for line in reversed(_last_lines(transcript)):
            if b'"CommandExecution"' in line and call_id.encode() in line:
                return int(json.loads(line)["payload"]["item"]["exit_code"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return None


class Codex(Client):
    name = "codex"
    program = "codex"
    folder = ".codex"
    project_folder = ".codex"
    hooks_file = "hooks.json"
    events: ClassVar[Events] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "Stop": "stop",
    }
    transcripts = "*sessions/**/rollout-*.jsonl*"

    variable = "CODEX_HOME"
    shell_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    windows_shell = "powershell"
    mcp_section = "mcp_servers"

    hears_before_a_call = True
    trust_advice = (
        "Codex runs hooks only once you trust them: start it, and approve them when it asks."
    )
    asks_to_trust_hooks = True

    plugin_folder = ".codex-plugin"
    plugin_list = "config.toml"

    is_headless = True

    def read(self, payload: Json, event: str, via: str) -> Moment:
        moment = super().read(payload, event, via)
        # A model may send its edits to the shell tool.
        if moment.command.startswith(("apply_patch", "applypatch")):
            moment.tool = "apply_patch"
            moment.arguments = {"input": moment.command}
            moment.command = ""
        return moment

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        code = _exit_code(moment.transcript, str(payload.get("tool_use_id")))
        return Result(reply_text(response), code)

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        return "turn_id" in payload

    def replacing(self, arguments: Json) -> Json:
        # It takes new arguments only with `allow`, past which its own rules still hold.
        return super().replacing(arguments) | {"permissionDecision": "allow"}

    def hook_entry(self, lines: HookLines) -> Json:
        entry = super().hook_entry(lines)
        # It runs hooks in the user's login shell, which may be fish, so each system gets its own line.
        if lines.usual != lines.posix:
            entry["hooks"][0] |= {"command": lines.posix, "commandWindows": lines.powershell}
        return entry

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(home, "config.toml")

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "PostToolUse", {"tool_response": error, "turn_id": "1"}

    def headless_arguments(self, system: str) -> list[str]:
        from memkb.env.config import read_toml

        # The user's config names their provider, so it stays, and each of its servers is turned off.
        servers = read_toml(self.mcp_file(self.home(), "")).get(self.mcp_section, {})
        settings = list(_HEADLESS_SETTINGS)
        settings += [f"mcp_servers.{name}.enabled=false" for name in servers]
        settings += [f"features.{name}=false" for name in _FEATURES.split()]
        arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"]
        arguments += ["-s", "read-only"]
        for setting in settings:
            arguments += ["-c", setting]
        return [*arguments, "--json"]

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        text = ""
        problem = ""
        for line in stdout.splitlines():
            event = decoded(line)
            item = first(event, "item")
            if first(item, "type") == "agent_message":
                text = str(first(item, "text") or "")
            elif first(event, "type") == "turn.failed":
                problem = str(first(first(event, "error"), "message"))
        return text, problem


CLIENT = Codex()
