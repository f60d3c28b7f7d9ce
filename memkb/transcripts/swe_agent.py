"""SWE-agent trajectories, which record neither exit codes nor times."""

from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, Locate, PendingCall, dig, text_of
from memkb.transcripts.events import Event
from memkb.util import jsonio
from memkb.util.types import Json

_EDITS = ("edit", "create", "insert", "str_replace_editor")
_VIEWS = (
    *("open", "goto", "scroll_up", "scroll_down", "submit", "filemap"),
    *("find_file", "search_dir", "search_file"),
)


class SweAgentAdapter(Adapter):
    client = "swe-agent"

    @staticmethod
    def knows(record: Json) -> bool:
        return isinstance(record.get("trajectory"), list) and "info" in record

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        for step in document["trajectory"]:
            action, output = text_of(step.get("action")).strip(), text_of(step.get("observation"))
            if not action:
                continue
            state = step.get("state")
            cwd = dig(
                jsonio.loads(state) if state and isinstance(state, str) else state, "working_dir"
            )
            self.describe(cwd=cwd)
            tool, command = action.split()[0], None
            if tool in _EDITS:
                tool = "view" if action.startswith("str_replace_editor view") else "edit"
            elif tool not in _VIEWS:
                command = action
            call = PendingCall(tool, command, locate('"action"'), "", cwd)
            yield self.finish(call, locate('"observation"'), output, "unknown")
            yield from self.message("assistant", step.get("thought"), call.line, "")
