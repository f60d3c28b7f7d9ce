"""OpenCode: the document that `opencode export` prints."""

from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, Call, Locate, by_code, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json


class OpenCode(Adapter):
    client = "opencode"

    @staticmethod
    def knows(record: Json) -> bool:
        return str(dig(record, "info", "id")).startswith("ses") and "messages" in record

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        info = document["info"]
        self.describe(
            id=info["id"], cwd=info.get("directory"), started=dig(info, "time", "created")
        )
        for message in document["messages"]:
            role, at = dig(message, "info", "role"), dig(message, "info", "time", "created")
            used = dig(message, "info", "tokens")
            counts = (dig(used, name) for name in ("input", "output", "reasoning"))
            turn = Turn(*counts, dig(used, "cache", "write"))
            for part in message.get("parts") or ():
                if part.get("type") == "text" and not part.get("synthetic"):
                    yield from self.message(
                        role, part.get("text"), locate(text_of(part.get("text"))), at
                    )
                elif part.get("type") == "tool" and dig(part, "state", "status") in (
                    "completed",
                    "error",
                ):
                    yield self._call(part, turn, locate)

    def _call(self, part: Json, turn: Turn, locate: Locate) -> Event:
        state = part["state"]
        command = dig(state, "input", "command") if part["tool"] == "bash" else None
        line, at = locate(str(part.get("callID"))), dig(state, "time", "start")
        call = Call(
            part["tool"], command, line, at, dig(state, "input", "workdir"), state.get("input")
        )
        call.turn, text = turn, text_of(state.get("output"))
        output, noted, _ = text.removeprefix("(no output)").partition("<bash_metadata>")
        code = dig(state, "metadata", "exit")
        status: Status = by_code(code) if call.kind == "shell" else "ok"
        if state["status"] == "error":
            output, status = text_of(state.get("error")), "refused"
        elif noted and code is None:
            status = "timeout"
        return self.finish(call, locate(text), output, status)
