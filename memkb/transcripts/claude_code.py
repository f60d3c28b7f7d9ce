"""Claude Code: `tool_use` and `tool_result` blocks in `assistant` and `user` rows."""

from collections.abc import Iterator

from memkb.clients.payloads import is_elevated
from memkb.transcripts import worded_results
from memkb.transcripts.adapter import Adapter, PendingCall, dig, text_of
from memkb.transcripts.events import Event, Turn
from memkb.util.types import Json

_SHELL_TOOLS = ("Bash", "PowerShell")
_TOKEN_COUNTS = ("input_tokens", "cache_creation_input_tokens", "output_tokens")


class ClaudeCodeAdapter(Adapter):
    client = "claude-code"

    def __init__(self) -> None:
        super().__init__()
        self.chains: dict[object, str] = {}  # each nameless sub-agent, by the id of its last row
        self.turns: dict[str, tuple[object, Turn]] = {}  # each agent's last, with its message's id

    @staticmethod
    def knows(record: Json) -> bool:
        kind = record.get("type")
        if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
            return True
        return isinstance(kind, str) and ("sessionId" in record or "leafUuid" in record)

    def row(self, row: Json, line: int) -> Iterator[Event]:
        kind = row.get("type")
        agent = ""
        if row.get("isSidechain"):
            agent = self._sub_agent(row, line)
        if kind in ("user", "assistant"):
            message = row["message"]
        elif kind == "progress" and dig(row, "data", "type") == "agent_progress":
            agent = str(dig(row, "data", "agentId") or row.get("parentToolUseID"))
            message = dig(row, "data", "message", "message") or {}
        else:
            return
        at = row.get("timestamp")
        content = message.get("content")
        if not self.session.cwd:
            self.describe(
                id=row.get("sessionId"), cwd=row.get("cwd"), started=at, branch=row.get("gitBranch")
            )
        # Only the main conversation has the user in it, and the client writes some of its rows itself.
        if not (agent or row.get("isMeta") or row.get("isCompactSummary")):
            yield from self.message(kind, content, line, at)
        if isinstance(content, list):
            yield from self._blocks(row, message, agent, line)

    def _sub_agent(self, row: Json, line: int) -> str:
        """The name of a row's sub-agent. One that has none is named after the line it starts on."""
        agent: str = row.get("agentId") or self.chains.pop(row.get("parentUuid"), None) or str(line)
        if "agentId" not in row and row.get("uuid") is not None:
            self.chains[row["uuid"]] = agent
        return agent

    def _blocks(self, row: Json, message: Json, agent: str, line: int) -> Iterator[Event]:
        for block in message["content"]:
            if block.get("type") == "tool_use":
                call = _call(block, row, line)
                call.agent = agent
                call.turn = self._turn(agent, message)
                self.waiting[block["id"]] = call
            elif ended := self.waiting.pop(block.get("tool_use_id"), None):
                yield self._result(ended, block, line)

    def _turn(self, agent: str, message: Json) -> Turn:
        """A message's turn. It takes a row for each of its calls, and the last has the whole count."""
        last_id, turn = self.turns.get(agent, (None, None))
        if turn is None or last_id is None or last_id != message.get("id"):
            turn = Turn()
            self.turns[agent] = message.get("id"), turn
        usage = message.get("usage")
        if isinstance(usage, dict):
            turn.count(*map(usage.get, _TOKEN_COUNTS))
        return turn

    def _result(self, call: PendingCall, block: Json, line: int) -> Event:
        text = text_of(block.get("content"))
        is_error = bool(block.get("is_error"))
        if call.kind == "shell":
            return self.finish(call, line, *worded_results.with_exit_line(text, is_error))
        return self.finish(call, line, text, "failed" if is_error else "ok")


def _call(block: Json, row: Json, line: int) -> PendingCall:
    arguments = block.get("input")
    command = None
    if block["name"] in _SHELL_TOOLS:
        command = dig(arguments, "command")
    at = row.get("timestamp")
    call = PendingCall(block["name"], command, line, at, row.get("cwd"), arguments)
    call.elevated = is_elevated(arguments)
    return call


ADAPTER = ClaudeCodeAdapter
