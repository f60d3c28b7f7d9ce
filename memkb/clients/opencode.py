"""OpenCode. Its sessions lie in a database, which `transcripts.discover` asks."""

from __future__ import annotations

import os

from memkb.clients.protocol import Moment, ScriptedClient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json


class OpenCode(ScriptedClient):
    name = program = "opencode"
    variable = "XDG_CONFIG_HOME"
    folder = ".config"
    project_folder = ".opencode"
    hooks_file = "plugins/memkb.js"
    script = "opencode.js"
    mcp_section = "mcp"

    def home(self) -> str:
        return os.path.join(super().home(), "opencode")

    def can_hear(self, moment: Moment) -> bool:
        """A tool that fails fires no hook, only an event, which takes no reply."""
        return moment.event != "failed" and super().can_hear(moment)

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(project or home, "opencode.json")

    def mcp_entry(self, server: str) -> Json:
        return {"type": "local", "command": [server, "mcp"]}


CLIENT = OpenCode()
