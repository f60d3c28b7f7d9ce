"""Tell what came of one call, and keep the few lines of its output that show it."""

import re

from memkb.history import arguments, excerpt
from memkb.history.calls import Call, Outcome
from memkb.history.excerpt import head
from memkb.known_errors.kinds import REFUSED
from memkb.known_errors.patterns import KnownError, Patterns
from memkb.lesson import diagnosis
from memkb.lesson.action import SHELL, Action, Root
from memkb.transcripts.events import Event
from memkb.util.text import ends

_OPENING_CHARS = 300  # in which a client says that it has stopped or refused a call
_REFUSAL_CHARS = 2000  # a longer output is that of a call that ran
_SEARCHED_CHARS = 4000  # at the ends of a failed call's output
_HEADING_CHARS = 30  # a first line up to this long only announces the error
_ERROR_CHARS = 300
_MESSAGE_CHARS = 600
_SUSPECT_LINES = 3  # of a good call, the last that sound wrong
_SUSPECT_CHARS = 160
# The user, or the client's housekeeping, stopped the call, so it says nothing of the call.
_NO_VERDICT = re.compile(
    r"(?i)user (?:doesn't want|rejected|denied|declined|cancel|did not allow)"
    r"|(?:by|from) (?:the )?user|sibling tool call|tool use was rejected"
    r"|cancell?ed\b|\binterrupted|\baborted$|requires? (?:explicit )?approval|requested permissions"
    r"|temporarily unavailable, so|mode classifier"
)
# An edit that missed its text says nothing that would hold for the next one.
_EVERYDAY_EDIT_ERROR = re.compile(
    r"(?i)not been read|must read|modified since|to replace|occurrences?|no changes|no match found"
    r"|(?:could not|failed to) find|old_?(?:str|string|text)|verification failed|invalid patch"
)
_BLOCKED = re.compile(
    r"(?i)\bhooks?\b.{0,40}\b(?:denied|error|blocked)|^.{0,40}\bblocked\b|has been denied|was denied"
)
# A line with one of these hides errors, goes on after them, or does not wait for its command.
_MUTED = re.compile(r"\|\||2> ?[^&]|&>|2>&1 ?\| ?(?!head|tail|tee|cat)|then |&(?<!&&)(?:\s|$)")
_CLIENT_TAGS = re.compile(r"</?tool_use_error>")


def _outcome_of_failure(event: Event) -> Outcome:
    if event.status == "timeout":
        return "timeout"
    opening = event.output[:_OPENING_CHARS]
    # A command that ran may print "cancelled" for reasons of its own.
    is_clients_word = event.status == "refused" or event.kind != "shell"
    if is_clients_word and (not opening or _NO_VERDICT.search(opening)):
        return "void"
    if event.status == "refused" and event.kind == "shell":
        return "blocked"
    if len(event.output) < _REFUSAL_CHARS and _BLOCKED.search(opening.partition("\n")[0]):
        return "blocked"
    return "failed"


def _is_own_error(error: KnownError, output: str, action: Action, has_failed: bool) -> bool:
    """Is a known error this call's own, and not a line of a file that the call has printed?"""
    if error.line in action.text or excerpt.is_quoted(error.line):
        return False
    row = error.pattern
    is_about_it = row.is_conditional or (error.culprit and error.culprit in action.text)
    is_plain = has_failed and (row.advice or output.startswith(error.line))
    return bool(is_about_it or is_plain) or not diagnosis.prints_files(action.text)


class Outcomes:
    """Fills in the outcome, the errors and the output of one transcript's calls."""

    def __init__(self, root: Root, patterns: Patterns, platform: str) -> None:
        self._root = root
        self._patterns = patterns
        self._platform = platform

    def judge(self, call: Call, event: Event, action: Action) -> None:
        if event.status in ("ok", "unknown"):
            self._judge_success(call, event, action)
        else:
            self._judge_failure(call, event, action)
        is_failed_edit = call.has_failed and event.kind == "edit"
        if is_failed_edit and _EVERYDAY_EDIT_ERROR.search(event.output[:_OPENING_CHARS]):
            call.acquit("void")

    def _known_lines(self, output: str, action: Action, *, has_failed: bool) -> list[str]:
        """The errors that a pattern knows, and that could teach something."""
        found = []
        for error in self._patterns.search(output, action, self._platform):
            row = error.pattern
            is_telling = row.advice or row.kind not in (*REFUSED, "unknown")
            if is_telling and _is_own_error(error, output, action, has_failed):
                found.append(error.line)
        return found

    def _judge_success(self, call: Call, event: Event, action: Action) -> None:
        """A call that exits with 0 may have failed all the same, as behind a pipe."""
        is_command = action.tool == SHELL
        sure, suspect = diagnosis.diagnose(action, event.output)
        if is_command:
            doubtful = "\n".join([*suspect, diagnosis.ends_if_hidden(action.text, event.output)])
            if doubtful:
                sure += self._known_lines(doubtful, action, has_failed=False)
        if sure:
            call.outcome = "hidden"
            self._excerpt(call, event.output if is_command else sure[0], sure)
            # Only a broken profile has spoken.
            if not call.errors:
                call.acquit("good")
            return
        if suspect:
            lines = [head(line, _SUSPECT_CHARS) for line in suspect[-_SUSPECT_LINES:]]
            call.output = self._root.portable("\n".join(lines))
        # An escalated call says nothing of the plain one, and a muted one may have failed.
        if event.elevated or (is_command and _MUTED.search(action.text)):
            call.outcome = "unsure"

    def _judge_failure(self, call: Call, event: Event, action: Action) -> None:
        call.outcome = _outcome_of_failure(event)
        if call.outcome == "void":
            call.was_cancelled = True
            return
        if action.tool != SHELL or call.outcome == "blocked":
            self._keep_message(call, event)
            return
        known = self._known_lines(ends(event.output, _SEARCHED_CHARS), action, has_failed=True)
        spoken = diagnosis.spoken_errors(action.text, event.output)
        self._excerpt(call, event.output, known + spoken)
        if call.outcome == "timeout":
            call.errors = ["timed out"]
        if call.errors:
            return
        # It is a search that found nothing, or a check whose answer was no.
        if diagnosis.prints_files(action.text) or _MUTED.search(action.text):
            call.outcome = "void"

    def _keep_message(self, call: Call, event: Event) -> None:
        """A tool or a hook answers with one message, in which no error need be looked for."""
        said = _CLIENT_TAGS.sub("", event.output[:_REFUSAL_CHARS]).strip()
        said = self._root.portable(arguments.without_quotations(said, call.tool, event.arguments))
        message = " ".join(said.partition("\n```")[0].split())
        first_line = said.partition("\n")[0]
        error = first_line if len(first_line) > _HEADING_CHARS else message
        call.errors = [head(error, _ERROR_CHARS)]
        call.output = head(message, _MESSAGE_CHARS)

    def _excerpt(self, call: Call, output: str, sure: list[str]) -> None:
        is_mixed = call.tool == SHELL and diagnosis.prints_files(call.text)
        kept = excerpt.of_failure(output, sure, is_mixed)
        call.errors = [self._root.portable(line) for line in kept.errors]
        call.output = self._root.portable(kept.output)
