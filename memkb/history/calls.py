"""A past call, as the history keeps it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from memkb.lesson.action import Action
from memkb.util.homes import SETTLED
from memkb.util.redact import Redactor
from memkb.util.text import visible

# `unsure` exited with 0, but may have failed in silence. `void` says nothing either way: the user
# refused it, or it was a check whose answer was no. `hidden` printed an error, and exited with 0.
Outcome = Literal["good", "unsure", "void", "failed", "hidden", "blocked", "timeout"]
FAILURES = ("failed", "hidden", "blocked", "timeout")


@dataclass(slots=True, eq=False)
class Source:
    """A transcript, and its calls in the order in which they ended."""

    path: str
    client: str
    session: str
    project: str
    platform: str
    constant: list[str] = field(default_factory=list)  # what its shell prints whatever is run
    secrets: list[str] = field(default_factory=list)  # fingerprints of those that it has shown
    calls: list["Call"] = field(default_factory=list, repr=False)


@dataclass(slots=True, eq=False)
class Call:
    """One call of a tool, and what came of it. `tool`, `text`, `cwd` and `paths` are as in an Action."""

    source: Source
    outcome: Outcome
    tool: str
    text: str
    cwd: str
    paths: Sequence[str]
    at: str
    first_line: int
    last_line: int
    agent: str
    errors: Sequence[str] = ()  # the lines that best say what went wrong, the best first
    output: str = ""  # a few lines around them; of a good call, those that sound wrong
    said: str = ""  # the agent's next words
    shell: str = ""  # the one that ran it, if that is known
    is_elevated: bool = False  # it ran outside the client's sandbox
    tokens: int = 0  # of the model's turn that made it, if it is that turn's first failure
    # These are not stored, so only a call that has just been read has them.
    typed: str = ""  # the whole command line, not redacted
    was_cancelled: bool = False
    _action: Action | None = field(default=None, init=False, repr=False)

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def has_succeeded(self) -> bool:
        """As far as can be told. A call that is void has neither failed nor succeeded."""
        return self.outcome in ("good", "unsure")

    def acquit(self, outcome: Outcome) -> None:
        """Give another outcome to a call that had been taken for a failure."""
        self.outcome = outcome
        self.errors = ()
        self.output = ""

    @property
    def error(self) -> str:
        if not self.errors:
            return ""
        return self.errors[0]

    @property
    def action(self) -> Action:
        """The call as triggers see it. It is kept until the text changes, so that it is parsed once."""
        if self._action is None or self._action.text is not self.text:
            self._action = Action(self.text, self.tool, self.cwd, self.paths)
            self._action.shell = self.shell
            self._action.is_elevated = self.is_elevated
        return self._action

    @property
    def session(self) -> str:
        # A person's captures have no sessions, so each day counts as one.
        if self.source.client == "shell":
            return self.day
        return self.source.session

    @property
    def day(self) -> str:
        return self.at[: len("2026-01-01")]


def order(call: Call) -> tuple[str, str, int]:
    """A key that sorts calls oldest first, and the same on every run."""
    return call.at, call.source.path, call.first_line


def sessions(calls: Iterable[Call]) -> int:
    return len({call.session for call in calls})


def _redactions(calls: Sequence[Call], redactor: Redactor) -> dict[str, str]:
    """Each text of some calls that holds a secret, and what it becomes."""
    distinct: set[str] = set()
    for call in calls:
        distinct.update((call.text, call.cwd, call.output, call.said, *call.errors))
    texts = sorted(distinct)
    pairs = zip(texts, redactor.redact(*texts), strict=True)
    return {old: new for old, new in pairs if old != new}


def redact_calls(calls: Sequence[Call], redactor: Redactor) -> None:
    """Redact calls together, so that a secret that one was given is hidden where another prints it."""
    changed = _redactions(calls, redactor)
    if not changed:
        return
    for call in calls:
        # The paths come from these two, and so can hold no other secret.
        if call.text in changed or call.cwd in changed:
            call.paths = redactor.redact(*call.paths)
        call.text = changed.get(call.text, call.text)
        call.cwd = changed.get(call.cwd, call.cwd)
        call.output = changed.get(call.output, call.output)
        call.said = changed.get(call.said, call.said)
        call.errors = [changed.get(line, line) for line in call.errors]


def shown(calls: Iterable[Call]) -> list[Call]:
    """Copies that may leave the history. They are redacted again, as the rules may have improved."""
    copies = [replace(call) for call in calls]
    redact_calls(copies, Redactor(SETTLED))
    for call in copies:
        call.text = visible(call.text)
        call.output = visible(call.output)
        call.said = visible(call.said)
        call.errors = [visible(line) for line in call.errors]
    return copies
