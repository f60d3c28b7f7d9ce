"""A lesson's values, with its trigger and its change."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict, cast

from memkb.lesson.scope import place_of

PLATFORMS = ("linux", "macos", "windows")
ChangeKind = Literal[
    "replace", "drop", "add", "quote", "move", "set", "value", "first", "escalate", "path", "tool"
]


class Trigger(TypedDict, total=False):
    """Which calls would fail the same way. A plain mapping, so that hooks can load it fast."""

    tool: str  # `shell` if left out; `edit`, `read`, `search`, or a tool's name, with `*`
    program: str
    args: list[str]  # leading arguments, flags aside
    has: list[str]  # flags or other words, all of which it has
    lacks: list[str]  # none of which it has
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
    """What the working call does differently. `lesson.change` says what each kind means."""

    kind: ChangeKind
    old: str
    new: str


class Card(TypedDict, total=False):
    """A lesson as hooks know it: a plain mapping of the fields of `Lesson` that are set.

    Only the keys that some code reads are declared here. The card of a session's own fix keeps
    its empty fields too, so ask whether a value is true, and not whether its key is there.
    """

    id: str  # missing from a session's own fix
    title: str
    tip: str
    failed: str
    error: str
    worked: str
    cause: str
    tool: str
    scope: str
    key: str
    platform: Sequence[str]
    applies_when: Sequence[str]
    avoid_when: Sequence[str]
    trigger: Trigger
    change: Change
    rule: str
    shell: str
    error_pattern: str
    families: Sequence[str]
    risk: str
    seen: int
    created: str
    verified: str
    correction: bool

    # Hooks add these.
    own: str  # the name of a session's own fix
    guard: str  # what to do about a call that the trigger fits
    instead: str  # the call at hand, as it would work


class Lesson(NamedTuple):
    """A lesson file, read. `text` is the file itself, so that a rewrite loses nothing.

    A field is read from the front matter's key of its name, as a text, a list, a number or a yes,
    by the type of its default. Only a field that needs more than that is named in `formats`.

    Like all that a prompt's hook loads, it is no dataclass: those would be a tenth of its cost.
    """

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
    tool: str = ""  # the failed command's program; the store works it out
    query: str = ""  # the standing query that it answers
    category: str = ""
    tags: Sequence[str] = ()
    scope: str = "global"
    key: str = ""  # within its scope: the project, or the language
    platform: Sequence[str] = ()
    applies_when: Sequence[str] = ()
    avoid_when: Sequence[str] = ()
    trigger: Trigger | None = None
    change: Change | None = None
    rule: str = ""  # the one that wrote it, if rules did
    shell: str = ""
    error_pattern: str = ""  # knows the failure in an output, in place of its signature
    families: Sequence[str] = ()  # of the backlog, if it was taught from there
    taught: str = ""  # the time of the last sighting that it was taught from
    risk: str = ""
    origin: str = ""
    supersedes: Sequence[str] = ()
    seen: int = 1  # in how many sessions
    version: int = 1
    created: str = ""
    verified: str = ""
    by_model: bool = False
    correction: bool = False  # a rule that the user gave; its call may well succeed
    retired: bool = False
    merged_into: str = ""
    failure: Sequence[str] = ()  # of a rejection: hashes that know it again
    reason: str = ""  # why it was rejected or retired

    @property
    def place(self) -> str:
        """Scope and key as one word: `repo:github.com/acme/shop`, `language:go`, `global:`."""
        return place_of(self.scope, self.key)

    @property
    def project(self) -> str:
        """The key of the one project that it belongs to, or nothing if its scope is wider."""
        if self.scope == "repo":
            return self.key
        return ""

    def serves(self, project: str) -> bool:
        """Is it of that project, or of a wider scope? `Situation` tells whether it applies right now."""
        return self.scope != "repo" or self.place == place_of("repo", project)

    @property
    def card(self) -> Card:
        """Its fields that are set, but for the file's text. Hooks know a lesson in this form."""
        card = {}
        for name, value in zip(self._fields, self, strict=True):
            if value and name != "text":
                card[name] = value
        return cast(Card, card)
