"""A call that a hook, a policy or a tool has turned down. The lesson is the rule, never a way round."""

import re

from memkb.gate import particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.lesson.action import SHELL
from memkb.lesson.model import Change

_SPEAKER = re.compile(
    r"""^(?:(?:\w+:\w+ hook \w+|(?i:error|blocked)|[\w-]+): |\[.*?\]: |\{.*?"(?:message|error)": ?"|[^\w`'"$])+"""
)
_IS_POLICY = re.compile(r"(?i)\b(?:blocked|denied by|not allowed|forbidden)\b")
_STATES_A_RULE = re.compile(
    r"(?i)\b(?:must|instead|only|never|do not|don't|cannot be|not allowed|requires?|omit|at (?:least|most))\b"
    r"|(?:^|[.;] )(?:use|call|run|pass) "
)
_BARE = re.compile(r"(?i)denied this tool|has been denied|blocked by policy|denied by|^hook\b")
_SENTENCE_END = re.compile(r"(?<=[a-z)`'\"][.!?]) +(?=[A-Z])")
_MAX_CHARS = 280
_NEAR = 6  # calls after a refusal in which the way that it names is looked for


def is_refusal(fault: Fault) -> bool:
    """Some hooks put a command of their own in the call's place, which prints the refusal."""
    call = fault.call
    if call.outcome == "blocked":
        return True
    is_short = call.output.count("\n") < 3 and len(call.errors) == 1
    return (
        fault.kind == "unknown"
        and is_short
        and bool(_IS_POLICY.search(fault.line) and rule_of(fault))
    )


def is_bare_denial(fault: Fault) -> bool:
    return _BARE.search(fault.call.output[:300]) is not None


def rule_of(fault: Fault) -> str:
    """What the message asks for, in its own whole sentences. Nothing if it only says no."""
    call = fault.call
    is_whole = call.tool != SHELL or call.outcome == "blocked"
    message = _SPEAKER.sub("", " ".join((call.output if is_whole else fault.line).split()))
    message = re.sub(r"""(?<=[.!])"[,\s}].*""", "", message)  # the rest of a JSON reply
    if _BARE.search(message[:200]) and len(_SENTENCE_END.split(message)) < 2:
        return ""
    kept = ""
    for sentence in _SENTENCE_END.split(message):
        if sentence.endswith("…") or len(kept) + len(sentence) > _MAX_CHARS:
            break
        if not particulars.names_a_place(sentence):
            kept = f"{kept} {sentence}".strip()
    is_reasoned = call.outcome == "blocked" and len(kept.split()) > 3 and not _BARE.search(kept)
    return kept if is_reasoned or _STATES_A_RULE.search(kept) else ""


def allowed_way(fault: Fault, later: list[Call]) -> Fix | None:
    """The refusal names another tool, and a call of it then works. No other way is ever offered."""
    said = fault.call.output
    for call in later[:_NEAR]:
        name = call.tool.rpartition("__")[2]
        is_named = len(name) > 5 and re.search(rf"(?:\b|_){re.escape(name)}\b", said)
        if is_named and call.tool != fault.call.tool and call.outcome == "good":
            kind = "first" if re.search(rf"{re.escape(name)}\W+(?:\w+ )?first\b", said) else "tool"
            return Fix("allowed-way", Change(kind=kind, new=call.tool), Proof.STRONG, call)
    return None
