"""Turn a transcript's events into the calls that the history keeps."""

import re
from collections import Counter, deque

from memkb.env import forgotten
from memkb.history import arguments, excerpt, repairs
from memkb.history.calls import Call, Outcome, Source, redact_calls
from memkb.history.excerpt import head
from memkb.known_errors.patterns import REFUSED, Patterns
from memkb.lesson import diagnosis, marker
from memkb.lesson.action import SHELL, Action, Root
from memkb.shell.output import unframed
from memkb.transcripts.events import Event, Turn
from memkb.util.homes import user_at
from memkb.util.redact import Redactor
from memkb.util.text import ends

MAX_CALLS = 50_000  # of one transcript, the latest
_CALL_CHARS = 1000
_SEARCHED_CHARS = 4000  # at the ends of a failed call's output
_HEADING_CHARS = 30  # a first line up to this long only announces the error
_SAID_CHARS = 220
_SAID_WITHIN = 3  # calls after a failure in which the agent's words may be about it
# The user, or the client's housekeeping, stopped the call, so it says nothing of the call.
_NO_VERDICT = re.compile(
    r"(?i)user (?:doesn't want|rejected|denied|declined|cancel|did not allow)"
    r"|(?:by|from) (?:the )?user|sibling tool call|tool use was rejected"
    r"|cancell?ed\b|\binterrupted|\baborted$|requires? (?:explicit )?approval|requested permissions"
    r"|temporarily unavailable, so|mode classifier"
)
_EVERYDAY_EDIT_ERROR = re.compile(
    r"(?i)not been read|must read|modified since|to replace|occurrences?|no changes|no match found"
    r"|(?:could not|failed to) find|old_?(?:str|string|text)|verification failed|invalid patch"
)
_BLOCKED = re.compile(
    r"(?i)\bhooks?\b.{0,40}\b(?:denied|error|blocked)|^.{0,40}\bblocked\b|has been denied|was denied"
)
_MUTED = re.compile(r"\|\||2> ?[^&]|&>|2>&1 ?\| ?(?!head|tail|tee|cat)|then |&(?<!&&)(?:\s|$)")
_ZSH_SPEAKS = re.compile(r"(?:\(eval\)|zsh):")
_BASH_SPEAKS = re.compile(r"\S*\bbash: (?:-c: |eval: )?line \d")
_SHOWS_SECRETS = re.compile(
    r"\b(?:print)?env\b|secret|token|passw|credential|\bauth\b|login|\bexport\b|\.\w+rc\b|api.?key"
)
_AT_ONCE = 200  # texts
_CLIENT_TAGS = re.compile(r"</?tool_use_error>")


def _outcome_of_failure(event: Event) -> Outcome:
    start = event.output[:300]
    if event.status == "timeout":
        return "timeout"
    is_clients_word = event.status == "refused" or event.kind != "shell"
    if is_clients_word and (not start or _NO_VERDICT.search(start)):
        return "void"
    if event.status == "refused" and event.kind == "shell":
        return "blocked"
    if len(event.output) < 2000 and _BLOCKED.search(start.partition("\n")[0]):
        return "blocked"
    return "failed"


