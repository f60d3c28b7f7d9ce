"""A call that a hook, a policy or a tool has turned down. The lesson is the rule, never a way round."""

import re

from memkb.gate import particulars
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.lesson.action import SHELL
from memkb.lesson.model import Change

# What stands before the message: the hook's name, `Error:`, a tag in brackets, or the start of JSON.
_SPEAKER = re.compile(
    r"""^(?:(?:\w+:\w+ hook \w+|(?i:error|blocked)|[\w-]+): |\[.*?\]: |\{.*?"(?:message|error)": ?"|[^\w`'"$])+"""
)
_REST_OF_JSON = re.compile(r"""(?<=[.!])"[,\s}].*""")
_IS_POLICY = re.compile(r"(?i)\b(?:blocked|denied by|not allowed|forbidden)\b")
_STATES_A_RULE = re.compile(
    r"(?i)\b(?:must|instead|only|never|do not|don't|cannot be|not allowed|requires?|omit|at (?:least|most))\b"
    r"|(?:^|[.;] )(?:use|call|run|pass) "
)
_ONLY_SAYS_NO = re.compile(
    r"(?i)denied this tool|has been denied|blocked by policy|denied by|^hook\b"
)
_SENTENCE_END = re.compile(r"(?<=[a-z)`'\"][.!?]) +(?=[A-Z])")
_MAX_CHARS = 280  # of a rule that a lesson quotes
_MAX_LINES = 3  # of a refusal that a command prints
_WORDS_OF_A_REASON = 4
_NEAR = 6  # calls after a refusal in which the way that it names is looked for
_SHORTEST_TOOL_NAME = 6  # letters; a shorter one, such as Read, may just be a word of the message


def is_refusal(fault: Fault) -> bool:
    call = fault.call
    if call.outcome == "blocked":
        return True
    # Some hooks put a command of their own in the call's place, which prints the refusal.
    is_short = call.output.count("\n") < _MAX_LINES and len(call.errors) == 1
    if fault.kind != "unknown" or not is_short:
        return False
    return bool(_IS_POLICY.search(fault.line) and rule_of(fault))


def is_by_hook(fault: Fault) -> bool:
    """Did a hook or a policy make this refusal, as against the tool that was called?"""
    return fault.step is not None or fault.call.outcome == "blocked"


def is_bare_denial(fault: Fault) -> bool:
    return _ONLY_SAYS_NO.search(fault.call.output[:300]) is not None


def _message(fault: Fault) -> str:
    call = fault.call
    # The output of a command that ran holds more than the refusal.
    has_run = call.tool == SHELL and call.outcome != "blocked"
    text = fault.line if has_run else call.output
    return _REST_OF_JSON.sub("", _SPEAKER.sub("", " ".join(text.split())))


def _quotable(sentences: list[str]) -> str:
    """The first whole sentences, without those that name a passing place."""
    kept = ""
    for sentence in sentences:
        if sentence.endswith("…") or len(kept) + len(sentence) > _MAX_CHARS:
            break
        if not particulars.names_a_place(sentence):
            kept = f"{kept} {sentence}".strip()
    return kept


def rule_of(fault: Fault) -> str:
    """What the message asks for, in its own whole sentences. Nothing if it only says no."""
    message = _message(fault)
    sentences = _SENTENCE_END.split(message)
    if len(sentences) == 1 and _ONLY_SAYS_NO.search(message[:200]):
        return ""
    rule = _quotable(sentences)
    if _STATES_A_RULE.search(rule):
        return rule
    # Whatever a hook gives as its reason is a rule, however it is worded.
    is_a_reason = len(rule.split()) >= _WORDS_OF_A_REASON and not _ONLY_SAYS_NO.search(rule)
    if fault.call.outcome == "blocked" and is_a_reason:
        return rule
    return ""


def allowed_way(fault: Fault, later: list[Call]) -> Fix | None:
    """The refusal names another tool, and a call of it then works. No other way is ever offered."""
    said = fault.call.output
    for call in later[:_NEAR]:
        if call.tool == fault.call.tool or call.outcome != "good":
            continue
        name = call.tool.rpartition("__")[2]
        if len(name) < _SHORTEST_TOOL_NAME or not re.search(rf"(?:\b|_){re.escape(name)}\b", said):
            continue
        change = Change(kind="tool", new=call.tool)
        if re.search(rf"{re.escape(name)}\W+(?:\w+ )?first\b", said):
            change = Change(kind="first", new=call.tool)
        return Fix("allowed-way", change, Proof.STRONG, call)
    return None
