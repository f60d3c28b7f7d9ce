"""The pi coding agent."""

from __future__ import annotations

import os

from memkb.clients.payloads import decoded, first, text_of
from memkb.clients.scripted import ScriptedClient
from memkb.env import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

_OFF_WHEN_HEADLESS = "session tools extensions mcp skills prompt-templates context-files approve"


def _session_folder_set_in(folder: str) -> str:
    settings = paths.read_text(os.path.join(folder, "settings.json")).removeprefix("\ufeff")
    return text_of(first(decoded(settings), "sessionDir"))


class Pi(ScriptedClient):
    name = "pi"
    program = "pi"
    folder = ".pi/agent"
    project_folder = ".pi"
    hooks_file = "extensions/memkb.ts"
    script = "pi.js"
    transcripts = "sessions/**/*.jsonl"

    variable = "PI_CODING_AGENT_DIR"
    shell_variables = ("PI_CODING_AGENT",)

    trust_advice = "It loads a project's extension only in a folder that you trust."

    is_headless = True

    def transcript_places(self, cwd: str) -> list[tuple[str, str]]:
        places = super().transcript_places(cwd)
        # A variable, the user's settings or the project's may name another folder for sessions.
        for folder in (
            os.environ.get("PI_CODING_AGENT_SESSION_DIR"),
            _session_folder_set_in(self.home()),
            _session_folder_set_in(os.path.join(cwd, self.project_folder)),
        ):
            if folder:
                places.append((os.path.join(cwd, os.path.expanduser(folder)), "*.jsonl"))
        return places

    def mcp_entry(self, server: str) -> Json:
        # Without this, the server's tools are not listed.
        return super().mcp_entry(server) | {"exposure": "direct"}

    def headless_arguments(self, system: str) -> list[str]:
        switches = [f"--no-{name}" for name in _OFF_WHEN_HEADLESS.split()]
        return ["-p", *switches, "--system-prompt", system]


CLIENT = Pi()
