"""What went wrong in a failed call: the error, the command that it is about, and the culprit."""

import re
from dataclasses import dataclass, field

from memkb.history.calls import Call
from memkb.known_errors.patterns import REFUSED, KnownError, Pattern, Patterns
from memkb.lesson import trigger
from memkb.lesson.action import SHELL
from memkb.shell import programs, signature
from memkb.shell.step import Step
from memkb.shell.words import holds, program_name

UNKNOWN = Pattern("unknown")
_MAX_FAULTS = 3
_START_UP_FILE = re.compile(r"\S*(?:rc|profile|shellenv\S*|zshenv)\b")


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    """One error of a call."""

    call: Call
    pattern: Pattern
    kind: str  # the pattern's, unless the command shows another
    line: str
    step: Step | None = None  # None for a tool other than the shell
    culprit: str = ""  # what the error blames, as the step spells it; empty if it is not there
    groups: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return signature.normalise(self.line)

    @property
    def command(self) -> Step:
        """The innermost command of the step, unless the error is a wrapper's own."""
        assert self.step
        layers = self.step.layers
        for layer in layers[:-1]:
            if re.search(rf"(?i)usage:\s+{re.escape(layer.program)}\b", self.call.output):
                return layer
        return layers[-1]


def steps_of(call: Call) -> list[Step]:
    """Its commands, and then those that they run on another host or in a container."""
    return call.action.steps + call.action.steps_elsewhere


def _flag_in(step: Step, name: str) -> str:
    words = step.words[1:]
    for flag in (name, f"--{name}", f"-{name}"):
        if flag.startswith("-") and holds(words, flag):
            return flag
    is_item = any(name in word.rpartition("=")[2].split(",") for word in words)
    return name if is_item else ""


def _culprit_in(step: Step, kind: str, blamed: str) -> tuple[str, str]:
    """The kind of fault, and the culprit as the step spells it."""
    inner = step.layers[-1]
    if (
        kind == "program"
        and inner.program in programs.TASK_RUNNERS
        and blamed in inner.operands[:3]
    ):
        return "subcommand", blamed
    if kind == "program":
        names = [
            program_name(word)
            for word in (*inner.prefix, inner.words[0])
            if re.match(r"[^=-][^=]*$", word)
        ]
        return kind, blamed if program_name(blamed) in names else ""
    if kind == "dependency" and "-m" in inner.prefix and inner.program.split(".")[0] == blamed:
        return "program", blamed
    if kind == "flag" or (kind == "subcommand" and blamed.startswith("-")):
        return "flag", _flag_in(step, blamed.partition("=")[0])
    if kind == "subcommand":
        return kind, blamed if blamed in step.words[1:] else ""
    if kind == "syntax":
        spellings = (blamed, f"={blamed}")  # zsh leaves out the first `=` of a word
        pairs = zip(step.raw, step.words, strict=True)
        return kind, next((raw for raw, word in pairs if raw in spellings or word == blamed), "")
    is_named = re.search(rf"(?<![\w-]){re.escape(blamed)}(?![\w-])", step.text)
    only_mentions = kind == "dependency" and programs.only_looks(step)
    return kind, blamed if is_named and not only_mentions else ""


def _likeliest(steps: list[Step], line: str) -> Step | None:
    """The step that an error with no culprit is about."""
    speakers = [step for step in steps if line.startswith(f"{step.program}: ")]
    acting = [step for step in steps if not programs.only_looks(step)]
    working = [step for step in acting if not (step.writes and step.program == "cat")]
    working = [step for step in working if step.program in line or not programs.seldom_fails(step)]
    running = [step for step in steps if not programs.prints_files(step)]
    local = {step.text for step in steps if not step.inside}
    choices = speakers or working or acting or running or steps
    sent = [step for step in choices if step.inside]
    if sent and len(local) == 1 and not re.match(r"ssh:|Error response from daemon", line):
        choices = sent
    return signature.blame(choices, line)


def _of_another_host(pattern: Pattern) -> Pattern:
    """What a row knows of a machine is not about this one, so the fix must be seen."""
    if not pattern.machine:
        return pattern
    says = "{culprit} is not available" if pattern.kind == "program" else pattern.says
    return Pattern(pattern.kind, says=says, cause=pattern.cause)


def _place(call: Call, hit: KnownError, steps: list[Step]) -> Fault | None:
    """Tie an error to its step. None if it is about something that the command never ran."""
    pattern, kind = hit.pattern, hit.pattern.kind
    if call.tool != SHELL:
        return Fault(call, pattern, kind, hit.line, groups=hit.groups)
    if hit.culprit and kind not in REFUSED:
        # A command that is sent elsewhere is also among the words of the one that sends it.
        for step in sorted(
            steps, key=lambda s: (not s.inside, s.layers[-1].program not in hit.line)
        ):
            its_kind, culprit = _culprit_in(step, kind, hit.culprit)
            if culprit:
                pattern = _of_another_host(pattern) if step.inside else pattern
                return Fault(call, pattern, its_kind, hit.line, step, culprit, hit.groups)
    form = pattern.trigger
    fitting = [step for step in steps if form and trigger.is_about(form, step, call.action)]
    named = [step for step in steps if pattern.call and re.search(pattern.call, step.text)]
    titled = [step for step in steps if step.words[:2] == pattern.says.split()[:2]]
    if not (blamed := _likeliest(fitting or named or titled or steps, hit.line)):
        return None
    if kind in ("program", "flag", "subcommand") and not fitting:  # a script made the wrong call
        if programs.only_looks(blamed) or _START_UP_FILE.match(hit.line):
            return None
        kind = "dependency" if kind == "program" else "usage"
    pattern = _of_another_host(pattern) if blamed.inside else pattern
    return Fault(call, pattern, kind, hit.line, blamed, groups=hit.groups)


def _precedence(fault: Fault) -> tuple[bool, ...]:
    is_refused = fault.kind in REFUSED and not fault.pattern.advice
    return fault.kind == "unknown", is_refused, fault.kind != "directory"


def faults_of(call: Call, patterns: Patterns) -> list[Fault]:
    """The most telling first. A call that has failed has at least one, unless it is empty."""
    if not call.has_failed or not call.text.strip():
        return []
    steps = steps_of(call)
    if call.tool == SHELL and not steps:  # only assignments or expressions, or it does not parse
        steps = [Step(call.text.split(), call.text.split(), [])]
        steps[0].text = steps[0].whole = call.text
    found: dict[tuple[str, ...], Fault] = {}
    text = "\n".join([*call.errors, call.output])
    for hit in patterns.search(text, call.action, call.source.platform):
        if hit.pattern.kind != "unknown" and (fault := _place(call, hit, steps)):
            name = fault.pattern.name
            found.setdefault((name,) if name else (fault.kind, fault.culprit), fault)
    if not found:
        return [Fault(call, UNKNOWN, "unknown", call.error, _likeliest(steps, call.error))]
    faults = sorted(found.values(), key=_precedence)
    if any(fault.pattern.advice for fault in faults):  # other lines are then its side effects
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
