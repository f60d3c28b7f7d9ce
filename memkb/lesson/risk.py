"""A lesson's risk, from all of its text, whoever wrote it."""

from memkb.lesson import formats
from memkb.shell.risk import in_advice, risk
from memkb.util.types import Json


def _found(meta: Json, body: str) -> list[str]:
    """The failed call and its error are quoted as data, and so advise nothing."""
    parts = formats.sections(body)
    failed, error, worked = (parts.get(name, ("", []))[1] for name in ("Failed", "Error", "Worked"))
    prose, error = body, [text for text in error if f"sh\n{text}\n" not in body]  # that is a script
    for quoted in sorted([*failed, *error, *worked], key=len, reverse=True):
        prose = prose.replace(f"\n{quoted}\n", "\n", 1)
    change = meta.get("change") if isinstance(meta.get("change"), dict) else {}
    said = [meta.get("title"), meta.get("tip"), (change or {}).get("new"), prose]
    said += [f"`{text.replace('`', ' ')}`" for text in worked]
    before = "\n".join(failed)
    named = (name for text in said if isinstance(text, str) for name in in_advice(text, before))
    return [*risk(before, "\n".join(worked)).split(", "), *named]


def of(meta: Json, body: str) -> str:
    """With whatever its `risk` says already. A source cannot deny a risk; see `unstated`."""
    stated = formats.stated_risk(meta).split(", ")
    return ", ".join(dict.fromkeys(filter(None, [*stated, *_found(meta, body)])))


def unstated(meta: Json, body: str) -> str:
    """For a file that a person has reviewed, and in which any `risk`, even `none`, is their word."""
    return "" if meta.get("risk") else of(meta, body)
