"""What went wrong in a failed call: the error, the command that it is about, and the culprit."""

import re
from dataclasses import dataclass, field

from memkb.gate import blame
from memkb.gate.words import command_name
from memkb.history.calls import Call
from memkb.known_errors.kinds import CODE, REFUSED, Kind
from memkb.known_errors.patterns import KnownError, Patterns
from memkb.known_errors.rows import Pattern
from memkb.lesson import trigger
from memkb.lesson.action import SHELL
from memkb.shell import programs, signature
from memkb.shell.step import Step

UNKNOWN = Pattern("unknown")
_MAX_FAULTS = 3
_START_UP_FILE = re.compile(r"\S*(?:rc|profile|shellenv\S*|zshenv)\b")


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    """One error of a call."""

    call: Call
    pattern: Pattern
    kind: Kind  # the pattern's, unless the command shows another
    line: str
    step: Step | None = None  # None for a tool other than the shell
    culprit: str = ""  # what the error blames, as the step spells it; empty if it is not there
    groups: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return signature.normalise(self.line)

    @property
    def blamed(self) -> str:
        """What the error blames in its own spelling, whether or not the command has it."""
        return self.groups.get("culprit", "")

    @property
    def is_vague(self) -> bool:
        """The error says so little that any edit of the code would explain a later success."""
        return self.kind in ("unknown", "transient", *CODE)

    @property
    def failed_step(self) -> Step:
        """`step`, for the rules that only ever see faults of the shell."""
        assert self.step
        return self.step

    @property
    def command(self) -> Step:
        """The innermost command of the step, unless the error is a wrapper's own."""
        *wrappers, innermost = self.failed_step.layers
        for wrapper in wrappers:
            if re.search(rf"(?i)usage:\s+{re.escape(wrapper.program)}\b", self.call.output):
                return wrapper
        return innermost

    @property
    def tool_name(self) -> str:
        """What a lesson calls the thing that failed: `gh pr diff`, or the name of a tool."""
        if self.step is None:
            return self.call.tool
        return command_name(self.command, self.culprit)

    def filled(self, template: str) -> str:
        """A text of its pattern's row, with what the pattern has matched."""
        values = {**self.groups, "tool": self.tool_name, "culprit": self.culprit or self.blamed}
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


def steps_of(call: Call) -> list[Step]:
    """A call's commands, and then those that they run on another host or in a container."""
    return call.action.steps + call.action.steps_elsewhere


def _pattern_for(step: Step, pattern: Pattern) -> Pattern:
    """What a row knows of a machine does not hold for another host, so there the fix must be seen."""
    if not (step.inside and pattern.machine):
        return pattern
    says = pattern.says
    if pattern.kind == "program":
        says = "{culprit} is not available"
    return Pattern(pattern.kind, says=says, cause=pattern.cause)


def _by_culprit(call: Call, error: KnownError, steps: list[Step]) -> Fault | None:
    """The fault of the step that holds what the error blames."""

    def precedence(step: Step) -> tuple[bool, bool]:
        # A command that is sent elsewhere is also among the words of the one that sends it.
        return not step.inside, step.layers[-1].program not in error.line

    for step in sorted(steps, key=precedence):
        kind, culprit = blame.culprit_in(step, error.pattern.kind, error.culprit)
        if culprit:
            pattern = _pattern_for(step, error.pattern)
            return Fault(call, pattern, kind, error.line, step, culprit, error.groups)
    return None


def _by_likelihood(call: Call, error: KnownError, steps: list[Step]) -> Fault | None:
    """The fault of the step that the error's row is most likely about."""
    pattern = error.pattern
    form = pattern.trigger
    fitting = [step for step in steps if form and trigger.is_about(form, step, call.action)]
    named = [step for step in steps if pattern.call and re.search(pattern.call, step.text)]
    titled = [step for step in steps if step.words[:2] == pattern.says.split()[:2]]
    step = blame.likeliest(fitting or named or titled or steps, error.line)
    if step is None:
        return None
    kind = pattern.kind
    # The command does not hold the wrong word, so a script that it ran has made the wrong call.
    if kind in ("program", "flag", "subcommand") and not fitting:
        if programs.only_looks(step) or _START_UP_FILE.match(error.line):
            return None
        kind = "dependency" if kind == "program" else "usage"
    return Fault(call, _pattern_for(step, pattern), kind, error.line, step, groups=error.groups)


def _fault_of(call: Call, error: KnownError, steps: list[Step]) -> Fault | None:
    """Tie an error to its step. None if it is about something that the command never ran."""
    pattern = error.pattern
    if call.tool != SHELL:
        return Fault(call, pattern, pattern.kind, error.line, groups=error.groups)
    found = None
    if error.culprit and pattern.kind not in REFUSED:
        found = _by_culprit(call, error, steps)
    return found or _by_likelihood(call, error, steps)


def _whole_line(call: Call) -> Step:
    """A step for a line that has only assignments or expressions, or that does not parse."""
    step = Step(call.text.split(), call.text.split(), [])
    step.text = step.whole = call.text
    return step


def _precedence(fault: Fault) -> tuple[bool, bool]:
    """What can teach comes first, and among that a wrong folder, which causes other errors."""
    is_refused = fault.kind in REFUSED and not fault.pattern.advice
    return is_refused, fault.kind != "directory"


def _known_faults(call: Call, steps: list[Step], patterns: Patterns) -> list[Fault]:
    """One for each named row that matches, and one for each culprit of the other rows."""
    found: dict[tuple[str, ...], Fault] = {}
    text = "\n".join([*call.errors, call.output])
    for error in patterns.search(text, call.action, call.source.platform):
        if error.pattern.kind == "unknown":
            continue
        fault = _fault_of(call, error, steps)
        if fault and fault.pattern.name:
            found.setdefault((fault.pattern.name,), fault)
        elif fault:
            found.setdefault((fault.kind, fault.culprit), fault)
    return sorted(found.values(), key=_precedence)


def faults_of(call: Call, patterns: Patterns) -> list[Fault]:
    """A call's faults, the most telling first. A failed call has at least one, unless it is empty."""
    if not call.has_failed or not call.text.strip():
        return []
    steps = steps_of(call)
    if call.tool == SHELL and not steps:
        steps = [_whole_line(call)]
    faults = _known_faults(call, steps, patterns)
    if not faults:
        return [Fault(call, UNKNOWN, "unknown", call.error, blame.likeliest(steps, call.error))]
    # Beside a well-known error, a line that blames nothing is one of its side effects.
    if any(fault.pattern.advice for fault in faults):
        faults = [fault for fault in faults if fault.pattern.advice or fault.culprit]
    return faults[:_MAX_FAULTS]


class Faults:
    """The faults of any call, each worked out once."""

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._found: dict[Call, list[Fault]] = {}

    def of(self, call: Call) -> list[Fault]:
        if not call.has_failed:
            return []
        if call not in self._found:
            self._found[call] = faults_of(call, self._patterns)
        return self._found[call]
