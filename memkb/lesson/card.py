"""A lesson as the few lines that an agent is given. Hooks import this."""

from __future__ import annotations

from memkb.lesson import change

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.model import Card, Change
    from memkb.lesson.trust import Standing

TIP_CHARS = 400
_LONG = 600  # characters past which commands are left to `memkb show`


def name_of(card: Card) -> str:
    """A lesson's id, or the name of a session's own fix."""
    return str(card.get("id") or card["own"])


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - 1] + "…"


def problem(title: str, fix: Change | None) -> str:
    """A title without the change that it may end in."""
    return title.removesuffix(f"; {change.brief(fix)}") if fix else title


def _head(card: Card) -> str:
    """The cause once and the fix once. `instead` is the call at hand, as it would work."""
    tip = _cut(card.get("tip", ""), TIP_CHARS)
    title = _cut(problem(card["title"], card.get("change") if tip else None), 200)
    head = f"Known pitfall: {title}" + (f" — {tip}" if tip and tip != title else "")
    return head + (f"\n  try: {card['instead']}" if card.get("instead") else "")


def _is_worth_showing(card: Card, is_asked_for: bool) -> bool:
    """Another tool needs its example. Where no call is at hand, so does a change that is all of the fix."""
    fix = card.get("change") or {}
    if fix.get("kind") == "tool":
        return True
    changed = card.get("failed", "").replace(fix.get("old", ""), fix.get("new", ""), 1)
    return is_asked_for and bool(fix) and changed.split() == card.get("worked", "").split()


def _details(card: Card, failed: bool) -> dict[str, str]:
    """Where the tip states the fix, an old session's commands would only distract."""
    if card.get("families") and card.get("cause"):
        return {"cause": "\n  cause: " + _cut(" ".join(card["cause"].split()), 300)}
    if (card.get("rule") or card.get("change")) and not _is_worth_showing(card, failed):
        return {}
    return {
        name: f"\n  {name}: " + card[name].replace("\n", "\n    ")
        for name in (("failed", "worked") if failed else ("worked",))
        if 0 < len(card.get(name, "")) <= _LONG
    }


def forms(card: Card, standing: Standing | None = None, failed: bool = True) -> list[str]:
    """From the fullest to the shortest. A command is given whole or not at all."""
    head, details = _head(card), _details(card, failed)
    verified = max(card.get("verified", ""), standing.verified if standing else "")
    age = (
        f"verified {verified}"
        if verified
        else f"from {card['created']}"
        if card.get("created")
        else ""
    )
    doubt = f"in doubt: {standing.doubt}" if standing and standing.doubt else ""
    risk = f"risk: {card['risk']}" if card.get("risk") else ""
    facts = ", ".join(
        filter(None, [f"memkb show {card['id']}" if card.get("id") else "", age, risk, doubt])
    )
    foot = f"\n  ({facts})" if facts else ""
    options = [
        head + "".join(details.values()) + foot,
        head + details.get("worked", "") + foot,
        head + foot,
    ]
    return list(dict.fromkeys([*options, f"Known pitfall: {_cut(card['title'], 200)}{foot}"]))
