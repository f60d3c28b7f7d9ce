"""Turn a transcript's events into the calls that the history keeps."""

import re
from collections import Counter, deque

from memkb.env import forgotten
from memkb.history import arguments, repairs
from memkb.history.calls import Call, Source, redact_calls
from memkb.history.excerpt import head
from memkb.history.outcomes import Outcomes
from memkb.known_errors.patterns import Patterns
from memkb.lesson import marker
from memkb.lesson.action import SHELL, Action, Root
from memkb.shell.output import unframed
from memkb.transcripts.events import Event, Turn
from memkb.util.homes import user_at
from memkb.util.redact import Redactor

MAX_CALLS = 50_000  # of one transcript, the latest
_CALL_CHARS = 1000
_HEARD_CHARS = 2000  # of a message of the agent
_SAID_CHARS = 220
_SAID_WITHIN = 3  # calls after a failure in which the agent's words may be about it
_CONSTANT_LINES = 3  # the commonest errors, which are looked at for being constant
_PROGRAMS_OF_A_CONSTANT = 3  # that must have printed a line, and exited well
_TEXTS_AT_ONCE = 200  # that are searched for secrets
_ZSH_SPEAKS = re.compile(r"(?:\(eval\)|zsh):")
_BASH_SPEAKS = re.compile(r"\S*\bbash: (?:-c: |eval: )?line \d")
_SHOWS_SECRETS = re.compile(
    r"\b(?:print)?env\b|secret|token|passw|credential|\bauth\b|login|\bexport\b|\.\w+rc\b|api.?key"
)


def _constant_lines(commands: list[Call]) -> list[str]:
    """The lines that most commands print, whatever they are, as a broken profile makes them do."""
    counts: Counter[str] = Counter()
    for call in commands:
        for line in call.errors:
            counts[line] += 1
    found = []
    for line, count in counts.most_common(_CONSTANT_LINES):
        programs = set()
        for call in commands:
            if call.outcome == "hidden" and line in call.errors:
                programs.add(call.text.partition(" ")[0])
        if 2 * count > len(commands) and len(programs) >= _PROGRAMS_OF_A_CONSTANT:
            found.append(line)
    return found


def _shell_that_spoke(earlier: list[Call], new: list[Call]) -> str:
    """Where the client does not say which shell it runs, the shell's own complaints do."""
    errors: set[str] = set()
    for call in new:
        errors.update(call.errors)
    if any(map(_ZSH_SPEAKS.match, errors)):
        return "zsh"
    for call in reversed(earlier):
        if call.shell:
            return call.shell
    # Scripts run in bash under any shell, so its complaints count least.
    if any(map(_BASH_SPEAKS.match, errors)):
        return "bash"
    return ""


