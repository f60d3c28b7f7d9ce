"""A client with no command hooks, for which an extension of memkb's speaks. Hooks import this."""

from __future__ import annotations

import json
import os

from memkb.clients.payloads import text_of
from memkb.clients.protocol import Client, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memkb.clients.moment import Answer, Moment
    from memkb.util.types import Json


def _source(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


class ScriptedClient(Client):
    """Its `hooks_file` is the extension, which uses memkb's own names for events and keys."""

    script = ""  # the file beside its module that handles its events; `ask.js` goes before it

    def extension(self, hook: str, front: str) -> str:
        """The text of the extension, given the paths of `memkb-hook` and `memkb-front`."""
        asking = _source("ask.js").replace("@CLIENT@", self.name)
        asking = asking.replace("@HOOK@", json.dumps(hook)).replace("@FRONT@", json.dumps(front))
        return asking + _source(self.script)

    def result(self, moment: Moment, response: Any, payload: Json) -> Result | None:
        return Result(text_of(payload.get("output")), payload.get("exit"))

    def reply(self, moment: Moment, answer: Answer) -> Json:
        text_key = "deny" if answer.deny else "context"
        return {
            text_key: answer.text,
            "command": answer.arguments.get("command"),
            "notice": answer.notice,
        }

    def made_up_failure(self, error: str) -> tuple[str, Json]:
        return "after", {"output": error, "exit": 1}
