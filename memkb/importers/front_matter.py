"""Read the front matter of someone's note, which is often not quite YAML."""

import re
from typing import NamedTuple

from memkb.errors import FormatError, TooDeepError
from memkb.util import markdown
from memkb.util.types import Json

_KEY_AND_VALUE = re.compile(r"(?m)^([\w-]+):(.*(?:\n[ \t-].*)*)")
_LIST_ITEM = re.compile(r"(?m)^\s*- +(.*)")
_QUOTED = re.compile(r"""(["'])(?P<text>[^"']*)\1""")


class Split(NamedTuple):
    meta: Json
    body: str
    invalid: str = ""  # the front matter as it was written, if it is not valid YAML


def _lenient_value(written: str) -> str | list[str]:
    if items := _LIST_ITEM.findall(written):
        return [item.strip() for item in items]
    text = " ".join(written.split())
    if text.startswith("[") and text.endswith("]"):
        return [item.strip(" '\"") for item in text[1:-1].split(",")]
    if quoted := _QUOTED.fullmatch(text):
        return quoted["text"]
    return text


def split(text: str) -> Split:
    """A note's keys and its body. Where YAML fails, each `key: value` is taken as it stands."""
    written, body = markdown.split_front(text)
    try:
        meta, _ = markdown.parse(text)
    except TooDeepError:
        raise
    except FormatError:
        meta = {
            key.lower(): _lenient_value(value) for key, value in _KEY_AND_VALUE.findall(written)
        }
        return Split(meta, body, invalid=written)
    return Split(meta, body)


def is_memory_topic(meta: Json) -> bool:
    """Is it one of the files in which an agent keeps a memory? The `name` of those is only a slug."""
    description = meta.get("description")
    return bool(meta.get("name") and description) and isinstance(description, str)
