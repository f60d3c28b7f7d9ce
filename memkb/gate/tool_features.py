"""The features of a failed call of a tool other than the shell. They match its arguments as JSON."""

import json
import posixpath
import re

from memkb.gate import parameters, particulars, tools
from memkb.gate.features import Features
from memkb.gate.sightings import Sighting
from memkb.gate.words import literal
from memkb.history.calls import Call
from memkb.lesson.action import PATH_KEYS
from memkb.lesson.model import Change, Trigger
from memkb.shell.words import is_absolute

_FIRST_CHARACTER: dict[type, str] = {dict: r"\{", list: r"\[", str: '"'}
_LONGEST_VALUE = 30  # characters of one that a trigger may ask for


def _with_key(key: str) -> Trigger:
    return Trigger(matches=f'"{literal(key)}":')


def _with_type(key: str, value: object) -> list[Trigger]:
    if start := _FIRST_CHARACTER.get(type(value)):
        return [Trigger(matches=f'"{literal(key)}": {start}')]
    return []


def _beyond_limit(key: str, value: int, limit: str) -> Trigger:
    """A pattern cannot compare numbers, so it asks for fewer or more digits than the limit has."""
    if value < int(limit):
        return Trigger(matches=rf'"{key}": \d{{1,{len(limit) - 1}}}\b')
    return Trigger(matches=rf'"{key}": \d{{{len(limit) + 1},}}\b')


def _with_value(key: str, value: object, said: str) -> list[Trigger]:
    """A number beyond the limit that the error gives, or else the very value if that is plain."""
    limit = parameters.limit_in(said)
    if limit and type(value) is int and len(str(value)) != len(limit):
        return [_beyond_limit(key, value, limit)]
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict | list) or len(text) > _LONGEST_VALUE or " " in text:
        return []
    if particulars.is_particular(text):
        return []
    pattern = f'"{literal(key)}": {literal(text)}'
    if text[-1].isdigit():
        pattern += r"\b"
    return [Trigger(matches=pattern)]


def _as_it_was(key: str, value: object, said: str, change: Change) -> list[Trigger]:
    """What was wrong with the parameter that the fix changes: its presence, its type or its value."""
    if change["kind"] != "value":
        return [_with_key(key)]
    if change["new"] in tools.TYPE_NAMES.values():
        return _with_type(key, value)
    return _with_value(key, value, said)


def _add_arguments(found: Features, sighting: Sighting, change: Change) -> None:
    said = sighting.call.output
    blamed = parameters.blamed_keys(sighting.fault)
    for key, value in parameters.arguments_of(sighting.call).items():
        if key == change.get("old"):
            found.blamed += _as_it_was(key, value, said, change)
        elif key in PATH_KEYS:
            continue
        elif parameters.quotes_value(said, value) or (key in blamed and type(value) is int):
            found.blamed += _with_value(key, value, said)
        elif key in blamed:
            # If the fix changes another parameter, the two do not go together.
            part = found.needed if change.get("old") else found.blamed
            part.append(_with_key(key))
        elif isinstance(value, dict | list):
            found.context += _with_type(key, value)
        elif tools.is_option(value):
            found.context += _with_value(key, value, said)


def _top_folder(call: Call) -> str:
    """The folder in the project's root that the call's first path lies in, or nothing."""
    if not call.paths or is_absolute(call.paths[0]):
        return ""
    return posixpath.dirname(call.paths[0]).partition("/")[0]


def of_tool(sighting: Sighting, change: Change) -> Features:
    call = sighting.call
    found = Features(Trigger(tool=call.tool))
    if change.get("kind") == "add":
        found.blamed.append(Trigger(matches=f'^(?!.*"{literal(change["new"])}":)'))
    _add_arguments(found, sighting, change)
    if top := _top_folder(call):
        if re.search(rf"(?i)\b{re.escape(top)}\b", call.output):
            found.blamed.append(Trigger(paths=[top]))
        else:
            found.context.append(Trigger(paths=[top]))
    return found
