"""ATIF, whose results look different for each agent that writes it."""

from collections.abc import Iterator

from memkb.errors import FormatError
from memkb.transcripts import worded_results
from memkb.transcripts.adapter import Adapter, Locate, PendingCall, dig, text_of
from memkb.transcripts.events import Event, Status
from memkb.transcripts.screen import Screen
from memkb.util import jsonio
from memkb.util.types import Json

_SHELL_TOOLS = ("bash", "shell", "execute_bash", "run_shell_command", "exec_command")
_RETURNCODE_WITHIN = 40
_FAILURE_NOTE = "[error] tool reported failure"
_FAILURE_NOTE_WITHIN = 80  # of a result's end


def _keystrokes(step: Json) -> list[str]:
    """What a step typed into a terminal: through tool calls, or as JSON in the model's message."""
    calls = step.get("tool_calls") or []
    commands = [call.get("arguments") for call in calls]
    message = text_of(step.get("message"))
    if not calls and step.get("source") == "agent" and '"keystrokes"' in message:
        try:
            plan = jsonio.loads(message[message.find("{") : message.rfind("}") + 1])
        except FormatError:
            return []
        commands = dig(plan, "commands") or []
    typed = [dig(command, "keystrokes") for command in commands]
    return [keys for keys in typed if isinstance(keys, str)]


def _paired(calls: list[Json], results: list[Json]) -> Iterator[tuple[Json, Json]]:
    """Each call that has a result, with that: by its id, or else by its place."""
    ids = [result.get("source_call_id") for result in results]
    for place, call in enumerate(calls):
        if call.get("tool_call_id") in ids:
            yield call, results[ids.index(call.get("tool_call_id"))]
        elif place < len(results):
            yield call, results[place]


def _read_result(tool: str, is_shell: bool, text: str) -> tuple[str, Status]:
    if is_shell and "returncode" in text[:_RETURNCODE_WITHIN]:
        return worded_results.with_returncode(text)
    is_error = _FAILURE_NOTE in text[-_FAILURE_NOTE_WITHIN:]
    output, status = worded_results.with_exit_line(text.partition("\n[stdout]\n")[0], is_error)
    # Only the tool of this name is known to mark every failure.
    if status == "ok" and tool != "Bash":
        return output, "unknown"
    return output, status


class AtifAdapter(Adapter):
    client = "atif"

    def __init__(self) -> None:
        super().__init__()
        # This was typed into a terminal that shows no new prompt yet.
        self.running: PendingCall | None = None

    @staticmethod
    def knows(record: Json) -> bool:
        return str(record.get("schema_version")).startswith("ATIF-v1")

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        self.describe(id=document.get("session_id"))
        end = 1
        for step in document["steps"]:
            start = locate('"step_id"')
            role = step.get("source")
            if role == "agent":
                role = "assistant"
            yield from self.message(role, step.get("message"), start, step.get("timestamp"))
            results = dig(step, "observation", "results") or []
            texts = [text_of(result.get("content")) for result in results]
            end = locate(texts[-1]) if texts else start
            if typed := _keystrokes(step):
                yield from self._terminal(step, typed, Screen("\n".join(texts)), start, end)
            else:
                for tool, result in _paired(step.get("tool_calls") or [], results):
                    yield self._call(step, tool, text_of(result.get("content")), start, end)
        if self.running:
            yield self.finish(self.running, end, "", "unknown")

    def _call(self, step: Json, tool: Json, text: str, start: int, end: int) -> Event:
        name = tool["function_name"]
        arguments = tool.get("arguments")
        cwd = dig(step, "extra", "cwd")
        self.describe(cwd=cwd)
        command = None
        if name.lower() in _SHELL_TOOLS:
            command = dig(arguments, "command") or dig(arguments, "cmd")
        call = PendingCall(name, command, start, step.get("timestamp"), cwd, arguments)
        return self.finish(call, end, *_read_result(name, call.kind == "shell", text))

    def _terminal(
        self, step: Json, typed: list[str], screen: Screen, start: int, end: int
    ) -> Iterator[Event]:
        """The events in one capture, which covers all commands of a step and shows no exit codes."""
        if self.running:
            self.running.output += screen.lead
            if screen.prompts:
                yield self.finish(self.running, end, "", "unknown")
                self.running = None
        commands = [keys.removesuffix("\n") for keys in typed if keys.strip()]
        for number, place in screen.places_of(commands).items():
            prompt = screen.prompts[place]
            self.describe(cwd=prompt.cwd)
            call = PendingCall("bash", commands[number], start, step.get("timestamp"), prompt.cwd)
            call.output = prompt.output_of(call.text)
            if place == len(screen.prompts) - 1:
                self.running = call
            else:
                yield self.finish(call, end, "", "unknown")


ADAPTER = AtifAdapter
