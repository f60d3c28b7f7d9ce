"""The rules tier: which failures in a stream of Events teach something, and why the rest do not."""

from collections import deque
from collections.abc import Iterator

from memkb.gate import draft, fixes
from memkb.gate.calls import Call, Fault
from memkb.gate.incident import Incident
from memkb.gate.patterns import REFUSED, Patterns
from memkb.shell import programs, signature
from memkb.transcripts.events import Event

WINDOW = 30  # calls after a failure in which its fix is looked for
REASONS = {
    "transient": "it comes and goes, and no second session shows the same remedy",
    "retry": "the same command worked later, and nothing in between explains why",
    "expected": "the command was a check, and no was its answer",
    "code_fix": "the code was at fault, not the command",
    "probing": "a guessed path or name was not there",
    "typo": "a slip of the keyboard",
    "cancelled": "the call was refused, cancelled or sent to the background",
    "unresolved": "no later call was seen to do the same job",
    "no_error": "no error text was printed or recorded",
    "quoted": "the output only quotes an error",
}


class Gate:
    """Judges each call once the calls that could fix it have come, or the session has ended."""

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._queues: dict[str, deque[Call]] = {}  # one for each agent
        self._edits = 0
        self.root = ""  # the repository's folder, as the transcript knows it
        self.open_lines: list[int] = []  # where failures start that a longer transcript may fix

    def feed(self, event: Event) -> Iterator[Incident]:
        if event.kind == "edit" and event.status != "failed":
            self._edits += 1
        elif event.kind == "shell":
            queue = self._queues.setdefault(event.agent, deque())
            queue.append(Call(event, self._patterns, self._edits))
            if len(queue) > WINDOW:
                yield from self._judge(queue.popleft(), queue)

    def close(self) -> Iterator[Incident]:
        for queue in self._queues.values():
            while queue:
                yield from self._judge(queue.popleft(), queue, closing=True)

    def _judge(self, call: Call, later: deque[Call], closing: bool = False) -> Iterator[Incident]:
        if call.status in ("refused", "timeout"):
            yield _no(call, "", "cancelled" if call.status == "refused" else "transient")
            return
        faults = [fault for fault in call.faults if fault.key not in call.explained]
        if not call.faults and call.quotes_error:
            yield _no(call, call.hits[0].line, "quoted")
        reasons: list[str] = []
        for fault in faults:
            if reasons and REFUSED.get(fault.kind) == "code_fix":
                break
            outcome = fixes.Outcome(_refusal(call, fault) or "unresolved")
            if outcome.reason == "unresolved":
                outcome = fixes.find(call, fault, list(later))
            if not outcome.reason:
                for attempt in outcome.attempts:
                    same = [f.key for f in attempt.faults if f.key == fault.key]
                    attempt.explained.update(same or (f.key for f in attempt.faults))
                yield draft.write_up(call, fault, outcome, self.root)
                return
            reasons.append(REFUSED.get(fault.kind, outcome.reason))
            if outcome.reason == "unresolved" and closing:
                self.open_lines.append(call.event.lines[0])
        if faults and len(faults) == len(call.faults):
            yield _no(call, faults[0].line, reasons[0])


def _refusal(call: Call, fault: Fault) -> str:
    """A reason to say no that needs no look at later calls."""
    if fault.kind in ("typo", "path"):
        return REFUSED[fault.kind]
    if programs.is_probe(fault.step) or not fault.line:
        return (
            "expected"
            if programs.is_probe(fault.step) or programs.only_looks(fault.step)
            else "no_error"
        )
    if fault.kind == "unknown" and programs.prints_files(fault.step):
        return "probing"
    about_it = any(len(word) > 2 and word in fault.line for word in fault.step.words)
    if fault.kind == "unknown" and not (signature.sounds_wrong(fault.line) or about_it):
        return "expected"
    among_findings = any(other.kind == "findings" for other in call.faults)
    if (
        among_findings
        and not fault.named
        and fault.kind in ("transient", "permission", "usage", "unknown")
    ):
        return "code_fix"
    return ""


def _no(call: Call, error: str, reason: str) -> Incident:
    return Incident((call.clean,), error, call.event.lines, reason)
