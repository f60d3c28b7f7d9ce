"""OpenCode. Its sessions lie in a database, from which it exports them."""

from __future__ import annotations

import os

from memkb.clients.scripted import ScriptedClient
from memkb.errors import FormatError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from memkb.clients.moment import Events, Moment
    from memkb.clients.stored import StoredSession
    from memkb.util.types import Json

# Its two versions share one database, and each has a table of its own.
_TABLE_1 = "session"
_TABLE_2 = "session_v2"
_TOOL_FAILED = "failed"  # the event that opencode.js sends for a tool that gave no result


def _read_tables(database: str) -> dict[str, list[StoredSession]]:
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    from memkb.clients.stored import StoredSession

    address = f"{Path(database).absolute().as_uri()}?mode=ro"
    tables = {}
    try:
        with closing(sqlite3.connect(address, uri=True)) as db:
            names = {name for (name,) in db.execute("select name from sqlite_master")}
            for table in (_TABLE_1, _TABLE_2):
                if table in names:
                    rows = db.execute(f"select id, directory, time_updated / 1000.0 from {table}")
                    tables[table] = [StoredSession(*row) for row in rows]
    except sqlite3.Error as error:
        raise FormatError(f"its sessions cannot be listed ({error}); upgrade memkb") from None
    if names and not tables:
        raise FormatError("it has no table of sessions that memkb knows; upgrade memkb")
    return tables


class OpenCode(ScriptedClient):
    name = "opencode"
    program = "opencode"
    folder = ".config"
    project_folder = ".opencode"
    hooks_file = "plugins/memkb.js"
    script = "opencode.js"
    events: ClassVar[Events] = {_TOOL_FAILED: "after"}

    variable = "XDG_CONFIG_HOME"
    shell_variables = ("OPENCODE",)
    mcp_section = "mcp"

    export_switches = (
        "OPENCODE_PURE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_AUTOUPDATE",
    )

    def home(self) -> str:
        return os.path.join(super().home(), "opencode")

    def can_hear(self, moment: Moment) -> bool:
        # A tool that fails gives no result that a reply could be added to.
        return moment.event != _TOOL_FAILED and super().can_hear(moment)

    def mcp_file(self, home: str, project: str) -> str:
        return os.path.join(project or home, "opencode.json")

    def mcp_entry(self, server: str) -> Json:
        return {"type": "local", "command": [server, "mcp"]}

    def database(self) -> str:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db")

    def _tables(self) -> dict[str, list[StoredSession]]:
        if not os.path.isfile(self.database()):
            return {}
        return _read_tables(self.database())

    def stored_sessions(self) -> list[StoredSession]:
        # Of a session that is in both tables, the row of version 2 counts.
        by_id = {}
        for sessions in self._tables().values():
            for session in sessions:
                by_id[session.id] = session
        return sorted(by_id.values())

    def export_command(self, session: str) -> list[str]:
        import shutil

        program = shutil.which(self.program) or self.program
        of_version_2 = {each.id for each in self._tables().get(_TABLE_2, ())}
        if session not in of_version_2:
            return [program, "export", session]
        # Version 2 has a second name, for people who keep version 1 beside it.
        return [shutil.which("opencode2") or program, "session", "export", "--standalone", session]


CLIENT = OpenCode()