class Recorder:
    """Adds to a source whose calls so far are those before the first event that it is fed."""

    def __init__(self, source: Source, root: str, patterns: Patterns) -> None:
        self._source, self._root, self._patterns = source, Root(root), patterns
        self._earlier = source.calls
        self._redactor = Redactor(user_at(root), [*source.secrets, *forgotten.fingerprints()])
        self._unlearned: list[str] = []  # texts that may give a secret away, and are not kept whole
        self._repaired = repairs.asked_in(source.session)
        self._first_failures: dict[Turn, Call] = {}
        self._calls: deque[Call] = deque(maxlen=MAX_CALLS)
        self._recent: deque[Call | None] = deque(maxlen=_SAID_WITHIN)  # None if it needs no words
        for call in source.calls[-_SAID_WITHIN:]:
            self._note(call)

    def feed(self, event: Event) -> None:
        if event.kind == "assistant":
            if any(self._recent):
                self._hear(event.text)
        elif event.kind == "user":
            self._recent.clear()  # what the agent says next is an answer to the user
        elif event.kind == "shell" and not marker.is_own_command(event.text):
            if (output := unframed(event.output)) is not event.output:
                event = event._replace(output=output)
            self._add(event, self._root.command(event.text, event.cwd, event.shell))
        elif event.kind in ("edit", "tool") and not marker.is_own_tool(event.text):
            kept = arguments.kept(event.text, event.arguments)
            self._add(event, self._root.call(event.text, kept, event.cwd))

    def _hear(self, text: str) -> None:
        prose = " ".join(self._root.portable(text.partition("```")[0][:2000]).split())
        for call in self._recent:
            if call and len(call.said) < _SAID_CHARS // 2 and prose not in call.said:
                call.said = head(f"{call.said} {prose}".strip(), _SAID_CHARS)

    def _note(self, call: Call) -> None:
        """Only the main agent's words are in a transcript."""
        self._recent.append(call if call.has_failed and not call.agent else None)

    def _note_secrets(self, event: Event, action: Action) -> None:
        """Few outputs can show one, and a search of all would double the cost of reading."""
        if event.kind == "shell" and (len(event.text) > _CALL_CHARS or "\n" in event.text):
            self._unlearned.append(event.text)
        about = f"{action.text[:_CALL_CHARS]} {action.paths}".lower()
        if event.status == "failed" or _SHOWS_SECRETS.search(about):
            self._unlearned.append(event.output)
        if len(self._unlearned) > _AT_ONCE:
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
            call.shell, call.is_elevated, call.typed = event.shell, event.elevated, event.text
        if event.status in ("ok", "unknown"):
            self._judge_success(call, event, action)
        else:
            self._judge_failure(call, event, action)
        if (
            call.has_failed
            and event.kind == "edit"
            and _EVERYDAY_EDIT_ERROR.search(event.output[:300])
        ):
            call.outcome, call.errors, call.output = "void", (), ""
        if self._repaired and not call.has_failed and repairs.digest(call.typed) in self._repaired:
            call.outcome = "void"  # the transcript has what was asked for, not what ran
        if call.has_failed and event.turn:
            self._first_failures.setdefault(event.turn, call)
        self._calls.append(call)
        self._note(call)

    def _known_lines(self, output: str, action: Action, has_failed: bool) -> list[str]:
        """The errors that a pattern knows. Amid the text of files, one may only be quoted."""
        found = []
        for hit in self._patterns.search(output, action, self._source.platform):
            row = hit.pattern
            is_telling = row.advice or row.kind not in (*REFUSED, "unknown")
            is_about_it = row.is_conditional or (hit.culprit and hit.culprit in action.text)
            is_plain = has_failed and (row.advice or output.startswith(hit.line))
            is_own = is_about_it or is_plain or not diagnosis.prints_files(action.text)
            if (
                is_telling
                and is_own
                and hit.line not in action.text
                and not excerpt.is_quoted(hit.line)
            ):
                found.append(hit.line)
        return found

    def _judge_success(self, call: Call, event: Event, action: Action) -> None:
        sure, suspect = diagnosis.diagnose(action, event.output)
        if action.tool == SHELL:
            doubtful = "\n".join([*suspect, diagnosis.ends_if_hidden(action.text, event.output)])
            sure += self._known_lines(doubtful, action, False) if doubtful else []
        if sure:
            call.outcome = "hidden"
            is_command = action.tool == SHELL
            self._excerpt(call, event.output if is_command else sure[0], sure)
            if not call.errors:  # only a broken profile spoke
                call.outcome, call.output = "good", ""
            return
        if suspect:
            call.output = self._root.portable("\n".join(head(line, 160) for line in suspect[-3:]))
        # An escalated call says nothing of the plain one, and a muted one may have failed.
        if event.elevated or (action.tool == SHELL and _MUTED.search(action.text)):
            call.outcome = "unsure"

    def _judge_failure(self, call: Call, event: Event, action: Action) -> None:
        call.outcome = _outcome_of_failure(event)
        if call.outcome == "void":
            call.was_cancelled = True
            return
        if action.tool != SHELL or call.outcome == "blocked":
            said = _CLIENT_TAGS.sub("", event.output[:2000]).strip()
            said = self._root.portable(
                arguments.without_quotations(said, call.tool, event.arguments)
            )
            message = " ".join(said.partition("\n```")[0].split())
            first = said.partition("\n")[0]
            error = first if len(first) > _HEADING_CHARS else message
            call.errors, call.output = [head(error, 300)], head(message, 600)
            return
        known = self._known_lines(ends(event.output, _SEARCHED_CHARS), action, True)
        self._excerpt(
            call, event.output, known + diagnosis.spoken_errors(action.text, event.output)
        )
        if call.outcome == "timeout":
            call.errors = ["timed out"]
        elif not call.errors and (
            diagnosis.prints_files(action.text) or _MUTED.search(action.text)
        ):
            call.outcome = "void"  # a search that found nothing, or a check whose answer was no

    def _excerpt(self, call: Call, output: str, sure: list[str]) -> None:
        is_mixed = call.tool == SHELL and diagnosis.prints_files(call.text)
        errors, kept = excerpt.of_failure(output, sure, is_mixed)
        call.errors = [self._root.portable(line) for line in errors]
        call.output = self._root.portable(kept)

    def _drop_constant_lines(self, calls: list[Call]) -> None:
        """A line that most commands print, whatever they are, is the error of none of them."""
        commands = [call for call in calls if call.tool == SHELL]
        counts = Counter(line for call in commands for line in call.errors)
        for line, count in counts.most_common(3):
            exited_well = (c for c in commands if c.outcome == "hidden" and line in c.errors)
            programs = {call.text.partition(" ")[0] for call in exited_well}
            if (
                2 * count > len(commands)
                and len(programs) > 2
                and line not in self._source.constant
            ):
                self._source.constant.append(line)
        for call in commands if self._source.constant else ():
            call.errors = [line for line in call.errors if line not in self._source.constant]
            if call.outcome == "hidden" and not call.errors:
                call.outcome, call.output = "good", ""

    def _name_the_shell(self, calls: list[Call]) -> None:
        """Where the client does not say, the shell's own complaints do."""
        errors = {line for call in calls for line in call.errors}
        heard = [call.shell for call in self._earlier if call.shell][-1:]
        if any(map(_ZSH_SPEAKS.match, errors)):
            heard = ["zsh"]
        elif not heard and any(map(_BASH_SPEAKS.match, errors)):
            heard = ["bash"]
        for call in calls if heard else ():
            if call.tool == SHELL and not call.shell:
                call.shell = heard[0]

    def close(self) -> list[Call]:
        """Complete the source. Returns the calls that are new in it."""
        new = list(self._calls)
        for turn, call in self._first_failures.items():
            call.tokens = turn.tokens
        self._learn_secrets()
        redact_calls([*self._earlier[-_SAID_WITHIN:], *new], self._redactor)
        if self._redactor.known:  # an earlier call may have printed one that is known only now
            redact_calls(self._earlier, self._redactor)
        self._source.secrets = self._redactor.fingerprints
        self._drop_constant_lines(new)
        self._name_the_shell(new)
        self._source.calls = [*self._earlier, *new][-MAX_CALLS:]
        return new
