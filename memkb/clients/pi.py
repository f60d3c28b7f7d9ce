"""pi."""

from __future__ import annotations

import os

from memkb.clients.protocol import ScriptedClient, decoded, first, text_of
from memkb.env.paths import read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json


class Pi(ScriptedClient):
    name = program = "pi"
    variable = "PI_CODING_AGENT_DIR"
    folder = ".pi/agent"
    project_folder = ".pi"
    transcripts = "sessions/**/*.jsonl"
    shell_variables = ("PI_CODING_AGENT",)
    hooks_file = "extensions/memkb.ts"
    script = "pi.js"
    trust_advice = "It loads a project's extension only in a folder that you trust."
    is_headless = True

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        """A variable, the user's settings or the project's may name a folder for sessions."""
        folders = [os.environ.get("PI_CODING_AGENT_SESSION_DIR", "")]
        for home in (self.home(), os.path.join(cwd, self.project_folder)):
            settings = read_text(os.path.join(home, "settings.json")).removeprefix("\ufeff")
            folders.append(text_of(first(decoded(settings), "sessionDir")))
        chosen = [os.path.join(cwd, os.path.expanduser(each)) for each in folders if each]
        return super().transcript_places(cwd) + [(folder, "*.jsonl") for folder in chosen]

    def mcp_entry(self, server: str) -> Json:
        return super().mcp_entry(server) | {"exposure": "direct"}  # or its tools are not listed

    def headless_arguments(self, system: str) -> list[str]:
        off = "session tools extensions mcp skills prompt-templates context-files approve"
        return ["-p", *(f"--no-{name}" for name in off.split()), "--system-prompt", system]


CLIENT = Pi()
