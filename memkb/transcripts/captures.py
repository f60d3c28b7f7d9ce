"""memkb's own rows, which `capture` and `run` write and a client uploads."""

from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, PendingCall, by_code, text_of
from memkb.transcripts.events import Event
from memkb.util.types import Json

_CLIENT_CHARS = 40


class CapturesAdapter(Adapter):
    client = "shell"

    @staticmethod
    def knows(record: Json) -> bool:
        return record.get("type") == "memkb-call"

    def row(self, row: Json, line: int) -> Iterator[Event]:
        if not self.knows(row):
            return
        self.describe(cwd=row.get("cwd"), id=row.get("session"))
        # An uploaded row names the client from whose transcript it was taken.
        self.session.client = str(row.get("client") or self.client)[:_CLIENT_CHARS]
        if row.get("edited"):
            yield self.finish(PendingCall("edit", None, line, row.get("at")), line, "", "ok")
        call = PendingCall("shell", row["command"], line, row.get("at"), row.get("cwd"))
        yield self.finish(call, line, text_of(row.get("output")), by_code(row.get("exit")))


ADAPTER = CapturesAdapter
