"""What every transcript format is read into."""

from typing import Any, Literal, NamedTuple

CallKind = Literal["shell", "edit", "tool"]
Role = Literal["user", "assistant"]
# A call is "refused" if it never ran or never ended, and so shows neither failure nor success.
Status = Literal["ok", "failed", "unknown", "refused", "timeout"]


class Turn:
    """One reply of the model. Its tokens may be recorded only after its calls have ended."""

    __slots__ = ("tokens",)

    def __init__(self, *counts: object) -> None:
        self.count(*counts)

    def count(self, *counts: object) -> None:
        """Set its tokens to the sum of what it wrote, and what it read that was not cached."""
        self.tokens = max(0, sum(each for each in counts if type(each) is int))


class Event(NamedTuple):
    """One thing that happened in a session: a call with its result, or a message."""

    kind: CallKind | Role
    text: str  # the command line, the tool's name or the message
    lines: tuple[int, int]  # the first and the last, in the transcript
    output: str = ""
    status: Status = "unknown"
    cwd: str = ""
    at: str = ""
    agent: str = ""  # tells interleaved sub-agents apart
    elevated: bool = False  # ran outside the client's sandbox
    arguments: Any = None  # of a tool other than the shell, as the client recorded them
    shell: str = ""  # the one that ran it, if the transcript tells
    turn: Turn | None = None  # in which the call was made

    @property
    def is_call(self) -> bool:
        return self.kind not in ("user", "assistant")


class Session:
    """What a transcript says of itself. An adapter fills it in as it reads.

    It is no dataclass, as an ingest that finds nothing new has no time to load that module.
    """

    def __init__(
        self,
        client: str,
        id: str = "",
        cwd: str = "",
        remote: str = "",
        branch: str = "",
        started: str = "",
        shell: str = "",
    ) -> None:
        self.client = client
        self.id = id
        self.started = started
        self.shell = shell
        self.cwd = cwd
        self.remote = remote
        self.branch = branch
