"""OpenCode. Its sessions lie in a database, from which it exports them."""

from __future__ import annotations

import os

from memkb.clients.protocol import Moment, ScriptedClient, StoredSession
from memkb.errors import FormatError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

_TABLE_1, _TABLE_2 = "session", "session_v2"  # of its two versions, which share one database


class OpenCode(ScriptedClient):
    name = program = "opencode"
    variable = "XDG_CONFIG_HOME"
    folder = ".config"
    project_folder = ".opencode"
    shell_variables = ("OPENCODE",)
    hooks_file = "plugins/memkb.js"
    script = "opencode.js"
    export_switches = (
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_AUTOUPDATE",
    )
    mcp_section = "mcp"

    def home(self) -> str:
        return os.path.join(super().home(), "opencode")

    def database(self) -> str:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db")

    def _tables(self) -> dict[str, list[StoredSession]]:
        if not os.path.isfile(self.database()):
            return {}
        import sqlite3
        from contextlib import closing
        from pathlib import Path

        address = f"{Path(self.database()).absolute().as_uri()}?mode=ro"
        columns = "id, directory, time_updated / 1000.0"
        try:
            with closing(sqlite3.connect(address, uri=True)) as db:
                there = {name for (name,) in db.execute("select name from sqlite_master")}
                tables = [name for name in (_TABLE_1, _TABLE_2) if name in there]
                if there and not tables:
                    raise FormatError("it has no table of sessions that memkb knows; upgrade memkb")
                return {t: db.execute(f"select {columns} from {t}").fetchall() for t in tables}
        except sqlite3.Error as error:
            raise FormatError(f"its sessions cannot be listed ({error}); upgrade memkb") from None

    def stored_sessions(self) -> list[StoredSession]:
        by_id = {row[0]: row for rows in self._tables().values() for row in rows}
        return sorted(by_id.values())

    def export_command(self, session: str) -> list[str]:
        import shutil

        program = shutil.which(self.program) or self.program
        if all(row[0] != session for row in self._tables().get(_TABLE_2, ())):
            return [program, "export", session]
        # Version 2 has a second name, for people who keep version 1 beside it.
        return [shutil.which("opencode2") or program, "session", "export", "--standalone", session]

    def can_hear(self, moment: Moment) -> bool:
        """A tool that fails gives no result that a reply could be added to."""
        return moment.event != "failed" and super().can_hear(moment)

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(project or home, "opencode.json")

    def mcp_entry(self, server: str) -> Json:
        return {"type": "local", "command": [server, "mcp"]}


CLIENT = OpenCode()
