"""One wording of a known error, and how a row of a table gives several of them."""

import functools
import re
from dataclasses import dataclass

from memkb.errors import FormatError
from memkb.known_errors.kinds import KINDS, Kind
from memkb.lesson import front_matter, trigger
from memkb.lesson.action import Action, shell_name
from memkb.lesson.model import Change, Trigger
from memkb.util.types import Json

_PLACEHOLDER = "<x>"
# The blamed word, without the quotes around it or the punctuation after it.
_CULPRIT = r"""[`'"‘“]?(?P<culprit>[^\s`'"‘’“”,;]*[^\s`'"‘’“”,;:.)])[`'"’”]?"""
_TEXT_KEYS = ("name", "says", "cause", "advice", "call", "system")
_SWITCH_KEYS = ("needs_trigger", "machine", "waits")


@dataclass(frozen=True, eq=False)
class Pattern:
    """One wording of a row's error, with all that the row says. The manual explains the keys."""

    kind: Kind
    source: str = ""
    wordings: tuple[str, ...] = ()  # of the whole row
    name: str = ""
    says: str = ""
    cause: str = ""
    advice: str = ""
    trigger: Trigger | None = None
    change: Change | None = None
    needs_trigger: bool = False
    call: str = ""
    shell: str = ""
    platform: str | bool = False
    system: str = ""  # the platform that it shows, where a transcript does not tell
    machine: bool = False
    waits: bool = False

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source.replace(_PLACEHOLDER, _CULPRIT), re.IGNORECASE | re.MULTILINE)

    @property
    def is_conditional(self) -> bool:
        """Its error has other causes too, so the call must tell."""
        return self.needs_trigger or bool(self.call) or isinstance(self.platform, str)

    def explains(self, action: Action, platform: str) -> bool:
        """Is a call that has printed this error one that the row is about?"""
        if not self.is_conditional:
            return True
        if isinstance(self.platform, str) and self.platform != platform:
            return False
        if self.shell == "powershell" and action.shell != self.shell:
            return False
        if self.call and not re.search(self.call, action.text):
            return False
        if self.needs_trigger and self.trigger:
            return trigger.fits(self.trigger, action)
        return True

    @property
    def error_pattern(self) -> str:
        """All of the row's wordings, for a lesson to know its error by."""
        either = "|".join(self.wordings).replace(_PLACEHOLDER, r"\S+")
        # Two wordings may name the same group, which one pattern must not.
        return "(?i)" + re.sub(r"\(\?P<\w+>", "(?:", either)


def _check_expression(source: str) -> None:
    try:
        re.compile(source.replace(_PLACEHOLDER, _CULPRIT))
    except (re.error, RecursionError, OverflowError) as error:
        raise FormatError(f"{source!r} is no regular expression ({error})") from None


def _kind(row: Json) -> Kind:
    for kind in KINDS:
        if kind == str(row.get("kind")).lower() and row.get("match"):
            return kind
    raise FormatError(f"it needs `match` and a `kind`: one of {', '.join(KINDS)}")


def _platform(value: object) -> str | bool:
    if isinstance(value, str):
        return value.lower()
    return bool(value)


def of_row(row: Json, is_own: bool) -> list[Pattern]:
    """A pattern for each wording of a row. `is_own` says that the row is from a base's own table.

    The built-in rows are not checked, as that would compile them all. Their tests do it.
    """
    kind = _kind(row)
    facts: Json = {key: str(row.get(key, "")) for key in _TEXT_KEYS}
    if facts["advice"] and not (facts["name"] and facts["says"]):
        raise FormatError("with `advice` it needs a `name`, and `says` for the lesson's title")
    given = row["match"] if isinstance(row["match"], list) else [row["match"]]
    wordings = tuple(map(str, given))
    facts["trigger"] = row.get("trigger")
    if is_own:
        for source in (*wordings, facts["call"]):
            _check_expression(source)
        facts["trigger"] = front_matter.read_trigger(row.get("trigger"))
    facts["change"] = front_matter.read_change(row.get("change"))
    facts["shell"] = shell_name(str(row.get("shell", "")))
    facts["platform"] = _platform(row.get("platform"))
    for key in _SWITCH_KEYS:
        facts[key] = bool(row.get(key))
    return [Pattern(kind, source, wordings, **facts) for source in wordings]
