"""Claude Code: `tool_use` and `tool_result` blocks in `assistant` and `user` rows."""

import re
from collections.abc import Iterator

from memkb.clients import long_output
from memkb.clients.protocol import is_elevated
from memkb.transcripts.adapter import Adapter, PendingCall, by_code, dig, text_of
from memkb.transcripts.events import Event, Status, Turn
from memkb.util.types import Json

_NEVER_RAN = re.compile(
    r"<tool_use_error>|The user doesn't want to|Sibling tool call errored|Cancelled: "
    r"|requires? (?:explicit )?approval|Permission (?:to use|for this)|^Blocked|^BLOCKED"
    r"|hook (?:error|blocked)|was blocked|\[Request interrupted|temporarily unavailable, so"
    r"|requested permissions"
)
_CLIENT_NOTES = re.compile(
    r"^(?:\(\w+ completed with no output\)|Shell cwd was reset to .*|\[(?:rerun|result-id): \w+\]"
    r"|</?persisted-output>|\[error\] tool reported failure)$\n?",
    re.MULTILINE,
)
_TIMED_OUT = re.compile(
    r"Command (?:did not|timed out|exceeded|was).{0,120}(?:moved to the background|backgrounded)"
)
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_EXIT = re.compile(r"(?:Error: )?Exit code (-?\d+)\n?")


def read_result(text: str, is_error: bool) -> tuple[str, Status]:
    """The output and the status in a shell result."""
    if any(cue in text for cue in ("no output)", "cwd was reset", "[re", "<persisted", "[error]")):
        text = _CLIENT_NOTES.sub("", text)
    if code := _EXIT.match(text):
        text = long_output.restored(text[code.end() :])
        once = text[: len(text) // 2].strip()
        text = once if once == text[len(text) // 2 :].strip() else text
        return text, "timeout" if "Command timed out" in text[:200] else by_code(code[1])
    if text.startswith("Command running in background"):
        return "", "refused"  # it shows neither failure nor success
    if _TIMED_OUT.match(text):
        return text.partition("\n")[0], "timeout"
    text = long_output.restored(text)
    if not is_error:
        return text, "ok"
    if _NEVER_RAN.search(text[:400]):
        return text, "refused"
    return text, "timeout" if "Command timed out" in text[:200] else "failed"


class ClaudeCodeAdapter(Adapter):
    client = "claude-code"

    def __init__(self) -> None:
        super().__init__()
        self.chains: dict[object, str] = {}  # the last row of each inline sub-agent
        self.turns: dict[str, tuple[object, Turn]] = {}  # each agent's last, with its message's id

    @staticmethod
    def knows(record: Json) -> bool:
        kind = record.get("type")
        talks = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
        return talks or (isinstance(kind, str) and ("sessionId" in record or "leafUuid" in record))

    def _turn(self, agent: str, message: Json) -> Turn:
        """A message takes a row for each of its calls, and the last has the whole count."""
        name, turn = self.turns.get(agent, (None, None))
        if turn is None or name is None or name != message.get("id"):
            turn = Turn()
            self.turns[agent] = message.get("id"), turn
        if isinstance(usage := message.get("usage"), dict):
            turn.count(*map(usage.get, _COUNTS))
        return turn

    def row(self, row: Json, line: int) -> Iterator[Event]:
        kind, agent = row.get("type"), ""
        if row.get("isSidechain"):
            agent = row.get("agentId") or self.chains.pop(row.get("parentUuid"), None) or str(line)
            self.chains[None if "agentId" in row else row.get("uuid")] = agent
            self.chains.pop(None, None)
        if kind == "progress" and dig(row, "data", "type") == "agent_progress":
            agent = str(dig(row, "data", "agentId") or row.get("parentToolUseID"))
            message = dig(row, "data", "message", "message") or {}
        elif kind in ("user", "assistant"):
            message = row["message"]
        else:
            return
        at, content = row.get("timestamp"), message.get("content")
        if not self.session.cwd:
            self.describe(id=row.get("sessionId"), cwd=row.get("cwd"), started=at)
            self.describe(branch=row.get("gitBranch"))
        if not (agent or row.get("isMeta") or row.get("isCompactSummary")):
            yield from self.message(kind, content, line, at)
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "tool_use":
                shell = block["name"] in ("Bash", "PowerShell")
                command = dig(block, "input", "command") if shell else None
                call = PendingCall(
                    block["name"], command, line, at, row.get("cwd"), block.get("input")
                )
                call.agent, call.turn = agent, self._turn(agent, message)
                call.elevated = is_elevated(block.get("input"))
                self.waiting[block["id"]] = call
            elif done := self.waiting.pop(block.get("tool_use_id"), None):
                text, failed = text_of(block.get("content")), bool(block.get("is_error"))
                if done.kind == "shell":
                    yield self.finish(done, line, *read_result(text, failed))
                else:
                    yield self.finish(done, line, text, "failed" if failed else "ok")
