"""Claude Code."""

from __future__ import annotations

import os

from memkb.clients.protocol import Client, decoded, first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json


class ClaudeCode(Client):
    name = "claude-code"
    program = "claude"
    variable = "CLAUDE_CONFIG_DIR"
    folder = project_folder = ".claude"
    transcripts = "projects/**/*.jsonl"
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
    )
    shell_variables = ("CLAUDECODE",)
    hooks_file = "settings.json"
    instructions = ("CLAUDE.md", ".claude/rules/*.md")
    plugin_folder = ".claude-plugin"
    has_marketplace = True
    plugin_events = ("PreCompact",)  # for some, the only sign of a compaction
    plugin_list = "settings.json"
    trust_advice = "It runs no hooks in a folder that you do not trust, or with `disableAllHooks`."
    hook_may_get_here_document = True
    hears_before_a_call = True
    is_headless = True

    def is_surely_calling(self, payload: Json, via: str) -> bool:
        """Codex's payloads have a turn and may have no transcript, and Copilot's have a time."""
        has_transcript = payload.get("transcript_path", "") is not None
        return has_transcript and not payload.keys() & {"turn_id", "timestamp"}

    def memory_folder(self, root: str) -> str:
        name = "".join(char if char.isascii() and char.isalnum() else "-" for char in root)
        return os.path.join(self.home(), "projects", name, "memory")

    def mcp_file(self, home: str, project: str) -> str:
        if project:
            return os.path.join(project, ".mcp.json")
        return os.path.join(
            os.environ.get(self.variable) or os.path.expanduser("~"), ".claude.json"
        )

    def headless_arguments(self, system: str) -> list[str]:
        """Not `--bare`, which never reads the user's login."""
        alone = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        return ["-p", *alone, "--system-prompt", system, "--output-format", "json"]

    def headless_reply(self, stdout: str) -> tuple[str, str]:
        reply = decoded(stdout.strip())
        text = str(first(reply, "result") or "")
        return ("", text) if first(reply, "is_error") else (text, "")


CLIENT = ClaudeCode()
