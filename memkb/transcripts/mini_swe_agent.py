"""mini-swe-agent: a fenced command per message (1.x), or `extra.actions` (2.x)."""

import re
from collections.abc import Iterator

from memkb.errors import FormatError
from memkb.transcripts.adapter import Adapter, Locate, PendingCall, by_code, dig, text_of
from memkb.transcripts.events import Event, Status
from memkb.util import jsonio
from memkb.util.types import Json

_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_CODE = re.compile(r"<returncode>(-?\d+)</returncode>")
_TAGS = re.compile(r"</?output(?:_head|_tail)?>\n?|<(warning|elided_chars)>.*?</\1>\n?", re.DOTALL)


def read_result(text: str) -> tuple[str, Status]:
    """A result in the XML-like or the JSON template."""
    if code := _CODE.search(text[:2000]):
        return _TAGS.sub("", text[code.end() :]), by_code(code[1])
    try:
        result = jsonio.loads(text[: text.rfind("}") + 1])
    except FormatError:
        result = None
    if dig(result, "returncode") is None:
        return text, "timeout" if "timed out" in text[:2000] else "refused"
    parts = [result[key] for key in ("output", "output_head", "output_tail") if key in result]
    return text_of(parts), by_code(result["returncode"])


class MiniSweAgentAdapter(Adapter):
    client = "mini-swe-agent"

    @staticmethod
    def knows(record: Json) -> bool:
        return str(record.get("trajectory_format")).startswith("mini-swe-agent")

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        self.describe(cwd=dig(document, "info", "config", "environment", "cwd"))
        locate('"messages"')
        calls: list[PendingCall] = []
        for message in document["messages"]:
            text, extra = text_of(message.get("content")), message.get("extra") or {}
            line, role = locate(text), message.get("role")
            if role == "assistant":
                fences = _COMMAND.findall(text)
                commands = [action.get("command") for action in extra.get("actions") or ()]
                commands = commands or (fences if len(fences) == 1 else [])
                calls = [
                    PendingCall("bash", c.strip(), line, extra.get("timestamp")) for c in commands
                ]
                yield from self.message(role, text.partition("```")[0], line, "")
            elif calls:
                output, status = read_result(text)
                if "raw_output" in extra and extra.get("returncode") is not None:
                    code = extra["returncode"]
                    output, status = extra["raw_output"], "refused" if code == -1 else by_code(code)
                yield self.finish(calls.pop(0), line, output, status)
            else:
                yield from self.message(role, text, line, "")
