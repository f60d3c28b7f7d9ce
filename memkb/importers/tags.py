"""The tags and the category of a lesson, from however its note spells them."""

import re

from memkb.util.types import Json

_TAG_SEPARATOR = re.compile("[,，、;]")
# The first of memkb's categories whose cue is in the note's own word is taken.
_CATEGORY_CUES = {
    "build": r"build|compil|\bci\b",
    "deploy": "deploy|release|infra",
    "config": "config|environment|setup",
    "api": r"\bapi|integration",
    "permissions": "permission|auth|security",
    "data": "data|migration",
    "logic": "logic|runtime",
    "network": "network",
    "dependency": "dependenc",
}


def _as_tag(name: str) -> str:
    # Without their signs, these two languages would both become `c`.
    spelled_out = name.lower().replace("++", "pp").replace("c#", "csharp")
    return re.sub(r"[^\w/-]+", "-", spelled_out).strip("-")


def tags_in(value: object) -> list[str]:
    """The tags in a list or a text, each once. Spaces part them only if nothing else does."""
    if isinstance(value, list):
        value = ",".join(map(str, value))
    text = str(value or "")
    names = _TAG_SEPARATOR.split(text) if _TAG_SEPARATOR.search(text) else text.split()
    tags = [_as_tag(name) for name in names]
    return [tag for tag in dict.fromkeys(tags) if tag]


def _category(word: str) -> str:
    for category, cue in _CATEGORY_CUES.items():
        if re.search(cue, word):
            return category
    return word


def categorised(meta: Json) -> Json:
    """Front matter with `build` for a category such as `build-errors`, which stays as a tag."""
    word = str(meta.get("category") or "").lower().rstrip("/").rpartition("/")[2]
    category = _category(word)
    tags = list(meta.get("tags", []))
    if category != word:
        tags += tags_in(word)
    return meta | {"category": category, "tags": list(dict.fromkeys(tags))}
