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
_SKIPPED_FOLDERS = (".git", "node_modules")
_SIDE_FILE = ".meta.json"  # it describes the transcript beside it, and holds no calls
_EXPORT_SECONDS = 120
_LOOKS = 8
_SECONDS_BETWEEN_LOOKS = 0.3


def _files_under(top: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS)
        for name in sorted(names):
            if name.lower().endswith(suffixes) and not name.endswith(_SIDE_FILE):
                yield Path(folder, name)


def walk(paths: Iterable[Path], suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """Each named file, and under each named folder the files of some types, in a fixed order."""
    for path in paths:
        if path.is_dir():
            yield from _files_under(path, suffixes)
        else:
            yield path


def files_of(client: Client, cwd: str) -> list[Path]:
    """A client's transcripts, sub-agents' included. The project at `cwd` may add a place."""
    found: set[Path] = set()
    for folder, pattern in client.transcript_places(cwd):
        found.update(Path(folder).glob(pattern))
    return sorted(found)


def usual_files(cwd: str = ".") -> list[Path]:
    """The transcripts of every client."""
    found = []
    for client in clients.everyone():
        found += files_of(client, cwd)
    return found


def export(client: Client, session: str, folder: Path) -> Path:
    """Have a client write out a session from its database. Raises FormatError if it cannot."""
    import subprocess

    command = client.export_command(session)
    path = folder / f"{file_name(session)}.json"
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
    """Wait for a file to stop changing, as some clients write it just after the turn has ended."""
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