class Recorder:
    """Adds to a source whose calls so far are those before the first event that it is fed."""

    def __init__(self, source: Source, root: str, patterns: Patterns) -> None:
        self._source = source
        self._root = Root(root)
        self._outcomes = Outcomes(self._root, patterns, source.platform)
        self._earlier = source.calls
        self._redactor = Redactor(user_at(root), [*source.secrets, *forgotten.fingerprints()])
        self._unlearned: list[str] = []  # texts that may give a secret away, and are not kept whole
        self._repaired = repairs.asked_in(source.session)
        self._first_failures: dict[Turn, Call] = {}
        self._calls: deque[Call] = deque(maxlen=MAX_CALLS)
        self._recent: deque[Call | None] = deque(maxlen=_SAID_WITHIN)  # None if it needs no words
        for call in source.calls[-_SAID_WITHIN:]:
            self._await_words(call)

    def feed(self, event: Event) -> None:
        if event.kind == "assistant":
            self._hear(event.text)
        elif event.kind == "user":
            # What the agent says next is an answer to the user, and not about a failure.
            self._recent.clear()
        elif event.kind == "shell" and not marker.is_own_command(event.text):
            output = unframed(event.output)
            if output is not event.output:
                event = event._replace(output=output)
            self._add(event, self._root.command(event.text, event.cwd, event.shell))
        elif event.kind in ("edit", "tool") and not marker.is_own_tool(event.text):
            kept = arguments.kept(event.text, event.arguments)
            self._add(event, self._root.call(event.text, kept, event.cwd))

    def _hear(self, text: str) -> None:
        """Give the agent's words to the failures just before them, whose cause they often name."""
        if not any(self._recent):
            return
        before_code = text.partition("```")[0][:_HEARD_CHARS]
        prose = " ".join(self._root.portable(before_code).split())
        for call in self._recent:
            if call and len(call.said) < _SAID_CHARS // 2 and prose not in call.said:
                call.said = head(f"{call.said} {prose}".strip(), _SAID_CHARS)

    def _await_words(self, call: Call) -> None:
        # Only the main agent's words are in a transcript.
        needs_words = call.has_failed and not call.agent
        self._recent.append(call if needs_words else None)

    def _note_secrets(self, event: Event, action: Action) -> None:
        """Few outputs can show a secret, and a search of all would double the cost of reading."""
        if event.kind == "shell" and (len(event.text) > _CALL_CHARS or "\n" in event.text):
            self._unlearned.append(event.text)
        about = f"{action.text[:_CALL_CHARS]} {action.paths}".lower()
        if event.status == "failed" or _SHOWS_SECRETS.search(about):
            self._unlearned.append(event.output)
        if len(self._unlearned) > _TEXTS_AT_ONCE:
            self._learn_secrets()

    def _learn_secrets(self) -> None:
        self._redactor.learn("\n;\n".join(self._unlearned))
        self._unlearned.clear()

    def _add(self, event: Event, action: Action) -> None:
        self._note_secrets(event, action)
        action.text = head(action.text, _CALL_CHARS)
        call = Call(
            self._source,
            "good",
            action.tool,
            action.text,
            action.cwd,
            action.paths,
            event.at,
            *event.lines,
            event.agent,
        )
        if event.kind == "shell":
            call.shell = event.shell
            call.is_elevated = event.elevated
            call.typed = event.text
        self._outcomes.judge(call, event, action)
        # The transcript of a repaired call has what was asked for, and not what ran.
        if self._repaired and not call.has_failed and repairs.digest(call.typed) in self._repaired:
            call.outcome = "void"
        if call.has_failed and event.turn:
            self._first_failures.setdefault(event.turn, call)
        self._calls.append(call)
        self._await_words(call)

    def _drop_constant_lines(self, commands: list[Call]) -> None:
        """A line that every command prints is the error of none of them."""
        constant = self._source.constant
        constant += [line for line in _constant_lines(commands) if line not in constant]
        if not constant:
            return
        for call in commands:
            call.errors = [line for line in call.errors if line not in constant]
            if call.outcome == "hidden" and not call.errors:
                call.acquit("good")

    def _redact(self, new: list[Call]) -> None:
        self._learn_secrets()
        # The last earlier calls may just have been given the agent's words.
        redact_calls([*self._earlier[-_SAID_WITHIN:], *new], self._redactor)
        # An earlier call may have printed a secret that is known only now.
        if self._redactor.known:
            redact_calls(self._earlier, self._redactor)
        self._source.secrets = self._redactor.fingerprints

    def close(self) -> list[Call]:
        """Complete the source. Returns the calls that are new in it."""
        new = list(self._calls)
        # A turn's tokens are known only once all of it has been read.
        for turn, call in self._first_failures.items():
            call.tokens = turn.tokens
        self._redact(new)
        commands = [call for call in new if call.tool == SHELL]
        self._drop_constant_lines(commands)
        shell = _shell_that_spoke(self._earlier, new)
        for call in commands:
            call.shell = call.shell or shell
        self._source.calls = [*self._earlier, *new][-MAX_CALLS:]
        return new
