"""OpenCode: the document that it exports for a session, in version 1 or 2."""

import re
from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, Locate, PendingCall, by_code, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_METADATA = r"<(?:bash|shell)_metadata>"
_CLIENT_NOTES = (
    r"\A\(no output\)|\A\.\.\.output truncated\.\.\.\s+Full output saved to: .*"
    r"|\n\[showing lines [^\n]*\]|(?:\A|\n)(?:Exited with code -?\d+|Timed out before completion)\Z"
)


class OpenCodeAdapter(Adapter):
    client = "opencode"

    @staticmethod
    def knows(record: Json) -> bool:
        return str(dig(record, "info", "id")).startswith("ses") and "messages" in record

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        info = document["info"]
        folder = info.get("directory") or dig(info, "location", "directory")
        self.describe(id=info["id"], cwd=folder, started=dig(info, "time", "created"))
        for message in document["messages"]:
            yield from self._message(message, locate)

    def _message(self, message: Json, locate: Locate) -> Iterator[Event]:
        """Version 1 has `info` and `parts`. Version 2 has no `info`, and `content` or one `text`."""
        facts = message.get("info") or message
        role, at = facts.get("role") or facts.get("type"), dig(facts, "time", "created")
        counts = [dig(facts, "tokens", name) for name in ("input", "output", "reasoning")]
        turn = Turn(*counts, dig(facts, "tokens", "cache", "write"))
        parts = message.get("parts") or message.get("content")
        for part in parts or [{"type": "text", "text": message.get("text")}]:
            has_ended = dig(part, "state", "status") in ("completed", "error")
            if part.get("type") == "text" and not part.get("synthetic"):
                text = text_of(part.get("text"))
                yield from self.message(role, text, locate(text), at)
            elif part.get("type") == "tool" and has_ended:
                yield self._call(part, turn, locate)

    def _call(self, part: Json, turn: Turn, locate: Locate) -> Event:
        state, tool = part["state"], part.get("tool") or part["name"]
        command = dig(state, "input", "command") if tool in ("bash", "shell") else None
        line = locate(str(part.get("callID") or part.get("id")))
        at = dig(state, "time", "start") or dig(part, "time", "created")
        call = PendingCall(
            tool, command, line, at, dig(state, "input", "workdir"), state.get("input")
        )
        call.turn = turn
        if state["status"] == "error":
            error = text_of(dig(state, "error", "message") or state.get("error"))
            return self.finish(call, locate(error), error, "refused")
        text = text_of(state.get("output") or state.get("content"))
        if call.kind != "shell":
            return self.finish(call, locate(text), text, "ok")
        output, *metadata = re.split(_METADATA, re.sub(_CLIENT_NOTES, "", text))
        code = dig(state, "metadata", "exit")
        status: Status = by_code(code)
        if code is None and (metadata or dig(state, "metadata", "timeout")):
            status = "timeout"
        return self.finish(call, locate(text.partition("\n")[0]), output, status)
