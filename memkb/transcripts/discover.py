"""Find transcripts: under the paths that the user names, or where each client keeps them."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from memkb import clients
from memkb.clients.protocol import Client
from memkb.env.paths import file_name, fingerprint
from memkb.errors import FormatError

PACKED = ".zst"
SUFFIXES = (".jsonl", ".json", ".traj", ".ndjson", f".jsonl{PACKED}")
_EXPORT_SECONDS = 120
_LOOKS = 8
_SECONDS_BETWEEN_LOOKS = 0.3


def walk(paths: Iterable[Path], suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """Each named file, and under each named folder the files of some types, in a fixed order."""
    for path in paths:
        if not path.is_dir():
            yield path
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
            wanted = (name for name in sorted(names) if name.lower().endswith(suffixes))
            yield from (Path(folder, name) for name in wanted if not name.endswith(".meta.json"))


def files_of(client: Client, cwd: str) -> list[Path]:
    """Its transcripts, sub-agents' included. A project's settings may add a place."""
    places = client.transcript_places(cwd)
    return sorted({path for folder, pattern in places for path in Path(folder).glob(pattern)})


def usual_files(cwd: str = ".") -> list[Path]:
    return [path for client in clients.everyone() for path in files_of(client, cwd)]


def export(client: Client, session: str, folder: Path) -> Path:
    """Have a client write out a session from its database. Raises FormatError if it cannot."""
    import subprocess

    command, path = client.export_command(session), folder / f"{file_name(session)}.json"
    try:
        with path.open("wb") as file:
            subprocess.run(
                command,
                cwd=folder,  # away from any project, whose plugins it would load
                env=os.environ | dict.fromkeys(client.export_switches, "1"),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.DEVNULL,
                timeout=_EXPORT_SECONDS,
                check=True,
            )
    except (OSError, subprocess.SubprocessError):
        raise FormatError(f"`{' '.join(command)}` failed; run it to see why") from None
    return path


def _wait_until_written(transcript: str) -> None:
    """Some clients write their transcript a moment after the turn has ended."""
    before = ""
    for _ in range(_LOOKS):
        now = fingerprint([transcript])
        if now == before and os.path.isfile(transcript):
            return
        before = now
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def of_session(client: str, session: str, transcript: str, scratch: Path) -> list[Path]:
    """The files of a session whose turn has just ended."""
    owner = clients.get(client)
    if owner.database():
        return [export(owner, session, scratch)]
    _wait_until_written(transcript)
    found = [Path(each) for each in owner.companions(transcript)]
    if os.path.isfile(transcript):
        found.insert(0, Path(transcript))
    return found
