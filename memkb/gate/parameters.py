"""What the error of a tool other than the shell says of the call's parameters."""

import json
import re
from typing import NamedTuple

from memkb.gate.faults import Fault
from memkb.history.calls import Call
from memkb.lesson.action import PATH_KEYS
from memkb.util.types import Json

_LIMIT = re.compile(
    r"(?i)(?:at least|minimum|>=|greater than|at most|maximum|<=|less than)\D{0,25}(\d+)"
)
_RAN_CODE = re.compile(r"(?i)\W*exit code")
_UNKNOWN = re.compile(r"(?i)\b(?:unknown|not found|no such|does not exist)\b")
_BAD_ARGUMENTS = re.compile(
    r"(?i)-32602|invalid (?:param|argument|input)|validation|unrecognized key|unexpected (?:key|param)"
    r"|additional propert|unknown (?:field|param|argument)"
)


class Argument(NamedTuple):
    key: str
    value: str


def arguments_of(call: Call) -> Json:
    """The call's arguments, or none if the history had to cut them."""
    try:
        found = json.loads(call.text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def is_about_schema(fault: Fault) -> bool:
    return _BAD_ARGUMENTS.search(fault.call.output) is not None


def limit_in(said: str) -> str:
    """The digits of the least or the most that an error allows, or nothing."""
    if found := _LIMIT.search(said):
        return found[1]
    return ""


def names_key(said: str, key: str) -> bool:
    name = re.escape(key)
    # A plain word may just be part of the sentence, so it must be marked as a name.
    if key.isalpha() and key.islower():
        return re.search(rf"[`'\"\[.]{name}[`'\"\]:]|[(,] ?{name}: |: {name}$", said) is not None
    return re.search(rf"(?<![\w-]){name}\b", said) is not None


def quotes_value(said: str, value: object) -> bool:
    if not isinstance(value, str) or not value or " " in value:
        return False
    return re.search(rf"(?:[`'\"]|: ){re.escape(value)}(?:[`'\"]|$)", said) is not None


def blamed_keys(fault: Fault) -> list[str]:
    """The parameters that the error names, or whose value it quotes."""
    said = fault.call.output
    # The tool has run some code, and what follows is that code's own output.
    if _RAN_CODE.match(said):
        return []
    blamed = []
    for key, value in arguments_of(fault.call).items():
        if key not in PATH_KEYS and (names_key(said, key) or quotes_value(said, value)):
            blamed.append(key)
    return blamed


def unknown_value(fault: Fault) -> Argument | None:
    """The argument whose value is a name that the tool says it does not know."""
    said = fault.call.output
    if not _UNKNOWN.search(said):
        return None
    for key, value in arguments_of(fault.call).items():
        # A value with a digit is the id of something that has gone, and will not come again.
        if key not in PATH_KEYS and quotes_value(said, value) and not re.search(r"\d", value):
            return Argument(key, value)
    return None
