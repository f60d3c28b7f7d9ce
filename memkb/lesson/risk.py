"""A lesson's risk, from all of its text, whoever wrote it."""

from memkb.lesson.front_matter import stated_risk
from memkb.lesson.parts import part, sections
from memkb.shell.risk import added, in_advice
from memkb.util.types import Json


def _without_quoted(body: str, blocks: list[str]) -> str:
    # The longest goes first, as a short block may also be a line of a longer one.
    for block in sorted(blocks, key=len, reverse=True):
        body = body.replace(f"\n{block}\n", "\n", 1)
    return body


def _advice_in_front_matter(meta: Json) -> list[str]:
    values = [meta.get("title"), meta.get("tip")]
    if isinstance(meta.get("change"), dict):
        values.append(meta["change"].get("new"))
    return [value for value in values if isinstance(value, str)]


def _found(meta: Json, body: str) -> list[str]:
    """The risks in all that a lesson advises."""
    parts = sections(body)
    failed = part(parts, "Failed").code
    worked = part(parts, "Worked").code
    # The failed call and its error are quoted as data, and so advise nothing. A block that is
    # fenced as a script is no error, wherever it stands.
    errors = [block for block in part(parts, "Error").code if f"sh\n{block}\n" not in body]
    advice = _advice_in_front_matter(meta)
    advice.append(_without_quoted(body, [*failed, *errors, *worked]))
    for block in worked:
        advice.append(f"`{block.replace('`', ' ')}`")

    before = "\n".join(failed)
    found = added(before, "\n".join(worked))
    for text in advice:
        found += in_advice(text, before)
    return found


def of(meta: Json, body: str) -> str:
    """The risks that a lesson states, and those that its text shows. A source cannot deny one."""
    stated = [name for name in stated_risk(meta).split(", ") if name]
    return ", ".join(dict.fromkeys(stated + _found(meta, body)))


def unstated(meta: Json, body: str) -> str:
    """The risks of a reviewed file that states none. Any `risk`, even `none`, is a person's word."""
    if meta.get("risk"):
        return ""
    return of(meta, body)
