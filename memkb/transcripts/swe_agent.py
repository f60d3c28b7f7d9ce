"""SWE-agent trajectories, which record neither exit codes nor times."""

from collections.abc import Iterator

from memkb.transcripts.adapter import Adapter, Locate, PendingCall, dig, text_of
from memkb.transcripts.events import Event
from memkb.util import jsonio
from memkb.util.types import Json

# The agent's own tools are typed like commands, and any other action is one for the shell.
_EDITS = ("edit", "create", "insert", "str_replace_editor")
_VIEWS = "open goto scroll_up scroll_down submit filemap find_file search_dir search_file".split()


def _working_folder(state: object) -> object:
    """The folder in a step's state, which may be an object or JSON text."""
    if state and isinstance(state, str):
        state = jsonio.loads(state)
    return dig(state, "working_dir")


def _call(action: str, line: int, cwd: object) -> PendingCall:
    tool = action.split()[0]
    command = None
    if action.startswith("str_replace_editor view"):
        tool = "view"
    elif tool in _EDITS:
        tool = "edit"
    elif tool not in _VIEWS:
        command = action
    return PendingCall(tool, command, line, "", cwd)


class SweAgentAdapter(Adapter):
    client = "swe-agent"

    @staticmethod
    def knows(record: Json) -> bool:
        return isinstance(record.get("trajectory"), list) and "info" in record

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        for step in document["trajectory"]:
            action = text_of(step.get("action")).strip()
            if not action:
                continue
            cwd = _working_folder(step.get("state"))
            self.describe(cwd=cwd)
            call = _call(action, locate('"action"'), cwd)
            output = text_of(step.get("observation"))
            yield self.finish(call, locate('"observation"'), output, "unknown")
            yield from self.message("assistant", step.get("thought"), call.line, "")


ADAPTER = SweAgentAdapter
