"""A lesson, its evidence, and a lesson to be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from memkb.lesson.action import Action
from memkb.util.types import Json

SCOPES = ("global", "repo", "language", "runtime", "agent", "task-family", "hpc-domain")
PLATFORMS = ("linux", "macos", "windows")
CATEGORIES = (
    *("build", "deploy", "config", "api", "permissions"),
    *("data", "logic", "network", "dependency"),
)
TOOL_FAILURES = "tool-failures"


class Trigger(TypedDict, total=False):
    """Which calls would fail the same way. A plain mapping, so that hooks can load it fast."""

    tool: str  # `shell` if left out; `edit`, `read`, `search`, or a tool's name, with `*`
    program: str
    args: list[str]  # leading arguments, flags aside
    has: list[str]
    lacks: list[str]
    unquoted: list[str]  # starts of words that the shell would expand
    marks: list[str]  # of syntax, as `shell.marks` names them
    shell: str  # fires only under this one
    paths: list[str]  # globs from the repository's root
    matches: str  # a regular expression
    outside_quotes: bool  # `matches` does not see quoted text or comments
    cwd: str  # a glob from the repository's root
    inside: str  # the host or the container that the program runs in, with `*`
    missing: bool  # fires only while the program is not on PATH, or the paths are not there
    sandboxed: bool  # does not fire for a call that is known to run outside the sandbox


class Change(TypedDict, total=False):
    """What the working call does differently. `lesson.change` has the kinds."""

    kind: str
    old: str
    new: str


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
    change: Change | None = None
    rule: str = ""  # the one that wrote it, if rules did
    shell: str = ""
    error_pattern: str = ""  # knows the failure in an output, in place of its signature
    families: list[str] = field(default_factory=list)  # of the backlog, if it was taught from there
    taught: str = ""  # the time of the last sighting that it was taught from
    risk: str = ""
    origin: str = ""
    supersedes: list[str] = field(default_factory=list)
    seen: int = 1
    version: int = 1
    created: str = ""
    verified: str = ""
    by_model: bool = False
    correction: bool = False  # a rule that the user gave; its call may well succeed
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
class Failure:
    """One sighting of a cause, by which a lesson that is there may know it."""

    project: str
    action: Action
    error: str
    is_example: bool  # the one that the lesson quotes


@dataclass(frozen=True, slots=True)
class Candidate:
    """What every source hands to the write path: a lesson to be, and the proof of it."""

    meta: Json  # front matter, without the id
    body: str
    evidence: Evidence
    session: str
    identity: str = ""  # what the id hashes, for a lesson that has no signature
    seal: Callable[[], str] | None = None  # gives the evidence's hash, which takes a second reading
    failure: Failure | None = None  # of one of several sightings that share a cause's text
