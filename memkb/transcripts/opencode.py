"""OpenCode: the document that it exports for a session, in version 1 or 2."""

import re
from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, Locate, PendingCall, by_code, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_SHELL_TOOLS = ("bash", "shell")
_ENDED = ("completed", "error")
_METADATA_TAG = r"<(?:bash|shell)_metadata>"
_CLIENT_NOTES = (
    r"\A\(no output\)|\A\.\.\.output truncated\.\.\.\s+Full output saved to: .*"
    r"|\n\[showing lines [^\n]*\]|(?:\A|\n)(?:Exited with code -?\d+|Timed out before completion)\Z"
)


def _read_result(text: str, metadata: object) -> tuple[str, Status]:
    output, *notes = re.split(_METADATA_TAG, re.sub(_CLIENT_NOTES, "", text))
    code = dig(metadata, "exit")
    # Version 1 tells of a timeout in a note, and version 2 in the metadata.
    if code is None and (notes or dig(metadata, "timeout")):
        return output, "timeout"
    return output, by_code(code)


def _turn(tokens: object) -> Turn:
    counts = [dig(tokens, name) for name in ("input", "output", "reasoning")]
    return Turn(*counts, dig(tokens, "cache", "write"))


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
        # Version 1 has `info` and `parts`. Version 2 has no `info`, and `content` or one `text`.
        info = message.get("info") or message
        parts = message.get("parts") or message.get("content")
        if not parts:
            parts = [{"type": "text", "text": message.get("text")}]
        role = info.get("role") or info.get("type")
        turn = _turn(info.get("tokens"))
        for part in parts:
            if part.get("type") == "text" and not part.get("synthetic"):
                text = text_of(part.get("text"))
                yield from self.message(role, text, locate(text), dig(info, "time", "created"))
            elif part.get("type") == "tool" and dig(part, "state", "status") in _ENDED:
                yield self._call(part, turn, locate)

    def _call(self, part: Json, turn: Turn, locate: Locate) -> Event:
        state = part["state"]
        tool = part.get("tool") or part["name"]
        arguments = state.get("input")
        command = None
        if tool in _SHELL_TOOLS:
            command = dig(arguments, "command")
        line = locate(str(part.get("callID") or part.get("id")))
        at = dig(state, "time", "start") or dig(part, "time", "created")
        call = PendingCall(tool, command, line, at, dig(arguments, "workdir"), arguments)
        call.turn = turn
        if state["status"] == "error":
            error = text_of(dig(state, "error", "message") or state.get("error"))
            return self.finish(call, locate(error), error, "refused")
        text = text_of(state.get("output") or state.get("content"))
        if call.kind != "shell":
            return self.finish(call, locate(text), text, "ok")
        first_line = text.partition("\n")[0]
        return self.finish(call, locate(first_line), *_read_result(text, state.get("metadata")))


ADAPTER = OpenCodeAdapter
