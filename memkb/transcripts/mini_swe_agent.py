"""mini-swe-agent: a fenced command per message (1.x), or `extra.actions` (2.x)."""

import re
from collections.abc import Iterator

from memkb.transcripts import worded_results
from memkb.transcripts.adapter import Adapter, Locate, PendingCall, by_code, dig, text_of
from memkb.transcripts.events import Event, Status
from memkb.util.types import Json

_FENCED_COMMAND = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_NEVER_ENDED = -1  # as a `returncode`


def _commands(text: str, extra: Json) -> list[str]:
    if actions := extra.get("actions"):
        return [action.get("command").strip() for action in actions]
    fenced = _FENCED_COMMAND.findall(text)
    # The agent runs nothing from a message that has several.
    if len(fenced) != 1:
        return []
    return [fenced[0].strip()]


def _read_result(text: str, extra: Json) -> tuple[str, Status]:
    if "raw_output" not in extra or extra.get("returncode") is None:
        return worded_results.with_returncode(text)
    code = extra["returncode"]
    if code == _NEVER_ENDED:
        return extra["raw_output"], "refused"
    return extra["raw_output"], by_code(code)


class MiniSweAgentAdapter(Adapter):
    client = "mini-swe-agent"

    @staticmethod
    def knows(record: Json) -> bool:
        return str(record.get("trajectory_format")).startswith("mini-swe-agent")

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        self.describe(cwd=dig(document, "info", "config", "environment", "cwd"))
        # The config comes first, and its templates hold the same words as the messages.
        locate('"messages"')
        calls: list[PendingCall] = []
        for message in document["messages"]:
            role = message.get("role")
            text = text_of(message.get("content"))
            extra = message.get("extra") or {}
            line = locate(text)
            if role == "assistant":
                at = extra.get("timestamp")
                calls = [PendingCall("bash", each, line, at) for each in _commands(text, extra)]
                yield from self.message(role, text.partition("```")[0], line, "")
            elif calls:
                yield self.finish(calls.pop(0), line, *_read_result(text, extra))
            else:
                yield from self.message(role, text, line, "")


ADAPTER = MiniSweAgentAdapter
