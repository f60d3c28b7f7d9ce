"""The values of a lesson's front matter: read forgivingly, checked, and put in their usual form."""

import posixpath
import re
from typing import cast

from memkb.env.paths import PLATFORM_NAMES
from memkb.errors import FormatError, MemkbError
from memkb.lesson import change, pattern
from memkb.lesson.action import KINDS, REPO, SHELL, shell_name
from memkb.lesson.model import PLATFORMS, Change, Trigger
from memkb.lesson.scope import SCOPES, split_place
from memkb.shell import marks
from memkb.shell.words import program_name
from memkb.util.types import Json

_MAX_DIGITS = 9
# memkb reads every YAML scalar as text, and so meets YAML's words for nothing.
_NO_TRIGGER = ("null", "~", "none")
_NO_RISK = ("false", "no", "none")
_TRIGGER_LISTS = ("args", "has", "lacks", "unquoted", "marks", "paths")
_NEEDS_A_PROGRAM = {"args", "has", "lacks", "unquoted", "inside"}
_NARROWS = {"program", "paths", "matches", "marks"}
_SCOPES_WITH_A_KEY = [scope for scope in SCOPES if scope not in ("global", "repo")]


def as_text(value: object) -> str:
    """A value as one text. A list is joined with commas, and anything else is empty."""
    if isinstance(value, str):
        return value.strip()
    return ", ".join(as_list(value))


def as_list(value: object) -> list[str]:
    """The texts in a list, or between the commas of one text."""
    if isinstance(value, str):
        value = value.split(",")
    if not isinstance(value, list):
        return []
    return [each.strip() for each in value if isinstance(each, str) and each.strip()]


