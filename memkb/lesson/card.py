"""A lesson as the few lines that an agent is given. Hooks import this."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memkb.lesson.trust import Standing
    from memkb.util.types import Json

TIP_CHARS = 400
_LONG = 600  # characters past which commands are left to `memkb show`


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - 1] + "…"


def forms(card: Json, standing: Standing | None = None, failed: bool = True) -> list[str]:
    """From the fullest to the shortest. A command is given whole or not at all."""
    title, tip = _cut(card["title"], 200), _cut(card.get("tip", ""), TIP_CHARS)
    head = f"Known pitfall: {title}" + (f" — {tip}" if tip and tip != title else "")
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
    cause = _cut(" ".join(card.get("cause", "").split()), 300) if card.get("families") else ""
    if cause:  # a taught tip states the fix, and an old session's commands would only distract
        details = {"cause": f"\n  cause: {cause}"}
    else:
        details = {
            name: f"\n  {name}: " + card[name].replace("\n", "\n    ")
            for name in (("failed", "worked") if failed else ("worked",))
            if 0 < len(card.get(name, "")) <= _LONG
        }
    options = [
        head + "".join(details.values()) + foot,
        head + details.get("worked", "") + foot,
        head + foot,
    ]
    return list(dict.fromkeys([*options, f"Known pitfall: {title}{foot}"]))
