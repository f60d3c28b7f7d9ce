"""The values that pass between layers."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Status = Literal["ok", "failed", "unknown", "refused", "timeout"]

SCOPES = ("global", "repo", "language", "runtime", "agent", "task-family", "hpc-domain")
PLATFORMS = ("linux", "macos", "windows")
CATEGORIES = (
    *("build", "deploy", "config", "api", "permissions"),
    *("data", "logic", "network", "dependency"),
)
TOOL_FAILURES = "tool-failures"


@dataclass(frozen=True, slots=True)
class Event:
    """One thing that happened in a session: a call with its result, or a message."""

    kind: Literal["shell", "edit", "tool", "user", "assistant"]
    text: str  # the command line, the tool's name or the message
    lines: tuple[int, int]
    output: str = ""
    status: Status = "unknown"
    cwd: str = ""
    at: str = ""
    agent: str = ""  # tells interleaved sub-agents apart
    elevated: bool = False  # ran outside the client's sandbox


@dataclass(slots=True)
class Session:
    """What a transcript says of itself. An adapter fills it in as it reads."""

    client: str
    id: str = ""
    cwd: str = ""
    remote: str = ""
    started: str = ""


class Trigger(TypedDict, total=False):
    """Which commands would fail the same way. A plain mapping, so that hooks can load it fast."""

    program: str
    args: list[str]  # leading arguments, flags aside
    has: list[str]
    lacks: list[str]
    unquoted: list[str]  # starts of words that the shell would expand
    cwd: str  # relative to the repository
    missing: bool  # fires only while the program is not on PATH


@dataclass(frozen=True, slots=True)
class Lesson:
    """A lesson file, read. `text` is the file itself, so that a rewrite loses nothing."""

    id: str
    title: str
    text: str = ""
    path: str = ""  # within its base
    tip: str = ""
    failed: str = ""
    error: str = ""
    worked: str = ""
    cause: str = ""
    prevention: str = ""
    tool: str = ""
    query: str = ""
    category: str = ""
    tags: list[str] = field(default_factory=list)
    scope: str = "global"
    key: str = ""
    platform: list[str] = field(default_factory=list)
    applies_when: list[str] = field(default_factory=list)
    avoid_when: list[str] = field(default_factory=list)
    trigger: Trigger | None = None
    risk: str = ""
    origin: str = ""
    supersedes: list[str] = field(default_factory=list)
    seen: int = 1
    version: int = 1
    created: str = ""
    verified: str = ""
    by_model: bool = False
    retired: bool = False
    merged_into: str = ""
    reason: str = ""  # why it was rejected or retired

    @property
    def place(self) -> str:
        """Scope and key as one word: `repo:github.com/acme/shop`, `language:go`, `global:`."""
        return f"{self.scope}:{'' if self.scope == 'global' else self.key.lower()}"


@dataclass(frozen=True, slots=True)
class Evidence:
    """An excerpt of a source. Its name depends on `at` and `body` alone."""

    body: str
    source: str
    lines: tuple[int, int]
    sha256: str
    client: str
    at: str


@dataclass(frozen=True, slots=True)
class Candidate:
    """What every source hands to the write path: a lesson to be, and the proof of it."""

    meta: Json  # front matter, without the id
    body: str
    evidence: Evidence
    session: str
    identity: str = ""  # what the id hashes, for a lesson that has no signature
    tentative: bool = False  # proposed only once a second session shows it


@dataclass(frozen=True, slots=True)
class Incident:
    """A failure and what the gate made of it: a lesson's parts, or the reason for a no."""

    failed: tuple[Event, ...]  # redacted; later ones are further attempts
    error: str
    lines: tuple[int, int]
    reason: str = ""  # empty for a yes
    worked: tuple[Event, ...] = ()
    meta: Json = field(default_factory=dict)
    body: str = ""
    excerpt: str = ""
    tentative: bool = False
