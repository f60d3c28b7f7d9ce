"""The registry of the coding agents that memkb works in. Hooks import this.

Each name in `CLIENTS` has a module here, which ends with `CLIENT = ...`. A module is loaded only
when it is asked for, so a hook pays for no other client than its own.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Answer, Moment
    from memkb.clients.protocol import Client
    from memkb.util.types import Json

CLIENTS = (
    "claude-code",
    "codex",
    "copilot",
    "cursor",
    "gemini",
    "pi",
    "opencode",
)
# A payload with one of these lacks the end of a long output, or has a result that the transcript
# will lack. The front starts the hook for it, whichever client the hook was installed for.
MARKS_TO_KEEP = ('"persistedOutputPath"', "Output too large", '"cursor_version"')


def get(name: str) -> Client:
    if name not in CLIENTS:
        raise ValueError(f"the client must be one of {', '.join(CLIENTS)}")
    # This does what `importlib.import_module` does, and spares the hook that import.
    module = __import__(f"memkb.clients.{name.replace('-', '_')}", fromlist=["CLIENT"])
    client: Client = module.CLIENT
    return client


def everyone() -> list[Client]:
    return [get(name) for name in CLIENTS]


def running() -> list[str]:
    """The name of the client whose shell this is, in a list that is empty if there is none."""
    # Some also set the first client's variable, so that one is asked last.
    for client in reversed(everyone()):
        if any(os.environ.get(name) for name in client.shell_variables):
            return [client.name]
    return []


def headless() -> dict[str, Client]:
    """The clients that can serve as a model, by their program's name."""
    return {client.program: client for client in everyone() if client.is_headless}


def _real_client(named: str, payload: Json) -> str:
    """The client that is calling, as three others also run hooks that were written for Claude Code.

    Their signs stand here and not in their modules, which each such hook would then have to load.
    """
    if named != "claude-code":
        return named
    if "cursor_version" in payload:
        return "cursor"
    if "timestamp" in payload and os.environ.get("COPILOT_CLI"):
        return "copilot"
    transcript = str(payload.get("transcript_path")).replace("\\", "/")
    if transcript.rpartition("/")[2].startswith("rollout-"):
        return "codex"
    return named


def read(named: str, event: str, data: bytes) -> Moment:
    """The moment that a hook's payload tells of. `named` is the client that it was installed for."""
    payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    return get(_real_client(named, payload)).read(payload, event, named)


def reply(moment: Moment, answer: Answer) -> str:
    """What the hook prints, in the form that the calling client reads."""
    client = get(moment.client)
    body = {key: value for key, value in client.reply(moment, answer).items() if value}
    if not body:
        return client.silence
    return json.dumps(body)
