"""Claude Code, whose payloads and replies are the ones that `Client` takes as usual."""

from __future__ import annotations

import os
import re

from memkb.clients.payloads import decoded, first
from memkb.clients.protocol import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from memkb.clients.moment import Events
    from memkb.util.types import Json

# Other clients run its hooks too, and these keys give their payloads away.
_FOREIGN_KEYS = ("turn_id", "timestamp")


class ClaudeCode(Client):
    name = "claude-code"
    program = "claude"
    folder = ".claude"
    project_folder = ".claude"
    hooks_file = "settings.json"
    events: ClassVar[Events] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "Stop": "stop",
    }
    transcripts = "projects/**/*.jsonl"

    variable = "CLAUDE_CONFIG_DIR"
    shell_variables = ("CLAUDECODE",)
    instructions = ("CLAUDE.md", ".claude/rules/*.md")

    hears_before_a_call = True
    hook_may_get_here_document = True
    trust_advice = "It runs no hooks in a folder that you do not trust, or with `disableAllHooks`."

    plugin_folder = ".claude-plugin"
    has_marketplace = True
    plugin_events = ("PreCompact",)  # for some, the only sign of a compaction
    plugin_list = "settings.json"

    is_headless = True

    def memory_folder(self, root: str) -> str:
        project = re.sub(r"[^A-Za-z0-9]", "-", root)
        return os.path.join(self.home(), "projects", project, "memory")

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        has_null_transcript = payload.get("transcript_path", "") is None
        return not has_null_transcript and payload.keys().isdisjoint(_FOREIGN_KEYS)

    def mcp_file(self, home: str, project: str) -> str:
        if project:
            return os.path.join(project, ".mcp.json")
        # The user's file lies beside its folder, unless the variable has moved that.
        folder = os.environ.get(self.variable) or os.path.expanduser("~")
        return os.path.join(folder, ".claude.json")

    def headless_arguments(self, system: str) -> list[str]:
        # `--bare` would be shorter, but it never reads the user's login.
        alone = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        return ["-p", *alone, "--system-prompt", system, "--output-format", "json"]

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        reply = decoded(stdout.strip())
        text = str(first(reply, "result") or "")
        if first(reply, "is_error"):
            return "", text
        return text, ""


CLIENT = ClaudeCode()
