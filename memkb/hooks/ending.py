"""How a shell command has ended, judged without parsing it, and its row in the session's log."""

from __future__ import annotations

import os
import zlib

from memkb.lesson import marker
from memkb.lesson.action import shell_name
from memkb.session import model_step
from memkb.shell import signature
from memkb.shell.output import complaints, refusals
from memkb.shell.words import rough_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.clients.moment import Moment
    from memkb.session.log import SessionLog

# A program that refuses its arguments says so briefly. A longer output comes from one that ran.
_REFUSAL_LINES = 60
_REFUSAL_LINES_WITHOUT_STATUS = 15
_MOST_BLAMED = 20  # words, where an error names none

_COMMAND_CHARS = 3000
_REDACTED_CHARS = 2000  # at each end of an output
_LOGGED_CHARS = 700  # of those


def _may_hide_failure(moment: Moment) -> bool:
    """Could the command have failed, though no exit status says so?"""
    is_compound = any(mark in moment.command for mark in "|;\n")
    return moment.failed is None or is_compound or os.name == "nt"


def _named_in(lines: list[str], words: set[str]) -> list[str]:
    """The words of a command that some lines name, a flag with or without its dashes."""
    said = set()
    for line in lines:
        for word in rough_words(line):
            said.add(word.strip(":,.‘’"))
    return sorted(word for word in words if word in said or word.lstrip("-") in said)


def _ends(text: str, size: int, gap: str) -> str:
    if len(text) <= 2 * size:
        return text
    return text[:size] + gap + text[-size:]


class Ending:
    """What a shell command's status and output show."""

    def __init__(self, moment: Moment) -> None:
        self._moment = moment
        self._hash = zlib.crc32(f"{moment.command}\0{moment.output}".encode("utf-8", "replace"))
        self.words = rough_words(moment.command)
        # The errors that memkb itself prints are those of past sessions.
        self.quotes_lessons = "memkb" in self.words and not moment.failed
        self.complaints: list[str] = []  # the lines that sound like errors
        if (moment.failed or _may_hide_failure(moment)) and not self.quotes_lessons:
            self.complaints = complaints(marker.strip(moment.output))
        lines = moment.output.count("\n")
        self._blamed = self._blamed_words() if lines < _REFUSAL_LINES else []
        is_plainly_refused = bool(self._blamed) and lines < _REFUSAL_LINES_WITHOUT_STATUS
        self.failed = bool(moment.failed) or is_plainly_refused

    def _blamed_words(self) -> list[str]:
        """The words of the command that its program has refused."""
        refused = refusals(self.complaints)
        if not refused:
            return []
        named = _named_in(refused, self.words)
        if named or not self._moment.failed:
            return named
        return sorted(self.words)[:_MOST_BLAMED]

    def is_logged_in(self, log: SessionLog) -> bool:
        """Has another installation of the same hook just logged this call?"""
        if not log.calls:
            return False
        last = log.calls[-1]
        return last["hash"] == self._hash and last.get("via") != self._moment.via

    def _details(self) -> dict[str, object]:
        """What the task bank needs to learn from the call, with secrets taken out."""
        from memkb.env.forgotten import redact_together

        moment = self._moment
        # More is redacted than is logged, so that the cut leaves no part of a secret behind.
        command, output, cwd = redact_together(
            moment.command, _ends(moment.output, _REDACTED_CHARS, gap=""), moment.cwd
        )
        details: dict[str, object] = {
            "command": command[:_COMMAND_CHARS],
            "output": _ends(output, _LOGGED_CHARS, gap="\n"),
            "cwd": cwd,
            "shell": shell_name(moment.shell),
            "exit": bool(moment.failed),
        }
        if self.failed:
            error = signature.error_line("\n".join(complaints(output))) if self.complaints else ""
            details["error"] = signature.normalise(error)
            # A word that the redacted command lacks was a secret.
            details["blamed"] = [word for word in self._blamed if word in command]
        return details

    def add_to(self, log: SessionLog) -> None:
        """Log the call. Its text is kept only near a failure, or for a model."""
        details = {}
        if self.failed or log.is_near_a_refusal or model_step.is_wanted():
            details = self._details()
        log.add_call(hash=self._hash, failed=self.failed, via=self._moment.via, **details)
