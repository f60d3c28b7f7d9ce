"""The coding agents that memkb works in: one module for each. Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.clients.protocol import Answer, Client, Moment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.util.types import Json

CLIENTS = ("claude-code", "codex", "copilot", "cursor", "gemini", "pi", "opencode")


def get(name: str) -> Client:
    if name not in CLIENTS:
        raise ValueError(f"the client must be one of {', '.join(CLIENTS)}")
    module = __import__(f"memkb.clients.{name.replace('-', '_')}", fromlist=["CLIENT"])
    client: Client = module.CLIENT
    return client


def everyone() -> list[Client]:
    return [get(name) for name in CLIENTS]


def running() -> list[str]:
    """The name of the client whose shell this is, if any. Some also set the first one's variable."""
    for client in reversed(everyone()):
        if any(os.environ.get(name) for name in client.shell_variables):
            return [client.name]
    return []


def headless() -> dict[str, Client]:
    """The clients that can serve as a model, by their program's name."""
    return {each.program: each for each in everyone() if each.is_headless}


def _real_client(named: str, payload: Json) -> str:
    """Codex, Copilot and Cursor also run hooks that were written for Claude Code."""
    if named != "claude-code":
        return named
    if "cursor_version" in payload:
        return "cursor"
    if "timestamp" in payload and os.environ.get("COPILOT_CLI"):
        return "copilot"
    transcript = str(payload.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
    return "codex" if transcript.startswith("rollout-") else named


def read(named: str, event: str, data: bytes) -> Moment:
    """A hook's payload. `named` is the client that the hook was installed for."""
    payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    return get(_real_client(named, payload)).read(payload, event, named)


def reply(moment: Moment, answer: Answer) -> str:
    client = get(moment.client)
    body = {key: value for key, value in client.reply(moment, answer).items() if value}
    return json.dumps(body) if body else client.silence
