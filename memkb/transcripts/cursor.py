"""Cursor: the calls that memkb's hooks recorded, as its own transcripts hold no results."""

from collections.abc import Iterator

from memkb.env import recorded
from memkb.errors import FormatError
from memkb.transcripts.adapter import Adapter, PendingCall, dig, text_of
from memkb.transcripts.events import Event
from memkb.util.types import Json


class CursorAdapter(Adapter):
    client = "cursor"

    def __init__(self) -> None:
        super().__init__()
        # If the hook is installed twice, both record each call.
        self.call_ids: set[object] = set()

    @staticmethod
    def knows(record: Json) -> bool:
        is_cursors_own = record.keys() == {"role", "message"} and dig(record, "message", "content")
        if is_cursors_own:
            raise FormatError(
                "Cursor's own transcripts hold no results. Run `memkb install cursor`, "
                "and its hooks record them"
            )
        return record.get("type") == recorded.ROW

    def row(self, row: Json, line: int) -> Iterator[Event]:
        if row.get("type") != recorded.ROW or row["id"] in self.call_ids:
            return
        if row["id"]:
            self.call_ids.add(row["id"])
        self.describe(id=row["session"], cwd=row["root"], started=row["at"])
        call = PendingCall(
            row["tool"], row["command"], line, row["at"], row["cwd"], row["arguments"]
        )
        call.shell = row["shell"]
        yield self.finish(call, line, text_of(row["output"]), row["status"])


ADAPTER = CursorAdapter
