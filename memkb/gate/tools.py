"""The fix for a call of a tool other than the shell: how its arguments changed."""

import json
import re

from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.lesson.action import PATH_KEYS, kind_of
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.util.types import Json

_WINDOW = 8  # calls after a failure in which its retry is looked for
LIMIT = re.compile(
    r"(?i)(at least|minimum|>=|greater than|at most|maximum|<=|less than)\D{0,25}(\d+)"
)
_TYPES = {
    int: "a single number",
    str: "a string",
    list: "a list",
    dict: "an object",
    bool: "a boolean",
}
_OTHER = "something other than"
_RAN_CODE = re.compile(r"(?i)\W*exit code")
_UNKNOWN = re.compile(r"(?i)\b(?:unknown|not found|no such|does not exist)\b")
_REQUIRED = re.compile(r"(?i)required|missing|undefined")
_BAD_ARGUMENTS = re.compile(
    r"(?i)-32602|invalid (?:param|argument|input)|validation|unrecognized key|unexpected (?:key|param)"
    r"|additional propert|unknown (?:field|param|argument)"
)


def arguments_of(call: Call) -> Json:
    """None of them, if the history had to cut the call."""
    try:
        found = json.loads(call.text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def is_about_schema(fault: Fault) -> bool:
    return _BAD_ARGUMENTS.search(fault.call.output) is not None


def names_key(said: str, key: str) -> bool:
    name = re.escape(key)
    if key.isalpha() and key.islower():  # it may just be a word of the sentence
        return re.search(rf"[`'\"\[.]{name}[`'\"\]:]|[(,] ?{name}: |: {name}$", said) is not None
    return re.search(rf"(?<![\w-]){name}\b", said) is not None


def quotes_value(said: str, value: object) -> bool:
    if not isinstance(value, str) or not value or " " in value:
        return False
    return re.search(rf"(?:[`'\"]|: ){re.escape(value)}(?:[`'\"]|$)", said) is not None


def blamed_keys(fault: Fault) -> list[str]:
    """The parameters that the error names, or whose value it quotes."""
    said = fault.call.output
    if _RAN_CODE.match(said):  # what follows is the code's own output
        return []
    return [
        key
        for key, value in arguments_of(fault.call).items()
        if key not in PATH_KEYS and (names_key(said, key) or quotes_value(said, value))
    ]


def unknown_value(fault: Fault) -> tuple[str, ...]:
    """A parameter and its value, if that is a name which the tool says it does not know."""
    said = fault.call.output
    for key, value in arguments_of(fault.call).items() if _UNKNOWN.search(said) else ():
        if key not in PATH_KEYS and quotes_value(said, value) and not re.search(r"\d", value):
            return key, value
    return ()


def _new_value(fault: Fault, key: str, was: object, now: object) -> str:
    """In words that hold for any call, and not only for this one."""
    if type(was) is not type(now):
        return _TYPES.get(type(now), "")
    if type(now) is int and (limit := LIMIT.search(fault.call.output)):
        return f"{limit[2]} or {'less' if str(was).isdecimal() and int(str(was)) > now else 'more'}"
    if isinstance(now, bool):
        return f"`{json.dumps(now)}`"
    if quotes_value(fault.call.output, was):
        return f"{_OTHER} `{was}`"
    return f"`{now}`" if isinstance(now, str) and now.isalpha() and len(now) < 15 else ""


def _change(fault: Fault, was: Json, now: Json) -> tuple[str, Change] | None:
    gone, new = [key for key in was if key not in now], [key for key in now if key not in was]
    changed = [key for key in was if key in now and now[key] != was[key]]
    blamed, said = blamed_keys(fault), fault.call.output
    is_only_change = is_about_schema(fault) and not changed and len(gone) == 1 and len(new) <= 1
    is_renamed = is_only_change and new and now[new[0]] == was[gone[0]]
    named = [key for key in gone if key in blamed and not quotes_value(said, was[key])]
    for key in gone if is_renamed or (is_only_change and not blamed and not new) else named:
        if renamed := [other for other in new if now[other] == was[key]]:
            return "renamed-parameter", Change(kind="replace", old=key, new=renamed[0])
        return "dropped-parameter", Change(kind="drop", old=key)
    for key in (key for key in new if names_key(said, key) and _REQUIRED.search(said)):
        return "added-parameter", Change(kind="add", new=key)
    # Of two parameters that do not go together, the error may name only the one that stays.
    options = [key for key in changed if isinstance(now[key], bool) or str(now[key]).isalpha()]
    suspects = [key for key in changed if key in blamed] or (
        options if blamed and len(options) == 1 else []
    )
    for key in suspects:
        if value := _new_value(fault, key, was[key], now[key]):
            return "changed-parameter", Change(kind="value", old=key, new=value)
    return None


def _earlier_call(fault: Fault, between: list[Call]) -> Call | None:
    """A call of the same server whose name the error touches on: `activate_project` for "no project"."""
    server, said = fault.call.tool.rpartition("__")[0], fault.call.output.lower()
    for call in between if server else ():
        its_server, _, name = call.tool.rpartition("__")
        words = [
            word for word in re.split(r"[\W_]", name.lower()) if word not in fault.call.tool.lower()
        ]
        is_named = any(len(word) > 3 and word in said for word in words)
        if (
            its_server == server
            and call.tool != fault.call.tool
            and call.outcome == "good"
            and is_named
        ):
            return call
    return None


def _fix(fault: Fault, retry: Call, between: list[Call]) -> Fix | None:
    attempts = [c for c in between if c.tool == retry.tool and c.error == fault.call.error]
    if retry.text == fault.call.text and (first := _earlier_call(fault, between)):
        return Fix(
            "earlier-call",
            Change(kind="first", new=first.tool),
            Proof.STRONG,
            retry,
            attempts=attempts,
        )
    if any(
        map(programs.is_rehearsal, arguments_of(fault.call).keys() - arguments_of(retry).keys())
    ):
        return None
    if not (
        arguments_of(retry)
        and (found := _change(fault, arguments_of(fault.call), arguments_of(retry)))
    ):
        return None
    is_vague = found[1].get("new", "").startswith(_OTHER)  # the value may be a passing one
    is_slip = bool(kind_of(retry.tool))  # agents know their client's own tools
    proof = Proof.IF_AGREED if is_vague else Proof.IF_RECURRING if is_slip else Proof.STRONG
    return Fix(*found, proof, retry, attempts=attempts)


def fix_of(fault: Fault, later: list[Call]) -> Fix | None:
    for number, call in enumerate(later[:_WINDOW]):
        if call.tool == fault.call.tool and call.outcome == "good":
            return _fix(fault, call, later[:number])
    return None
