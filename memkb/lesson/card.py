"""A lesson as the few lines that an agent is given. Hooks import this."""

from __future__ import annotations

from memkb.lesson import change

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card, Change
    from memkb.lesson.trust import Standing

TIP_CHARS = 400
_TITLE_CHARS = 200
_CAUSE_CHARS = 300
_COMMAND_CHARS = 600  # a longer command is left to `memkb show`


def name_of(card: Card) -> str:
    """A lesson's id, or the name of a session's own fix."""
    return card.get("id") or card["own"]


def problem(title: str, fix: Change | None) -> str:
    """A title without the change that it may end in."""
    if not fix:
        return title
    return title.removesuffix(f"; {change.brief(fix)}")


def _cut(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    return text[: size - 1] + "…"


def _pitfall(title: str) -> str:
    return f"Known pitfall: {_cut(title, _TITLE_CHARS)}"


def _head(card: Card) -> str:
    """The problem, the fix, and the call at hand as it would work."""
    title = card["title"]
    tip = _cut(card.get("tip", ""), TIP_CHARS)
    if tip:
        # The tip states the fix, so the title need not.
        title = problem(title, card.get("change"))
    head = _pitfall(title)
    if tip and tip != _cut(title, _TITLE_CHARS):
        head += f" — {tip}"
    if card.get("instead"):
        head += f"\n  try: {card['instead']}"
    return head


def _needs_example(card: Card, is_asked_for: bool) -> bool:
    """Do the commands of an old session add anything to the tip?"""
    fix = card.get("change")
    if not fix:
        # A rule's tip states the whole fix, and the commands would only distract.
        return not card.get("rule")
    if fix.get("kind") == "tool":
        return True
    # Where no call is at hand, commands that differ by just the change illustrate it.
    changed = card.get("failed", "").replace(fix.get("old", ""), fix.get("new", ""), 1)
    return is_asked_for and changed.split() == card.get("worked", "").split()


def _command(label: str, command: str) -> str:
    """A labelled command, whole or not at all."""
    if not 0 < len(command) <= _COMMAND_CHARS:
        return ""
    return f"\n  {label}: " + command.replace("\n", "\n    ")


def _details(card: Card, with_failed: bool) -> list[str]:
    """What may stand below the head, from the fullest choice to the shortest."""
    # A lesson that was taught covers whole families of failures, so its cause says more than a call.
    if card.get("families") and card.get("cause"):
        cause = _cut(" ".join(card["cause"].split()), _CAUSE_CHARS)
        return [f"\n  cause: {cause}", ""]
    if not _needs_example(card, is_asked_for=with_failed):
        return [""]
    worked = _command("worked", card.get("worked", ""))
    if with_failed:
        return [_command("failed", card.get("failed", "")) + worked, worked, ""]
    return [worked, ""]


def _foot(card: Card, standing: Standing | None) -> str:
    """Where to read more, and how far to trust the lesson."""
    facts = []
    if card.get("id"):
        facts.append(f"memkb show {card['id']}")
    verified = card.get("verified", "")
    if standing:
        verified = max(verified, standing.verified)
    if verified:
        facts.append(f"verified {verified}")
    elif card.get("created"):
        facts.append(f"from {card['created']}")
    if card.get("risk"):
        facts.append(f"risk: {card['risk']}")
    if standing and standing.doubt:
        facts.append(f"in doubt: {standing.doubt}")
    return f"\n  ({', '.join(facts)})" if facts else ""


def forms(card: Card, standing: Standing | None = None, failed: bool = True) -> list[str]:
    """The wordings of a lesson, from the fullest to the shortest.

    `failed` lets them quote the failed command, which an agent that has just made the call knows.
    """
    head = _head(card)
    foot = _foot(card, standing)
    wordings = [head + details + foot for details in _details(card, failed)]
    wordings.append(_pitfall(card["title"]) + foot)
    return list(dict.fromkeys(wordings))