def is_yes(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes")


def read_like(default: object, meta: Json, key: str) -> object:
    """The value of a key, as the type of a field's default."""
    value = meta.get(key)
    match default:
        case bool():
            return is_yes(value)
        case int():
            return _as_number(as_text(value) or str(default), key)
        case tuple():
            return as_list(value)
    return as_text(value) or default


def _as_number(text: str, key: str) -> int:
    if not text.isdecimal() or len(text) > _MAX_DIGITS:
        raise FormatError(f"`{key}` must be a whole number, not {text!r}; correct it")
    return int(text)


def stated_risk(meta: Json) -> str:
    """What a lesson's `risk` says, unless that is that it has none."""
    text = as_text(meta.get("risk"))
    if text.lower() in _NO_RISK:
        return ""
    return text


def read_scope(meta: Json) -> str:
    scope = as_text(meta.get("scope")).lower().replace("_", "-")
    if not scope:
        return "repo" if meta.get("key") else "global"
    if scope not in SCOPES:
        raise FormatError(f"`scope` cannot be {scope!r}; use one of {', '.join(SCOPES)}")
    return scope


def parse_scope(scope: str, project: str) -> dict[str, str]:
    """A scope that a user has typed, such as `language:go`, as the keys of a lesson."""
    name, key = split_place(scope)
    if name == "global":
        return {"scope": name, "key": ""}
    if name == "repo":
        return {"scope": name, "key": key or project}
    if name in _SCOPES_WITH_A_KEY and key:
        return {"scope": name, "key": key}
    raise MemkbError(
        f"{scope!r} is no scope. Use global, repo, or one of {', '.join(_SCOPES_WITH_A_KEY)} "
        "with a key, as in language:go."
    )


def read_platforms(value: object) -> list[str]:
    names = [PLATFORM_NAMES.get(name.lower(), name.lower()) for name in as_list(value)]
    if not set(names) <= set(PLATFORMS):
        raise FormatError(f"`platform` cannot be {', '.join(names)!r}; use {', '.join(PLATFORMS)}")
    return names


def read_pattern(value: object, name: str) -> str:
    """A regular expression that is fit to run. `name` is what a message calls it."""
    if not value:
        return ""
    if not isinstance(value, str):
        raise FormatError(f"{name} must be one regular expression, in quotes")
    # `$REPO` may be written as it is shown, though `$` has a meaning of its own.
    expression = re.sub(r"(?<!\\)\$REPO", r"\\$REPO", value)
    if problem := pattern.problem(expression):
        raise FormatError(f"{name} cannot be used, as {problem}; correct it")
    return expression


def read_trigger(value: object) -> Trigger | None:
    """A trigger as a person or a model wrote it, checked and in its usual form."""
    if not value or value in _NO_TRIGGER:
        return None
    given = _trigger_keys(value)
    # `program` may bring its first arguments, as in `./gradlew clean`.
    program, *verbs = as_text(given.get("program")).split() or [""]
    usual = {
        "tool": _tool(as_text(given.get("tool"))),
        "program": program_name(program),
        "args": verbs + as_list(given.get("args")),
        "has": as_list(given.get("has")),
        "lacks": as_list(given.get("lacks")),
        "unquoted": as_list(given.get("unquoted")),
        "marks": [mark.lower() for mark in as_list(given.get("marks"))],
        "paths": [_glob(glob) for glob in as_list(given.get("paths"))],
        "shell": shell_name(as_text(given.get("shell"))),
        "matches": read_pattern(given.get("matches"), "the trigger's `matches`"),
        "outside_quotes": is_yes(given.get("outside_quotes")),
        "cwd": _glob(as_text(given.get("cwd"))),
        "inside": as_text(given.get("inside")),
        "missing": is_yes(given.get("missing")),
        "sandboxed": is_yes(given.get("sandboxed")),
    }
    trigger = cast(Trigger, {key: each for key, each in usual.items() if each})
    _require_sense(trigger)
    return trigger


def _trigger_keys(value: object) -> Json:
    """What was given for a trigger, once its keys and the shapes of their values are checked."""
    keys = Trigger.__annotations__.keys()
    if not isinstance(value, dict):
        raise FormatError(f"`trigger` must be a mapping, with some of the keys {', '.join(keys)}")
    given = {str(key).lower(): each for key, each in value.items()}
    if unknown := given.keys() - keys:
        raise FormatError(f"`trigger` has no key `{min(unknown)}`; use {', '.join(keys)}")
    for key, each in given.items():
        if not each or isinstance(each, str | bool):
            continue
        if key not in _TRIGGER_LISTS:
            raise FormatError(f"the trigger's `{key}` must be one text; correct it")
        if not (isinstance(each, list) and all(isinstance(word, str | bool) for word in each)):
            raise FormatError(f"the trigger's `{key}` must be a list of texts; correct it")
    return given


def _tool(name: str) -> str:
    if name.lower() in ("bash", "powershell"):
        return SHELL
    if name.lower() in KINDS:
        return name.lower()
    return name


def _glob(text: str) -> str:
    if not text:
        return ""
    return posixpath.normpath(text.replace("\\", "/")).removeprefix(f"{REPO}/")


def _require_sense(trigger: Trigger) -> None:
    """Refuse a trigger whose keys contradict one another, or that would fit every call."""
    keys = trigger.keys()
    tool = trigger.get("tool", SHELL)
    if "missing" in keys and not keys & {"program", "paths"}:
        raise FormatError("`trigger` needs a `program` or `paths` to go with `missing`; add one")
    if "program" in keys and tool != SHELL:
        raise FormatError("a trigger's `program` is for shell commands; leave out `tool`")
    if "program" not in keys and keys & _NEEDS_A_PROGRAM:
        first = min(keys & _NEEDS_A_PROGRAM)
        raise FormatError(f"`trigger` needs a `program` to go with `{first}`; add one")
    if unknown := set(trigger.get("marks", ())) - marks.NEEDLES.keys():
        raise FormatError(f"there is no mark {min(unknown)!r}; use {', '.join(marks.NEEDLES)}")
    names_a_tool = tool != SHELL and tool.strip("*")
    if not (names_a_tool or keys & _NARROWS):
        raise FormatError(
            "`trigger` needs a `program`, `paths`, `matches`, `marks` or a tool's name"
        )


def read_change(value: object) -> Change | None:
    """A change as a person or a model wrote it, checked and in its usual form."""
    if not value:
        return None
    given = {}
    if isinstance(value, dict):
        given = {str(key).lower(): as_text(each) for key, each in value.items()}
    given["kind"] = given.get("kind", "").lower()
    if given["kind"] not in change.KINDS or given.keys() - Change.__annotations__.keys():
        raise FormatError(
            f"`change` must be a mapping of `old`, `new` and a `kind`: {', '.join(change.KINDS)}"
        )
    return cast(Change, {key: text for key, text in given.items() if text})
