"""What a hook is told and what it answers, in the same form for every client. Hooks import this."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from memkb.util.types import Json

    Kind = Literal["start", "prompt", "before", "after", "compacting", "compacted", "stop", ""]
    Events = dict[str, Kind]  # a client's names for its events, each with what it means

FAILURE_EVENT = "posttoolusefailure"
# Every client is taken to know these, in lower case: memkb's own names, and the most widespread.
_USUAL_EVENTS: Events = {
    "start": "start",
    "sessionstart": "start",
    "prompt": "prompt",
    "userpromptsubmit": "prompt",
    "before": "before",
    "pretooluse": "before",
    "after": "after",
    "posttooluse": "after",
    FAILURE_EVENT: "after",
    # A compaction that has only begun takes no reply. The next moment that does speaks for it.
    "compacting": "compacting",
    "precompact": "compacting",
    "compacted": "compacted",
    "stop": "stop",
}


def usual_kind(event: str) -> Kind:
    return _USUAL_EVENTS.get(event.lower(), "")


class Moment:
    """A hook's payload. A shell call has a `command`, and any other call has a `tool`."""

    def __init__(self, client: str, event: str, via: str) -> None:
        self.client = client  # the one that is calling
        self.via = via  # the one that the hook was installed for
        self.event = event  # as the client names it
        self.kind = usual_kind(event)  # empty if memkb has nothing to do
        self.is_heard = False  # text in the reply reaches the model, other than as a denial

        self.session = ""
        self.cwd = ""
        self.root = ""  # the folder that the client was opened in, if the payload tells
        self.transcript = ""
        self.record_suffix = ""  # sets apart the recorded calls of a session's further folders
        self.prompt = ""

        self.call_id = ""
        self.command = ""
        self.shell = ""
        self.is_elevated = False  # the command asks to run outside the sandbox
        self.replaceable: Json = {}  # a shell call's arguments, if the reply can surely change them
        self.tool = ""
        self.arguments: Json = {}

        self.output = ""
        self.failed: bool | None = None  # None if the payload cannot tell
        self.cut_short = ""  # "timeout" or "refused", for a call that gave no verdict of its own
        self.passing_file = ""  # holds a long output, and is deleted when the session ends


class Answer:
    """What memkb has to say at a moment."""

    def __init__(self, text: str = "", deny: bool = False, notice: str = "") -> None:
        self.text = text
        self.deny = deny
        self.notice = notice  # for the user, not the agent
        self.arguments: Json = {}  # all of them, to run the call with in place of its own

    @property
    def with_notice(self) -> str:
        """The text for a client that cannot show the user anything, so that the agent must."""
        if not self.notice:
            return self.text
        from memkb.lesson import marker

        relayed = marker.wrap(f"Tell the user: {self.notice}")
        if not self.text:
            return relayed
        return f"{self.text}\n{relayed}"
