"""Find transcripts: under the paths that the user names, or where each client keeps them."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from memkb import clients
from memkb.env.paths import file_name, fingerprint

SUFFIXES = (".jsonl", ".json", ".traj", ".ndjson")


def walk(paths: Iterable[Path], suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """Each named file, and under each named folder the files of some types, in a fixed order."""
    for path in paths:
        if not path.is_dir():
            yield path
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
            wanted = (name for name in sorted(names) if name.lower().endswith(suffixes))
            yield from (Path(folder, name) for name in wanted if not name.endswith(".meta.json"))


def usual_files() -> list[Path]:
    """Every transcript in each client's usual place, sub-agents' included."""
    keepers = (client for client in clients.everyone() if client.transcripts)
    return [path for each in keepers for path in sorted(Path(each.home()).glob(each.transcripts))]


def opencode_sessions() -> list[tuple[str, str, float]]:
    """The id, folder and time of last change of each session in OpenCode's database."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    database = Path(data, "opencode", "opencode.db")
    if not database.is_file():
        return []
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute("select id, directory, time_updated from session order by id")
            return [(session, folder, changed / 1000) for session, folder, changed in rows]
    except sqlite3.Error:
        return []


def opencode_export(session: str, folder: Path) -> Path:
    """Have OpenCode write out one session. If it cannot, the file is empty and reported as such."""
    import shutil
    import subprocess

    path = folder / f"{file_name(session)}.json"
    with path.open("wb") as file:
        if program := shutil.which("opencode"):
            subprocess.run(
                [program, "export", session],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.DEVNULL,
                timeout=120,
            )
    return path


def of_session(client: str, session: str, transcript: str, scratch: Path) -> list[Path]:
    """The files of a session whose turn has just ended. Some clients write them a moment late."""
    if client == "opencode":
        return [opencode_export(session, scratch)]
    before = ""
    for _ in range(8):
        if before == (before := fingerprint([transcript])) and os.path.isfile(transcript):
            helpers = Path(transcript).with_suffix("") / "subagents"
            return [Path(transcript), *([helpers] if helpers.is_dir() else [])]
        time.sleep(0.3)
    return [Path(transcript)] if os.path.isfile(transcript) else []
