"""The fix for a call of a tool other than the shell: how its arguments changed."""

import json
import re
from typing import NamedTuple

from memkb.gate import parameters
from memkb.gate.faults import Fault
from memkb.gate.fix import Fix, Proof
from memkb.history.calls import Call
from memkb.lesson.action import kind_of
from memkb.lesson.model import Change
from memkb.shell import programs
from memkb.util.types import Json

_WINDOW = 8  # calls after a failure in which its retry is looked for
TYPE_NAMES = {
    int: "a single number",
    str: "a string",
    list: "a list",
    dict: "an object",
    bool: "a boolean",
}
_REQUIRED = re.compile(r"(?i)required|missing|undefined")
_LONGEST_OPTION = 14  # letters; a longer value is a name or a text
_SHORTEST_HINT = 4  # letters of a word in a tool's name, for an error to have hinted at it


class _Found(NamedTuple):
    rule: str
    change: Change
    is_passing: bool = False  # all that is known is that one value was wrong, perhaps only then


def is_option(value: object) -> bool:
    """Is it one of a few choices, as against a name, a number or a text?"""
    return isinstance(value, bool) or str(value).isalpha()


def _changed_value(fault: Fault, key: str, was: object, now: object) -> _Found | None:
    """The new value is put in words that hold for any call, and not only for this one."""
    said = fault.call.output
    limit = parameters.limit_in(said)
    is_passing = False
    if type(was) is not type(now):
        new = TYPE_NAMES.get(type(now), "")
    elif type(now) is int and limit:
        was_too_large = str(was).isdecimal() and int(str(was)) > now
        new = f"{limit} or {'less' if was_too_large else 'more'}"
    elif isinstance(now, bool):
        new = f"`{json.dumps(now)}`"
    elif parameters.quotes_value(said, was):
        new = f"something other than `{was}`"
        is_passing = True
    elif isinstance(now, str) and now.isalpha() and len(now) <= _LONGEST_OPTION:
        new = f"`{now}`"
    else:
        return None
    if not new:
        return None
    return _Found("changed-parameter", Change(kind="value", old=key, new=new), is_passing)


class _Comparison:
    """The arguments of a failed call beside those of its retry."""

    def __init__(self, fault: Fault, was: Json, now: Json) -> None:
        self._fault = fault
        self._said = fault.call.output
        self._was = was
        self._now = now
        self._gone = [key for key in was if key not in now]
        self._new = [key for key in now if key not in was]
        self._changed = [key for key in was if key in now and now[key] != was[key]]
        self._blamed = parameters.blamed_keys(fault)

    def _is_only_change(self) -> bool:
        """After an error about the schema, one parameter was dropped or renamed and all else stayed."""
        if not parameters.is_about_schema(self._fault) or self._changed or len(self._gone) != 1:
            return False
        if not self._new:
            return not self._blamed
        return len(self._new) == 1 and self._now[self._new[0]] == self._was[self._gone[0]]

    def _refused_key(self) -> str | None:
        if self._is_only_change():
            return self._gone[0]
        for key in self._gone:
            # If the error quotes the value, the parameter itself is fine.
            if key in self._blamed and not parameters.quotes_value(self._said, self._was[key]):
                return key
        return None

    def dropped_or_renamed(self) -> _Found | None:
        key = self._refused_key()
        if key is None:
            return None
        for other in self._new:
            if self._now[other] == self._was[key]:
                return _Found("renamed-parameter", Change(kind="replace", old=key, new=other))
        return _Found("dropped-parameter", Change(kind="drop", old=key))

    def added(self) -> _Found | None:
        for key in self._new:
            if parameters.names_key(self._said, key) and _REQUIRED.search(self._said):
                return _Found("added-parameter", Change(kind="add", new=key))
        return None

    def changed(self) -> _Found | None:
        suspects = [key for key in self._changed if key in self._blamed]
        options = [key for key in self._changed if is_option(self._now[key])]
        # Of two parameters that do not go together, the error may name only the one that stays.
        if not suspects and self._blamed and len(options) == 1:
            suspects = options
        for key in suspects:
            if found := _changed_value(self._fault, key, self._was[key], self._now[key]):
                return found
        return None


def _earlier_call(fault: Fault, between: list[Call]) -> Call | None:
    """A call of the same server whose name the error touches on: `activate_project` for "no project"."""
    failed = fault.call
    server = failed.tool.rpartition("__")[0]
    if not server:
        return None
    said = failed.output.lower()
    for call in between:
        its_server, _, name = call.tool.rpartition("__")
        if its_server != server or call.tool == failed.tool or call.outcome != "good":
            continue
        for word in re.split(r"[\W_]", name.lower()):
            if len(word) >= _SHORTEST_HINT and word in said and word not in failed.tool.lower():
                return call
    return None


def _proof(found: _Found, retry: Call) -> Proof:
    if found.is_passing:
        return Proof.IF_AGREED
    # Agents know their client's own tools, so a mistake with one of those is a slip.
    if kind_of(retry.tool):
        return Proof.IF_RECURRING
    return Proof.STRONG


def _fix(fault: Fault, retry: Call, between: list[Call]) -> Fix | None:
    failed = fault.call
    attempts = [call for call in between if call.tool == retry.tool and call.error == failed.error]
    if retry.text == failed.text and (first := _earlier_call(fault, between)):
        change = Change(kind="first", new=first.tool)
        return Fix("earlier-call", change, Proof.STRONG, retry, attempts=attempts)

    was = parameters.arguments_of(failed)
    now = parameters.arguments_of(retry)
    # The real thing is another job than the rehearsal that failed.
    if not now or any(map(programs.is_rehearsal, was.keys() - now.keys())):
        return None
    comparison = _Comparison(fault, was, now)
    found = comparison.dropped_or_renamed() or comparison.added() or comparison.changed()
    if found is None:
        return None
    return Fix(found.rule, found.change, _proof(found, retry), retry, attempts=attempts)


def fix_of(fault: Fault, later: list[Call]) -> Fix | None:
    """Only the next good call of the same tool is taken for the retry."""
    for number, call in enumerate(later[:_WINDOW]):
        if call.tool == fault.call.tool and call.outcome == "good":
            return _fix(fault, call, later[:number])
    return None
