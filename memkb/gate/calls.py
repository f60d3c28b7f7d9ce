"""A shell call as the gate sees it: redacted, split into steps, with its faults found."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from memkb.gate.patterns import REFUSED, Hit, Pattern, Patterns
from memkb.lesson import marker
from memkb.shell import parse, programs, signature
from memkb.shell.parse import Step
from memkb.shell.words import holds, program_name
from memkb.transcripts.events import Event
from memkb.util.redact import redact, redact_together
from memkb.util.text import ends, visible

UNKNOWN = Pattern("unknown", "{tool} fails", False, "")
_HIDES_STATUS = re.compile(r"[|;\n]|\$\(")
# A line that a search, a diff or a log printed: `file.py:12:`, `+ `, a time stamp.
_QUOTED = re.compile(r"\S+\.\w+[:-]\d+[:-]\s*(?![\d\s])|\d+[:\t-]|[+>#] |.*\t\d{4}-\d\d-\d\dT")
_HIDDEN_CHARS = 3000


@dataclass(frozen=True, slots=True)
class Fault:
    """One error in a call's output, and the step that it is about."""

    pattern: Pattern
    kind: str
    line: str
    culprit: str
    step: Step
    named: bool  # the culprit stands in the step

    @property
    def key(self) -> str:
        return signature.normalise(self.line)


class Call:
    """All of it is worked out on demand: most calls succeed and are never looked at."""

    def __init__(self, event: Event, patterns: Patterns, edits: int) -> None:
        self.event, self.status, self._patterns = event, event.status, patterns
        self.edits = edits  # made with an editing tool so far in the session
        self.explained: set[str] = set()  # faults that an earlier incident already covers
        self.quotes_error = False

    @cached_property
    def steps(self) -> list[Step]:
        return parse.split(visible(redact(self.event.text)))

    @cached_property
    def clean(self) -> Event:
        command, output, cwd = redact_together(self.event.text, self.event.output, self.event.cwd)
        return replace(self.event, text=visible(command), output=visible(output), cwd=cwd)

    @cached_property
    def hits(self) -> list[Hit]:
        event = self.event
        if self.status == "refused" or marker.is_own_command(event.text):
            return []
        if self.status in ("ok", "unknown"):
            windows = event.cwd[1:2] == ":"  # PowerShell can report success after an error
            if self.status == "ok" and not (
                windows or _HIDES_STATUS.search(event.text) or "? " in event.output[-300:]
            ):
                return []
            found = self._patterns.search(ends(event.output, _HIDDEN_CHARS))
            if all(hit.pattern.kind in REFUSED for hit in found):
                return found
        return self._patterns.search(self.clean.output)

    @cached_property
    def faults(self) -> list[Fault]:
        """What went wrong, most telling first. Empty if the call worked."""
        failed = self.status == "failed"
        if not (failed or self.hits) or not self.steps or marker.is_own_command(self.event.text):
            return []
        found: dict[tuple[str, str], Fault] = {}
        for hit in self.hits[:40]:
            if hit.pattern.kind == "unknown" and (failed or self.event.output.count("\n") > 25):
                continue
            fault = self._place(hit)
            if fault and (failed or self._is_real(fault)):
                found.setdefault((fault.kind, fault.culprit), fault)
            elif hit.pattern.kind not in REFUSED:
                self.quotes_error = True
        if failed and not found:
            line = signature.error_line(self.clean.output).strip()[:500]
            step = signature.blame(self.steps, line) or self.steps[0]
            found["unknown", ""] = Fault(UNKNOWN, "unknown", line, "", step, False)
        return sorted(
            found.values(),
            key=lambda f: (f.kind == "unknown", f.kind in REFUSED, f.kind != "directory"),
        )[:4]

    def _is_real(self, fault: Fault) -> bool:
        """With no exit status to go by, is this the command's own error and no quotation?"""
        if fault.line in self.clean.text or (
            _QUOTED.match(fault.line) and fault.kind != "findings"
        ):
            return False
        own_words = fault.line.startswith(f"{fault.step.program}: ") or (
            fault.kind == "syntax" and re.match(r"\(eval\):|\S*sh:", fault.line)
        )
        return bool(fault.named or own_words or not programs.prints_files(fault.step))

    def _place(self, hit: Hit) -> Fault | None:
        """Tie an error to its step. None if it is about something that the command never ran."""
        kind, culprit = hit.pattern.kind, hit.culprit
        if culprit and kind not in REFUSED:
            for step in sorted(self.steps, key=lambda s: s.layers[-1].program not in hit.line):
                if found := _culprit_in(step, kind, culprit):
                    return Fault(hit.pattern, found[0], hit.line, found[1], step, True)
        acting = [step for step in self.steps if not programs.only_looks(step)]
        if not any(
            programs.prints_files(step) and step.words[0] not in signature.SCENERY
            for step in self.steps
        ):
            acting = acting or [step for step in self.steps if not programs.prints_files(step)]
        writing = [step for step in acting if not (step.writes and step.program == "cat")]
        speaker = [step for step in self.steps if hit.line.startswith(f"{step.program}: ")]
        blamed = signature.blame(speaker or writing or acting or self.steps, hit.line)
        if blamed is None:
            return None
        if kind in ("program", "flag", "subcommand"):  # a script made the wrong call
            if not acting or re.match(r"\S*(?:rc|profile|shellenv\S*|zshenv)\b", hit.line):
                return None
            kind = "dependency" if kind == "program" else "usage"
        return Fault(hit.pattern, kind, hit.line, culprit, blamed, False)


def _culprit_in(step: Step, kind: str, culprit: str) -> tuple[str, str] | None:
    """The kind of fault and the culprit as the step spells it, if the step holds it."""
    inner = step.layers[-1]
    if kind == "program":
        names = (program_name(w) for w in (*inner.prefix, inner.words[0]))
        return (kind, culprit) if program_name(culprit) in names else None
    if kind == "dependency" and "-m" in inner.prefix and inner.program.split(".")[0] == culprit:
        return "program", culprit
    if kind in ("flag", "subcommand"):
        name = culprit.partition("=")[0]
        for flag in (name, f"--{name}", f"-{name}") if kind == "flag" else (name,):
            if flag.startswith("-") and holds(step.words[1:], flag):
                return "flag", flag
        if kind == "flag" and any(name in word.split(",") for word in step.words[1:]):
            return "flag", name
        return (kind, name) if name in step.words[1:] else None
    if kind == "syntax" and culprit[0] == "=":
        return (kind, f"={culprit}") if f"={culprit}" in step.raw else None
    if kind == "syntax":
        return next(
            ((kind, r) for r, w in zip(step.raw, step.words, strict=True) if culprit in (r, w)),
            None,
        )
    mentions = re.search(rf"(?<![\w-]){re.escape(culprit)}(?![\w-])", step.text)
    return (
        (kind, culprit)
        if mentions and not (kind == "dependency" and programs.only_looks(step))
        else None
    )
