"""For `doctor`: when was a client last used, and can its newest session be read?"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memkb.clients.protocol import Client
from memkb.env import paths, recorded
from memkb.errors import FormatError
from memkb.reports.checks import Status
from memkb.transcripts import discover
from memkb.transcripts.reader import Transcript, call_marks
from memkb.util.text import count

_LOOKED_AT = 20  # of the newest transcripts, to find one of this project


def _letters(text: str) -> str:
    return "".join(char for char in text if char.isalnum())


def _is_within(folder: str, root: Path) -> bool:
    return bool(folder) and Path(folder).resolve().is_relative_to(root)


def _is_of_project(path: Path, root: Path) -> bool:
    try:
        transcript = Transcript(path)
        transcript.located_events()
    except (FormatError, OSError):
        # Only its place can tell: clients name a folder after the path of the project.
        return any(_letters(name) == _letters(str(root)) for name in path.parts)
    return _is_within(transcript.session.cwd, root)


@dataclass(frozen=True)
class Sessions:
    """One client's sessions, as seen from the repository at `root`, if `doctor` runs in one."""

    client: Client
    root: Path | None
    only_in: Path | None  # the one project in which its hooks run, if they do not run everywhere

    def _own_files(self) -> list[Path]:
        """The transcripts that the client itself has written, and not memkb's records of it."""
        if self.client.keeps_results:
            return discover.files_of(self.client, str(self.root or "."))
        return list(Path(self.client.home()).glob(self.client.transcripts))

    def _newest_file(self) -> Path | None:
        newest_first = sorted(self._own_files(), key=lambda path: -paths.modified(str(path)))
        for path in newest_first[:_LOOKED_AT]:
            if not self.only_in or _is_of_project(path, self.only_in):
                return path
        return None

    def last_use(self) -> float:
        """When it was last used where its hooks should run, or 0 if it never was."""
        times = [0.0]
        for session in self.client.stored_sessions():
            if not self.only_in or _is_within(session.folder, self.only_in):
                times.append(session.changed)
        if path := self._newest_file():
            times.append(path.stat().st_mtime)
        return max(times)

    def check_newest(self, installed_at: float) -> Iterator[Status]:
        client = self.client
        if stored := client.stored_sessions():
            session = max(stored, key=lambda each: each.changed)
            with tempfile.TemporaryDirectory() as scratch:
                yield self._read(discover.export(client, session.id, Path(scratch)), session.id)
        path = self._newest_file()
        if not path:
            return
        record = Path(recorded.calls_file(path.stem))
        if client.keeps_results:
            yield self._read(path, str(path))
        elif record.exists():
            yield self._read(record, str(record))
        elif path.stat().st_mtime > installed_at and call_marks(path):
            yield Status(
                f"{client.name}'s newest session made calls, and no hook recorded them",
                f"Run `memkb install {client.name}`, and restart it.",
            )

    def _read(self, path: Path, name: str) -> Status:
        newest = f"{self.client.name}'s newest session"
        try:
            transcript = Transcript(path)
            calls = sum(event.is_call for event in transcript.events())
        except FormatError as error:
            # A session that has only just begun may not show its format yet.
            if not call_marks(path):
                return Status(f"{newest} has no calls yet")
            return Status(f"{newest}, {name}, cannot be read: {error}", "Upgrade memkb.")
        if transcript.has_unread_calls:
            return Status(
                f"{newest}, {name}, holds calls, and memkb can read none",
                "The client may have changed its format. Upgrade memkb.",
            )
        return Status(f"{newest} gives {count(calls, 'call')}")
