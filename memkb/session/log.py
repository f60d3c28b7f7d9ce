"""What hooks remember of one agent session: its calls, and what it has been told. Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.env import journal, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.session.rows import Entry, LoggedCall, Owed
    from memkb.util.types import Json

_TAIL_BYTES = 100_000
_NEAR = 12  # calls after a failure whose text is kept, as its fix may be among them


def latest() -> str:
    """The id of the session that last ran a command, if any has."""
    folder = os.path.dirname(journal.path("sessions/any"))
    logs = (
        [entry for entry in os.scandir(folder) if entry.name.endswith(".calls.jsonl")]
        if os.path.isdir(folder)
        else []
    )
    newest = max(logs, key=lambda entry: entry.stat().st_mtime_ns, default=None)
    rows = journal.read(f"sessions/{newest.name.removesuffix('.jsonl')}") if newest else []
    return str(rows[-1].get("session", "")) if rows else ""


class SessionLog:
    def __init__(self, session_id: str) -> None:
        self.id = session_id
        self._stream = f"sessions/{paths.file_name(session_id)}"
        self.marks = journal.read(self._stream)
        self.is_saved = True
        self._calls: list[LoggedCall] | None = None

    def path(self, suffix: str) -> str:
        return journal.path(self._stream).removesuffix(".jsonl") + suffix

    def mark(self, kind: str, **fields: object) -> None:
        self.marks.append({"kind": kind, **fields})
        self.is_saved &= journal.note(self._stream, kind=kind, **fields)

    def remembered(self, *kinds: str) -> set[str]:
        """The ids in marks of some kinds since the last compaction, before which the agent forgot."""
        found: set[str] = set()
        for mark in self.marks:
            if mark.get("kind") == "compacted":
                found.clear()
            elif mark.get("kind") in kinds:
                found.add(str(mark.get("id")))
        return found

    def ever(self, *kinds: str) -> set[str]:
        return {str(mark.get("id")) for mark in self.marks if mark.get("kind") in kinds}

    @property
    def calls(self) -> list[LoggedCall]:
        """The latest calls, each with its number `n`. Only those near a failure have their text."""
        if self._calls is None:
            self._calls = []
            try:
                with open(self.path(".calls.jsonl"), "rb") as file:
                    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
                    lines = file.read().split(b"\n")[-61:]
            except OSError:
                lines = []
            for line in lines:
                try:
                    if (
                        isinstance(row := json.loads(line), dict)
                        and {"n", "failed", "hash"} <= row.keys()
                    ):
                        self._calls.append(row)
                except ValueError:
                    continue
        return self._calls

    @property
    def is_near_a_refusal(self) -> bool:
        return any(call.get("blamed") for call in self.calls[-_NEAR:])

    def add_call(self, **fields: object) -> None:
        row = {"session": self.id, "n": self.calls[-1]["n"] + 1 if self.calls else 1, **fields}
        self.calls.append(row)
        journal.note(f"{self._stream}.calls", **row)

    @property
    def open_repairs(self) -> list[Json]:
        """The repaired calls whose end has not been seen."""
        done = self.ever("settled")
        return [m for m in self.marks if m.get("kind") == "repaired" and m["id"] not in done]

    @property
    def owed(self) -> list[Owed]:
        """What could not be said when it came up, and has not been since."""
        done = self.ever("delivered")
        return [m for m in self.marks if m.get("kind") == "owed" and m["id"] not in done]

    def owe(self, text: str) -> None:
        self.mark("owed", id=str(len(self.marks)), text=text)

    @property
    def bank(self) -> dict[str, Entry]:
        """The task bank: what this session has tried and found, by entry id."""
        entries: dict[str, Json] = {}
        for mark in self.marks:
            if mark.get("kind") == "entry":
                entries[mark["id"]] = mark
            elif mark.get("kind") == "forgotten":
                entries.pop(mark["id"], None)
        return entries
