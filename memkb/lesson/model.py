"""A lesson, its evidence, and a lesson to be."""

from dataclasses import dataclass, field
from typing import TypedDict

from memkb.util.types import Json

SCOPES = ("global", "repo", "language", "runtime", "agent", "task-family", "hpc-domain")
PLATFORMS = ("linux", "macos", "windows")
CATEGORIES = (
    *("build", "deploy", "config", "api", "permissions"),
    *("data", "logic", "network", "dependency"),
)
TOOL_FAILURES = "tool-failures"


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
