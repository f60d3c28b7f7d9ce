"""pi."""

from __future__ import annotations

from memkb.clients.protocol import ScriptedClient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json


class Pi(ScriptedClient):
    name = program = "pi"
    variable = "PI_CODING_AGENT_DIR"
    folder = ".pi/agent"
    project_folder = ".pi"
    transcripts = "sessions/**/*.jsonl"
    hooks_file = "extensions/memkb.ts"
    script = "pi.js"
    is_headless = True

    def mcp_entry(self, server: str) -> Json:
        return super().mcp_entry(server) | {"exposure": "direct"}  # or its tools are not listed

    def headless_arguments(self, system: str) -> list[str]:
        off = "session tools extensions mcp skills prompt-templates context-files approve"
        return ["-p", *(f"--no-{name}" for name in off.split()), "--system-prompt", system]


CLIENT = Pi()
