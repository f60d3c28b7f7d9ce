"""ATIF, whose results look different for each agent that writes it."""

import re
from collections.abc import Iterator

from memkb.errors import FormatError
from memkb.transcripts import claude_code, mini_swe_agent
from memkb.transcripts.adapter import Adapter, Locate, PendingCall, dig, text_of
from memkb.transcripts.events import Event
from memkb.util import jsonio
from memkb.util.types import Json

_PROMPT = re.compile(r"^(?:\(\S+\) )?[\w.-]+@[\w.-]+:(\S*)[#$](?: |$)", re.MULTILINE)
_SHELL_TOOLS = ("bash", "shell", "execute_bash", "run_shell_command", "exec_command")


class AtifAdapter(Adapter):
    client = "atif"

    def __init__(self) -> None:
        super().__init__()
        self.running: PendingCall | None = (
            None  # typed into a terminal that shows no new prompt yet
        )

    @staticmethod
    def knows(record: Json) -> bool:
        return str(record.get("schema_version")).startswith("ATIF-v1")

    def document(self, document: Json, locate: Locate) -> Iterator[Event]:
        self.describe(id=document.get("session_id"))
        line = 1
        for step in document["steps"]:
            start, at = locate('"step_id"'), step.get("timestamp")
            role = "assistant" if step.get("source") == "agent" else step.get("source")
            yield from self.message(role, step.get("message"), start, at)
            results, calls = dig(step, "observation", "results") or [], step.get("tool_calls") or []
            texts = [text_of(result.get("content")) for result in results]
            line = locate(texts[-1]) if texts else start
            if typed := _keystrokes(step, calls):
                keys = [
                    PendingCall("bash", text.removesuffix("\n"), start, at)
                    for text in typed
                    if text.strip()
                ]
                yield from self._screen(keys, "\n".join(texts), line)
                continue
            ids = [result.get("source_call_id") for result in results]
            for number, tool in enumerate(calls):
                number = (
                    ids.index(tool.get("tool_call_id"))
                    if tool.get("tool_call_id") in ids
                    else number
                )
                if number < len(texts):
                    yield self._call(step, tool, texts[number], start, line)
        if self.running:
            yield self.finish(self.running, line, "", "unknown")

    def _call(self, step: Json, tool: Json, text: str, start: int, line: int) -> Event:
        name, cwd = tool["function_name"], dig(step, "extra", "cwd")
        command = dig(tool, "arguments", "command") or dig(tool, "arguments", "cmd")
        self.describe(cwd=cwd)
        call = PendingCall(
            name,
            command if name.lower() in _SHELL_TOOLS else None,
            start,
            step.get("timestamp"),
            cwd,
            tool.get("arguments"),
        )
        if call.kind == "shell" and "returncode" in text[:40]:
            return self.finish(call, line, *mini_swe_agent.read_result(text))
        failed = "[error] tool reported failure" in text[-80:]
        output, status = claude_code.read_result(text.partition("\n[stdout]\n")[0], failed)
        return self.finish(
            call, line, output, "unknown" if status == "ok" and name != "Bash" else status
        )

    def _screen(self, calls: list[PendingCall], screen: str, line: int) -> Iterator[Event]:
        """One capture covers all commands of a step: cut it at the prompts."""
        screen = re.sub(r"(?s)\A.*?(?:New Terminal Output|Current Terminal Screen):\n", "", screen)
        spill, *rest = _PROMPT.split(screen.rstrip())
        shown = list(zip(rest[::2], rest[1::2], strict=True))
        if self.running:
            self.running.output += spill
            if shown:
                yield self.finish(self.running, line, "", "unknown")
                self.running = None
        found, limit = [], len(shown)
        for call in reversed(calls):  # backwards, as a full screen repeats older output first
            echo = call.text.split("\n")[0]
            for at in reversed(range(limit)):
                if shown[at][1].replace("\n", "").startswith(echo):
                    found.append((call, at))
                    limit = at
                    break
        for call, at in reversed(found):
            call.cwd, text = shown[at]
            self.describe(cwd=call.cwd)
            wrapped = r"\n?".join(map(re.escape, call.text.split("\n")[0][:500]))
            call.output = re.sub(rf"\A{wrapped}.*\n?(?:>(?: .*)?\n)*", "", text)
            if at == len(shown) - 1:
                self.running = call
            else:
                yield self.finish(call, line, "", "unknown")


def _keystrokes(step: Json, calls: list[Json]) -> list[str]:
    commands = [call.get("arguments") for call in calls]
    message = text_of(step.get("message"))
    if not calls and step.get("source") == "agent" and '"keystrokes"' in message:
        try:
            commands = (
                dig(jsonio.loads(message[message.find("{") : message.rfind("}") + 1]), "commands")
                or []
            )
        except FormatError:
            return []
    return [keys for command in commands if isinstance(keys := dig(command, "keystrokes"), str)]
