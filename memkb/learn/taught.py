"""One lesson as a model or a person teaches it, read from its entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memkb.errors import FormatError
from memkb.history.calls import Call
from memkb.history.families import Family
from memkb.learn import propose
from memkb.lesson import front_matter
from memkb.lesson.card import TIP_CHARS
from memkb.lesson.model import Trigger
from memkb.util.redact import redact
from memkb.util.text import one_line, visible

_MOST_CHARS = {"title": 200, "cause": 600, "tip": TIP_CHARS}
_KEYS = ("families", *_MOST_CHARS, "trigger", "error")


@dataclass
class Taught:
    """A lesson for some families. Its backtest empties a `trigger` or an `error` that fails it."""

    families: list[Family]
    title: str
    cause: str
    tip: str
    trigger: Trigger | None
    error: str  # a pattern
    drops_trigger: bool  # it was given as null, so a revised lesson is to lose its own
    stopped: list[Call] = field(default_factory=list)  # by the trigger
    matched: list[Call] = field(default_factory=list)  # by the pattern

    @property
    def family_sightings(self) -> list[Call]:
        calls: list[Call] = []
        for family in self.families:
            calls += family.sightings
        return calls

    @property
    def sightings(self) -> set[Call]:
        """The failures that it is about. A family may have more than one cause."""
        return {*self.stopped, *self.matched} or set(self.family_sightings)

    @property
    def words(self) -> str:
        return f"{self.title}\n{self.cause}\n{self.tip}"

    @property
    def risk(self) -> str:
        was_refused = any(call.outcome == "blocked" for call in self.sightings)
        return propose.risk_of_taught(self.words, was_refused)


def with_known_keys(entry: object, keys: tuple[str, ...]) -> dict[str, object]:
    """An entry with its keys in lower case. It may have none but `keys`."""
    if not isinstance(entry, Mapping):
        raise FormatError(f"it must be an object with the keys {', '.join(keys)}")
    lowered = {str(key).lower(): value for key, value in entry.items()}
    if unknown := lowered.keys() - set(keys):
        raise FormatError(f"there is no key `{min(unknown)}`; use {', '.join(keys)}")
    return lowered


def text_at(entry: Mapping[str, object], key: str) -> str:
    """An entry's title, cause or tip, as one redacted line."""
    value = entry.get(key)
    if not isinstance(value, str) or not value.strip():
        raise FormatError(f"it needs a `{key}`, as text")
    text = visible(redact(" ".join(value.split())))
    if len(text) > _MOST_CHARS[key]:
        raise FormatError(f"its `{key}` is longer than the limit of {_MOST_CHARS[key]} characters")
    return text


def refuse_secrets(form: Trigger | None, error: str = "") -> None:
    """Redaction would change what a pattern matches, so one that needs it is refused."""
    for value in (error, *(form or {}).values()):
        text = str(value)
        if visible(redact(text)) != text:
            raise FormatError(
                "its trigger or error holds what looks like a secret, a home folder or a control "
                "character, which cannot be stored; leave that part out"
            )


def _families(names: object, known: dict[str, Family]) -> list[Family]:
    if isinstance(names, str):
        names = [names]
    if not isinstance(names, list) or not names:
        raise FormatError("it needs `families`, a list of ids from `memkb backlog`")
    found = {}
    for given in names:
        name = str(given).strip().lower()
        if name not in known:
            raise FormatError(
                f"this project has no family {one_line(name, 40)}; `memkb backlog` shows the ids"
            )
        found[name] = known[name]
    return list(found.values())


def read(given: object, families: dict[str, Family]) -> Taught:
    """The lesson in one entry. A refusal raises FormatError."""
    entry = with_known_keys(given, _KEYS)
    taught = Taught(
        families=_families(entry.get("families"), families),
        title=text_at(entry, "title"),
        cause=text_at(entry, "cause"),
        tip=text_at(entry, "tip"),
        trigger=front_matter.read_trigger(entry.get("trigger")),
        error=front_matter.read_pattern(entry.get("error"), "its `error`"),
        drops_trigger="trigger" in entry and entry["trigger"] is None,
    )
    refuse_secrets(taught.trigger, taught.error)
    return taught
