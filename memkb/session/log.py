"""What hooks remember of one agent session: its calls, and what it has been told. Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.env import journal, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.session.rows import BankEntry, LoggedCall, Owed
    from memkb.util.types import Json

_CALLS_SUFFIX = ".calls.jsonl"
# Only the end of a session's calls is read, so that a long session slows no hook.
_TAIL_BYTES = 100_000
_TAIL_CALLS = 60
_NEAR = 12  # calls after a refusal whose text is kept, as its fix may be among them
_KEYS_OF_EVERY_CALL = {"n", "failed", "hash"}


def latest() -> str:
    """The id of the session that last ran a command, if any has."""
    folder = os.path.dirname(journal.path("sessions/any"))
    if not os.path.isdir(folder):
        return ""
    logs = [entry for entry in os.scandir(folder) if entry.name.endswith(_CALLS_SUFFIX)]
    if not logs:
        return ""
    newest = max(logs, key=lambda entry: entry.stat().st_mtime_ns)
    # A file's name is only derived from the id, which its rows have in full.
    rows = journal.read(f"sessions/{newest.name.removesuffix('.jsonl')}")
    return str(rows[-1].get("session", "")) if rows else ""


def _last_lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            tail = file.read()
    except OSError:
        return []
    # The last piece is the empty one after the final line break.
    return tail.split(b"\n")[-(_TAIL_CALLS + 1) :]


def _last_calls(path: str) -> list[Any]:
    calls = []
    for line in _last_lines(path):
        try:
            row = json.loads(line)
        except ValueError:
            # The tail may start in mid-line, and a writer may have died in one.
            continue
        if isinstance(row, dict) and row.keys() >= _KEYS_OF_EVERY_CALL:
            calls.append(row)
    return calls


class SessionLog:
    """A session's two streams in the journal: its calls, and marks of all else that happened."""

    def __init__(self, session_id: str) -> None:
        self.id = session_id
        self._stream = f"sessions/{paths.file_name(session_id)}"
        self.marks: list[Any] = journal.read(self._stream)  # each `kind` has keys of its own
        self.is_saved = True  # every mark that this process made has reached the disk
        self._calls: list[LoggedCall] | None = None

    def path(self, suffix: str) -> str:
        """The path of a file that belongs to this session."""
        return journal.path(self._stream).removesuffix(".jsonl") + suffix

    def refresh(self) -> None:
        """Read the marks again, with those that other processes have made since."""
        self.marks = journal.read(self._stream)

    def mark(self, kind: str, **fields: object) -> None:
        self.marks.append({"kind": kind, **fields})
        if not journal.note(self._stream, kind=kind, **fields):
            self.is_saved = False

    def remembered(self, *kinds: str) -> set[str]:
        """The ids in marks of some kinds since the last compaction, at which the agent forgot."""
        found: set[str] = set()
        for mark in self.marks:
            if mark.get("kind") == "compacted":
                found.clear()
            elif mark.get("kind") in kinds:
                found.add(str(mark.get("id")))
        return found

    def ever(self, *kinds: str) -> set[str]:
        """The ids in marks of some kinds, in the whole session."""
        return {str(mark.get("id")) for mark in self.marks if mark.get("kind") in kinds}

    def _still_open(self, kind: str, closed_by: str) -> list[Any]:
        closed = self.ever(closed_by)
        return [
            mark for mark in self.marks if mark.get("kind") == kind and mark["id"] not in closed
        ]

    @property
    def calls(self) -> list[LoggedCall]:
        """The latest calls, oldest first."""
        if self._calls is None:
            self._calls = _last_calls(self.path(_CALLS_SUFFIX))
        return self._calls

    @property
    def is_near_a_refusal(self) -> bool:
        """Has a program refused one of the last few calls?"""
        return any(call.get("blamed") for call in self.calls[-_NEAR:])

    def add_call(self, **fields: object) -> None:
        """Log a call under the next number. `fields` are the other keys of a `LoggedCall`."""
        number = self.calls[-1]["n"] + 1 if self.calls else 1
        row: Any = {"session": self.id, "n": number, **fields}
        self.calls.append(row)
        journal.note(f"{self._stream}.calls", **row)

    @property
    def open_repairs(self) -> list[Json]:
        """The repaired calls whose end has not been seen."""
        return self._still_open("repaired", closed_by="settled")

    @property
    def owed(self) -> list[Owed]:
        """What could not be said when it came up, and has not been since."""
        return self._still_open("owed", closed_by="delivered")

    def owe(self, text: str) -> None:
        """Keep a text for the next hook whose reply the agent hears."""
        self.mark("owed", id=str(len(self.marks)), text=text)

    @property
    def bank(self) -> dict[str, BankEntry]:
        """The task bank: what this session has tried and found, by entry id."""
        entries: dict[str, BankEntry] = {}
        for mark in self.marks:
            if mark.get("kind") == "entry":
                entries[mark["id"]] = mark
            elif mark.get("kind") == "forgotten":
                entries.pop(mark["id"], None)
        return entries
